"""Removing a part of a mask whole, from one slice and then from the volume. It needs no network."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import ndimage

from imaging.masks import Mask
from imaging.volume import Voxels
from models_zoo.prompts.gestures import DrawnSlice, Prompt
from models_zoo.prompts.outline import Outline
from models_zoo.prompts.regions import Region, bounds, depth_mm, grown

TOUCHING = np.ones((3, 3), dtype=bool)
# A reader aims at the middle of what is wrong. A click at this share of a part's greatest depth means all of it.
LEAST_DEPTH = 0.9
# The contrast is a share of the spread of values in and around the part.
SMALL_MM2, SMOOTHING_MM, UNUSUAL_SHARE, LEAST_CONTRAST = 200, 1.5, 0.15, 0.5
# A section that is less than this share near the last one belongs to another object, which the false one only touches.
LEAST_SHARE_NEAR, NEAR_MM = 0.4, 3.0
# A slice with less than this share of an object on one side of it is at its end.
END_SHARE = 0.2
RIM_MM = 2.0


def parts_meant(present: Region, prompt: Prompt, spacing_mm: tuple[float, float], pictures: Sequence[Voxels]) -> Region:
    """The connected parts of a slice's mask that a removing gesture encloses, or hits in their middle.

    A hit on something that stands out from its part in one of the `pictures`, such as a vessel or a cavity, means only
    that.
    """
    parts, _ = ndimage.label(present, TOUCHING)
    under, meant = prompt.footprint(present.shape), np.zeros_like(present)
    for number in np.unique(parts[under & present]):
        part = parts == number
        if prompt.encloses:
            whole = under[part].all()
        else:
            box = bounds(part)
            depths = depth_mm(part[box], spacing_mm)
            whole = depths[under[box]].max() + min(spacing_mm) / 2 >= LEAST_DEPTH * depths.max()
            whole = whole and not any(_stands_out(picture, under & part, part, spacing_mm) for picture in pictures)
        if whole:
            meant |= part
    return meant


def _stands_out(picture: Voxels, hit: Region, part: Region, spacing_mm: tuple[float, float]) -> bool:
    """Whether the hit is among the part's darkest or brightest, by a margin that noise does not explain."""
    if np.count_nonzero(part) * spacing_mm[0] * spacing_mm[1] < SMALL_MM2:
        return False
    box = box_around(part, 2 * NEAR_MM, spacing_mm)
    smooth = ndimage.gaussian_filter(picture[box].astype(np.float32), SMOOTHING_MM / np.array(spacing_mm))
    low, usual, high = np.quantile(smooth[part[box]], (UNUSUAL_SHARE, 0.5, 1 - UNUSUAL_SHARE))
    value = np.median(smooth[hit[box]])
    return bool(not low <= value <= high and abs(value - usual) > LEAST_CONTRAST * smooth.std())


def rim_left(before: Mask, after: Mask, label: int, spacing_mm: tuple[float, float]) -> Region:
    """What a removal has left too thin to be anything, or cut off in specks. What was as thin before is not a rim."""
    rim = np.zeros(before.shape, dtype=bool)
    if not (removed := before != after).any():
        return rim
    box = box_around(removed, 4 * RIM_MM, spacing_mm)

    def thick(region: Region) -> Region:
        return region & grown(depth_mm(region, spacing_mm) > RIM_MM, RIM_MM + max(spacing_mm), spacing_mm)

    left = after[box] == label
    rim[box] = left & ~thick(left) & thick(before[box] == label) & grown(removed[box], 2 * RIM_MM, spacing_mm)
    return rim


def false_object(
    present: Region, start: DrawnSlice, spacing_mm: tuple[float, float], confirmed: Collection[int] = ()
) -> Outline:
    """What goes with the parts removed from one slice: the whole object, or only its end if the slice lies at one.

    A side on which it reaches a `confirmed` slice is a true object's, and stays.
    """
    planes = np.moveaxis(present, start.axis, 0)
    sides = [_sections(planes, start, step, spacing_mm) for step in (-1, 1)]
    sizes = [sum(np.count_nonzero(each) for each in side.values()) for side in sides]
    own = np.count_nonzero(start.mask)
    found = np.zeros(present.shape, dtype=bool)
    gone = np.moveaxis(found, start.axis, 0)
    gone[start.slice_index] = start.mask
    for side, other in zip(sides, reversed(sizes), strict=True):
        if other + own / 2 >= END_SHARE * (sum(sizes) + own) and side.keys().isdisjoint(confirmed):
            for index, section in side.items():
                gone[index] = section
    return Outline.of(found)


def _sections(planes: Region, start: DrawnSlice, step: int, spacing_mm: tuple[float, float]) -> dict[int, Region]:
    """The object on each further slice in one direction, until it ends or runs into a larger one."""
    sections, last = {}, start.mask
    for index in range(start.slice_index + step, len(planes) if step > 0 else -1, step):
        if not (touched := planes[index] & last).any():
            break
        parts, count = ndimage.label(planes[index], TOUCHING)
        area, near, touching = (
            np.bincount(parts[where], minlength=count + 1)
            for where in (planes[index], grown(last, NEAR_MM, spacing_mm) & planes[index], touched)
        )
        last = ((touching > 0) & (near >= LEAST_SHARE_NEAR * area))[parts]
        if last.any():
            sections[index] = last
    return sections


def box_around(region: Region, mm: float, spacing_mm: tuple[float, ...]) -> tuple[slice, ...]:
    margins = np.ceil(mm / np.array(spacing_mm)).astype(int).tolist()
    return tuple(
        slice(max(span.start - by, 0), span.stop + by) for span, by in zip(bounds(region), margins, strict=True)
    )

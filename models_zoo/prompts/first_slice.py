"""A new object's outline on the slice where it was marked."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from models_zoo.prompts.crop import Crop
from models_zoo.prompts.gestures import Prompt
from models_zoo.prompts.grey_levels import GreyLevels
from models_zoo.prompts.regions import Region, corners, grown, touching
from models_zoo.prompts.sam import INSIDE, OUTSIDE, Point
from models_zoo.prompts.stack import Stack

# A click says nothing of size, so SAM is asked at each of these widths.
FIELDS_MM = (40, 128, 384)
SCRIBBLE_POINTS = 5
# A candidate that covers more of its crop's rim is background, or too large for that crop.
MOST_RIM, MOST_RIM_OF_SCAN = 0.05, 0.2
# One that covers less of its crop is a few of SAM's pixels, and counts for less.
WELL_SEEN_SHARE = 0.005
# How far an outline may pass a box or lasso, as a share of its size.
SLACK = 0.12


@dataclass(frozen=True, eq=False)
class Section:
    """An object's `region` on one slice, and the crop that it is seen in."""

    index: int
    region: Region
    crop: Crop


def outline_first_slice(stack: Stack, prompt: Prompt) -> Section | None:
    marked = prompt.footprint(stack.planes.shape[1:])
    if prompt.encloses:
        return _enclosed(stack, prompt.slice_index, marked)
    rough = None if stack.is_outside(prompt.slice_index, marked) else _pointed_at(stack, prompt, marked)
    return None if rough is None else _enclosed(stack, prompt.slice_index, rough, marked)


def path_points(crop: Crop, prompt: Prompt) -> list[Point]:
    """A click, or points spread along a scribble."""
    path = np.argwhere(prompt.footprint(crop.slice_shape))
    spread = path[np.unique(np.linspace(0, len(path) - 1, SCRIBBLE_POINTS).astype(int))]
    return [crop.point(INSIDE if prompt.add else OUTSIDE, row, column) for row, column in spread.tolist()]


def _enclosed(stack: Stack, index: int, area: Region, marked: Region | None = None) -> Section | None:
    """The mean of SAM's answers for the picture and for it turned upside down, each improved once."""
    sam, box, plane = stack.sam, corners(area), stack.planes[index]
    if stack.is_blank(index, box):
        return None
    crop = stack.crop_around(index, box)
    first, last = crop.box_points(box)
    upright = sam.outline(stack.embed(index, [crop])[0], [first, last])
    turned_box = [(first[0], 1 - last[1], 1 - last[2]), (last[0], 1 - first[1], 1 - first[2])]
    turned = sam.outline(sam.embed(crop.picture(plane).flip(0, 1)[None])[0], turned_box)
    logits = crop.voxel_logits((upright + turned.flip(0, 1)) / 2)
    slack_mm = SLACK * ((box[1] - box[0] + 1) * stack.spacing_mm).max()
    allowed = grown(area, max(slack_mm, stack.spacing_mm.max()), stack.spacing_mm)
    if not (region := crop.placed(logits > 0) & allowed).any():
        return None
    region = (
        crop.placed(ndimage.binary_fill_holes(logits + GreyLevels(crop, plane, region).logits(plane) > 0)) & allowed
    )
    region = _without_specks(region) if marked is None else touching(region | marked, marked)
    return Section(index, region, crop) if region.any() else None


def _without_specks(region: Region) -> Region:
    parts, _ = ndimage.label(region)
    sizes = np.bincount(parts[region], minlength=1)
    return region & (sizes >= sizes.max() / 10)[parts]


def _pointed_at(stack: Stack, prompt: Prompt, marked: Region) -> Region | None:
    """Of the candidates at all widths, the one that the confident ones agree with most."""
    box, index = corners(marked), prompt.slice_index
    length_mm = ((box[1] - box[0]) * stack.spacing_mm).max()
    crops = list(dict.fromkeys(stack.crop_of(index, box.mean(axis=0), mm + 1.5 * length_mm) for mm in FIELDS_MM))
    regions, weights = [], []
    for crop, embedding in zip(crops, stack.embed(index, crops), strict=True):
        for candidate in stack.sam.decode(embedding, path_points(crop, prompt)):
            logits = crop.voxel_logits(candidate.logits)
            part = touching(logits > 0, marked[crop.box])
            rim = np.concatenate([part[0], part[-1], part[:, 0], part[:, -1]]).mean()
            region = crop.placed(part)
            if part.any() and rim < (MOST_RIM if crop.cuts(region) else MOST_RIM_OF_SCAN):
                stability = (logits > 1).sum() / (logits > -1).sum()
                regions.append(region)
                weights.append(candidate.predicted_iou * stability * min(1, part.mean() / WELL_SEEN_SHARE))
    if not regions:
        return None
    dice = np.array([[2 * (one & other).sum() / (one.sum() + other.sum()) for one in regions] for other in regions])
    return regions[(dice**2 @ weights * np.power(weights, 0.3)).argmax()]

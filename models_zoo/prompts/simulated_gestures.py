"""The gestures a simulated reader makes at a wrong mask."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from imaging.masks import IGNORE, Mask
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.prompts.regions import Region, bounds, depth_mm


def largest_error(missed: Region, surplus: Region) -> tuple[Region, bool] | None:
    """The largest connected piece of either kind of error, and whether it was missed. None if there is no error."""
    parts, missed_count = ndimage.label(missed)
    parts[surplus] = ndimage.label(surplus)[0][surplus] + missed_count
    sizes = np.bincount(parts.ravel())[1:]
    if not len(sizes):
        return None
    largest = sizes.argmax() + 1
    return parts == largest, bool(largest <= missed_count)


def depths(region: Region) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The (row, column) pixels of a region, and how far inside it each lies."""
    points = np.argwhere(region)
    local = points - points.min(axis=0) + 1
    framed = np.zeros(local.max(axis=0) + 2, dtype=bool)
    framed[tuple(local.T)] = True
    return points, ndimage.distance_transform_edt(framed)[tuple(local.T)]


def click_on_largest_error(mask: Mask, truth: Mask, slice_index: int) -> Prompt | None:
    """A click at the centre of the largest error: its deepest pixel, or of several the one nearest its middle."""
    wanted = (truth != 0) & (truth != IGNORE)
    if (error := largest_error(wanted & (mask == 0), (mask != 0) & (truth == 0))) is None:
        return None
    region, add = error
    points, depth = depths(region)
    deepest = points[depth == depth.max()]
    row, column = deepest[np.square(deepest - points.mean(axis=0)).sum(axis=1).argmin()].tolist()
    return Prompt(Gesture.CLICK, slice_index, ((row, column),), add, label=int((truth if add else mask)[row, column]))


def casual_gesture(region: Region, add: bool, rng: np.random.Generator) -> Prompt:
    """A click, scribble or box meant for `region`, placed less exactly, as a person would."""
    points, depth = depths(region)
    kind = rng.random()
    if add and kind < 0.12:
        slack = rng.integers(0, 5, size=(2, 2))
        corners = np.array([points.min(axis=0) - slack[0], points.max(axis=0) + slack[1]])
        chosen, gesture = corners.clip(0, np.array(region.shape) - 1), Gesture.BOX
    else:
        gesture = Gesture.SCRIBBLE if kind > 0.88 else Gesture.CLICK
        odds = (depth / depth.max()) ** (2 if gesture == Gesture.SCRIBBLE or rng.random() < 0.3 else 16)
        chosen = rng.choice(points, 1 if gesture == Gesture.CLICK else 3, p=odds / odds.sum())
    return Prompt(gesture, 0, tuple((row, column) for row, column in chosen.tolist()), add=add)


def click_on_largest_3d_error(mask: Region, truth: Region, spacing_mm: tuple[float, ...]) -> Prompt | None:
    """A click on the slice where an object's largest connected error is thickest, at its deepest pixel."""
    if (error := largest_error(truth & ~mask, mask & ~truth)) is None:
        return None
    region, add = error
    box = bounds(region)
    depth = np.stack([depth_mm(section, spacing_mm[1:]) for section in region[box]])
    # Of the equally deep, one with much of the error around it.
    deepest = np.unravel_index((depth + ndimage.uniform_filter(region[box] / 100, 3)).argmax(), depth.shape)
    index, row, column = (int(at + side.start) for at, side in zip(deepest, box, strict=True))
    return Prompt(Gesture.CLICK, index, ((row, column),), add)

"""Clearing the pieces of a network's mask that cannot be right. They are found on blocks of pixels, to spare memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from imaging.grid import Grid
from imaging.layers import Layer
from imaging.layout import Layout
from imaging.masks import Mask
from models_zoo.classical.methods import CHEST_RECIPES
from models_zoo.proposer import Prediction

BLOCK = 4
TOUCHING = np.ones((3, 3, 3))
# In less of the chest than this, a small piece may be the tip of a lung, and a lesion's lung may lie out of view.
WHOLE_CHEST_MM = 150
ISLAND_FRACTION = 0.02
LEAST_FRACTION_INSIDE = 0.15
# The reader is told when a part is cleared that is this large beside the one that is kept.
NOTABLE_FRACTION = 0.25
# What a voxel counts for, by its probability out of 255, when one part must be chosen: half at 0.98.
SURENESS = (np.arange(1, 257) / 256) ** 32


def can_clean(layer: Layer, grid: Grid) -> bool:
    return layer.recipe not in CHEST_RECIPES or bool(Layout.to_axial(grid).grid(grid).depths_mm[-1] >= WHOLE_CHEST_MM)


def clean(prediction: Prediction, layer: Layer, container: Mask | None) -> None:
    """In place, in the mask and its probability. `container` is the mask of the layer that this one lies within."""

    def clear(blocks: NDArray[np.bool_]) -> None:
        _clear(prediction.mask, blocks)
        if prediction.probability is not None:
            _clear(prediction.probability, blocks)

    if layer.recipe.drops_islands:
        clear(_islands(prediction.mask))
    if container is not None and container.any():
        clear(_strays(prediction.mask, layer, container))


def keep_largest_parts(prediction: Prediction, layer: Layer, groups: Iterable[Sequence[int]]) -> Prediction:
    """Clears the other parts of each of these labels in place, and adds a caution if one of them was large."""
    names, notable = {label.value: label.name for label in layer.labels}, []
    for value, box, unwanted, share in other_parts(prediction.mask, prediction.probability, groups):
        prediction.mask[box][unwanted] = 0
        if prediction.probability is not None:
            prediction.probability[box][unwanted] = 0
        if share >= NOTABLE_FRACTION:
            notable.append(names[value])
    if not notable:
        return prediction
    caution = (
        f"A large second part of {' and '.join(notable)} was left out, as the training scans have one. Look for it."
    )
    return replace(prediction, caution=f"{prediction.caution} {caution}".strip())


def other_parts(
    mask: Mask, probability: Mask | None, groups: Iterable[Sequence[int]]
) -> Iterator[tuple[int, tuple[slice, ...], NDArray[np.bool_], float]]:
    """For each label: a box, its voxels there beside its main part, and the largest other part as a share of that.

    The main part is the one with most sure voxels, by the `probability` of any label, out of 255. The labels of a group
    belong together, so it lies where most of the group does. Fat taken for a ventricle is thus not kept for its size.
    """
    for group in groups:
        if not (together := np.isin(mask, group)).any():
            continue
        box, wholes = parts_of(together)
        regions = {value: region for value in group if (region := mask[box] == value).any()}
        sure = np.full(wholes.shape, 255, np.uint8) if probability is None else probability[box]
        by_label = [
            np.bincount(wholes[each], SURENESS[sure[each]], minlength=wholes.max() + 1) for each in regions.values()
        ]
        whole = wholes == np.sum([each / each.sum() for each in by_label], axis=0).argmax()
        for value, region in regions.items():
            parts = wholes if len(group) == 1 else ndimage.label(region, TOUCHING)[0]
            near = region & whole if whole[region].any() else region
            sizes, main = np.bincount(parts[region]), np.bincount(parts[near], SURENESS[sure[near]]).argmax()
            yield value, box, region & (parts != main), float(np.delete(sizes, main).max() / sizes[main])


def parts_of(region: NDArray[np.bool_]) -> tuple[tuple[slice, ...], NDArray[np.int32]]:
    """The box around a region that is not empty, and in it the number of each voxel's connected part."""
    spans = (np.flatnonzero(region.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    box = tuple(slice(span[0], span[-1] + 1) for span in spans)
    return box, ndimage.label(region[box], TOUCHING)[0]


def _islands(mask: Mask) -> NDArray[np.bool_]:
    """Pieces far smaller than the largest, such as gas in the bowel taken for lung."""
    pieces, _ = ndimage.label(_blocks(mask))
    sizes = np.bincount(pieces[pieces > 0], minlength=1)
    return ((sizes > 0) & (sizes < ISLAND_FRACTION * sizes.max()))[pieces]


def _strays(mask: Mask, layer: Layer, container: Mask) -> NDArray[np.bool_]:
    """Pieces that lie almost wholly outside the container, such as food in the stomach. Effusions belong outside.

    A piece is kept or cleared whole, so a lung mask that misses part of a consolidation takes nothing from it.
    """
    allowed = _blocks(container)
    for label in layer.labels:
        if label.role == "effusion":
            allowed |= _blocks(plane == label.value for plane in mask)
    pieces, _ = ndimage.label(_blocks(mask))
    sizes = np.bincount(pieces[pieces > 0], minlength=1)
    inside = np.bincount(pieces[allowed], minlength=len(sizes))
    return (inside < LEAST_FRACTION_INSIDE * sizes)[pieces]


def _blocks(planes: Iterable[NDArray[np.generic]]) -> NDArray[np.bool_]:
    """Whether each block of each slice holds anything."""

    def of_slice(plane: NDArray[np.generic]) -> NDArray[np.bool_]:
        rows, columns = plane.shape
        padded = np.zeros((rows + -rows % BLOCK, columns + -columns % BLOCK), dtype=bool)
        np.not_equal(plane, 0, out=padded[:rows, :columns])
        # Four flags side by side are one 32-bit number, which is much quicker to test.
        return np.bitwise_or.reduce(padded.view(np.uint32).reshape(len(padded) // BLOCK, BLOCK, -1), axis=1) != 0

    return np.stack([of_slice(plane) for plane in planes])


def _clear(mask: Mask, blocks: NDArray[np.bool_]) -> None:
    _, rows, columns = mask.shape
    for plane, unwanted in zip(mask, blocks, strict=True):
        if unwanted.any():
            plane[unwanted.repeat(BLOCK, axis=0).repeat(BLOCK, axis=1)[:rows, :columns]] = 0

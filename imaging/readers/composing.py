"""Painting the segments of mask files into a scan's layers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from imaging.layers import Layer
from imaging.layout import Layout
from imaging.masks import IGNORE, Mask
from imaging.readers.found import Segment
from imaging.readers.label_mapping import BY_SIDE, Destination, sides_of
from imaging.volume import Volume

# Lung that is still to be given a side; no label is this high.
UNSIDED = 254
MIDLINE_WITHIN_MM = 40
# A patch of lung with this share on one side belongs to that side whole, since a lung may reach over the midline.
ONE_SIDED_SHARE = 0.85


@dataclass
class Composition:
    """Collects segments, as flat indices into a scan in the order it came."""

    _covered: dict[str, set[int | None]] = field(default_factory=lambda: defaultdict(set))
    _voxels: dict[Destination, list[NDArray[np.int32]]] = field(default_factory=lambda: defaultdict(list))

    def add(
        self, segments: Sequence[Segment], destinations: Mapping[str, Destination], layer: str, index: int | None
    ) -> None:
        """Add one file, which covers the whole scan or the slice at `index`.

        A file of numbers speaks for all the layers its kind is mapped to, even where it is empty. One with named
        segments speaks for `layer` and for those it has a segment of, because a missing layer is not background.
        """
        mapped = [(segment, destinations[segment.key]) for segment in segments if segment.key in destinations]
        numbered = [destination for key, destination in destinations.items() if key.isdigit()]
        for name in {layer, *(destination.layer for destination in numbered), *(to.layer for _, to in mapped)} - {""}:
            self._covered[name].add(index)
        for segment, destination in mapped:
            self._voxels[destination].append(segment.voxels)

    def masks(self, volume: Volume, layers: Sequence[Layer]) -> tuple[dict[str, Mask], list[str]]:
        """The layers in the standard layout, with IGNORE on slices that no file covered; and what to tell the user."""
        turn = Layout.to_standard(volume.grid)
        masks, notes = {}, []
        for layer in layers:
            if layer.name in self._covered:
                mask, overlap = self._painted(layer, volume.grid.shape)
                masks[layer.name] = np.ascontiguousarray(turn.array(mask))
                if (sides := sides_of(layer)) and Destination(layer.name, BY_SIDE) in self._voxels:
                    share_out(masks[layer.name], turn.volume(volume), sides)
                if overlap:
                    notes.append(f"Labels of {layer.name} overlapped in {overlap:,} voxels; the smaller one was kept.")
        return masks, notes

    def _painted(self, layer: Layer, shape: tuple[int, int, int]) -> tuple[Mask, int]:
        covered = self._covered[layer.name]
        mask = np.full(shape, 0 if None in covered else IGNORE, np.uint8)
        mask[[index for index in covered if index is not None]] = 0
        parts = {to.value: np.concatenate(runs) for to, runs in self._voxels.items() if to.layer == layer.name}
        overlap = 0
        for value in sorted(parts, key=lambda value: (value == IGNORE, value != BY_SIDE, -len(parts[value]))):
            overlap += int(np.isin(mask.ravel()[parts[value]], layer.values).sum()) if value != IGNORE else 0
            mask.ravel()[parts[value]] = UNSIDED if value == BY_SIDE else value
        return mask, overlap


def share_out(mask: Mask, volume: Volume, sides: tuple[int, int]) -> None:
    """Give the UNSIDED voxels to the right or the left lung. Both arrays are in the standard layout."""
    from scipy import ndimage

    lung = mask == UNSIDED
    is_right = np.broadcast_to(np.arange(mask.shape[2]) < _midline(lung, volume), mask.shape[1:])
    for plane, inside in zip(mask, lung, strict=True):
        patches = ndimage.label(inside)[0][inside]
        share = (np.bincount(patches, is_right[inside]) / np.maximum(np.bincount(patches), 1))[patches]
        one_sided = np.maximum(share, 1 - share) >= ONE_SIDED_SHARE
        plane[inside] = np.where(np.where(one_sided, share > 0.5, is_right[inside]), *sides)


def _midline(lung: NDArray[np.bool_], volume: Volume) -> int:
    """The column with the least lung near the middle of the body."""
    columns = np.arange(lung.shape[2])
    sample = volume.hu[:: 1 + len(lung) // 8]
    body = (sample > (-500 if volume.calibrated else sample.mean())).sum(axis=(0, 1)) + 1e-6
    away_mm = np.abs(columns - np.average(columns, weights=body)) * volume.grid.spacing_mm[2]
    return int(np.lexsort((away_mm, lung.sum(axis=(0, 1)), away_mm > MIDLINE_WITHIN_MM))[0])

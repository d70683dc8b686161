"""Painting the segments of mask files into a scan's layers."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from imaging.grid import Grid
from imaging.layers import Layer
from imaging.layout import Layout
from imaging.masks import IGNORE, Mask
from imaging.readers.found import Segment
from imaging.readers.label_mapping import BY_SIDE, Destination, sides_of

# Lung that is still to be given a side; no label is this high.
UNSIDED = 254


@dataclass
class Composition:
    """Collects segments, as flat indices into a scan in the order it came."""

    _covered: dict[str, set[int | None]] = field(default_factory=lambda: defaultdict(set))
    _files: Counter[tuple[Destination, int | None]] = field(default_factory=Counter)
    _voxels: dict[Destination, list[NDArray[np.int32]]] = field(default_factory=lambda: defaultdict(list))

    def add(
        self, segments: Sequence[Segment], destinations: Mapping[str, Destination], layer: str, index: int | None
    ) -> None:
        """Add one file, which covers the whole scan or the slice at `index`.

        A file of numbers speaks for all the layers its kind is mapped to, even where it is empty. One with named
        segments speaks for `layer` and for those it has a segment of, because a missing layer is not background.
        One of our exports speaks only for the latter, since it has a segment for every label that was looked for.
        """
        mapped = [(segment, destinations[segment.key]) for segment in segments if segment.key in destinations]
        numbered = [destination for key, destination in destinations.items() if key.isdigit()]
        implied = [] if any(each.stated for each in segments) else [layer, *(to.layer for to in numbered)]
        for name in {*implied, *(to.layer for _, to in mapped)} - {""}:
            self._covered[name].add(index)
        self._files.update({(destination, index) for segment, destination in mapped if len(segment.voxels)})
        for segment, destination in mapped:
            self._voxels[destination].append(segment.voxels)

    def masks(self, grid: Grid, layers: Sequence[Layer]) -> tuple[dict[str, Mask], list[str]]:
        """The layers turned `to_axial`, with IGNORE on slices that no file covered; and what to tell the user."""
        turn = Layout.to_axial(grid)
        masks, notes = {}, []
        for layer in layers:
            if layer.name in self._covered:
                mask, overlap = self._painted(layer, grid.shape)
                masks[layer.name] = np.ascontiguousarray(turn.array(mask))
                if (sides := sides_of(layer)) and Destination(layer.name, BY_SIDE) in self._voxels:
                    _share_out(masks[layer.name], sides)
                if any(to.layer == layer.name and files > 1 for (to, _), files in self._files.items()):
                    notes.append(f"Several files hold the same label of {layer.name}; they were united.")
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


def _share_out(mask: Mask, sides: tuple[int, int]) -> None:
    from imaging.metrics.sides import split_lungs

    for lung, value in zip(split_lungs(mask == UNSIDED), sides, strict=True):
        mask[lung] = value

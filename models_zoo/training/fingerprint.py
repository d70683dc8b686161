"""What a layer's confirmed masks and their scans are like, as nnU-Net's data set fingerprint (Isensee et al., 2021)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from imaging.layers import Layer
from imaging.masks import IGNORE, Mask
from imaging.standardising import Intensities, sample_of
from imaging.volume import Volume

MOST_SLICES, MOST_VALUES = 12, 2000
SURROUNDINGS_PIXELS = 9


@dataclass(frozen=True)
class LabelShape:
    """In the plane of the slices. `centre_mm` is (down, across) from the middle of the picture.

    `diameter_mm` is that of a disc as large as a typical piece, and `thickness_mm` that of a band with the same area
    and outline. `spread_mm` is the standard deviation across.
    """

    diameter_mm: float
    thickness_mm: float
    centre_mm: NDArray[np.float64]
    spread_mm: float


@dataclass(frozen=True)
class Fingerprint:
    """Of one scan, from some of its slices that hold a label. If none does, `values` samples the whole scan.

    `extent_mm` is the width of all labels together. By sequence, `values` has a sample of each label's voxels and,
    under 0, the median around them; `contrasts` says by how many standard deviations the two differ.
    """

    sequences: tuple[tuple[str, str], ...]
    calibrated: tuple[bool, ...]
    pixel_mm: float
    slice_mm: float
    field_mm: float
    columns_cross_sides: bool
    labels: dict[int, LabelShape]
    extent_mm: float
    values: list[dict[int, NDArray[np.float32]]]
    contrasts: list[float]

    @classmethod
    def of(cls, volume: Volume, layer: Layer, truth: Mask | None = None) -> Self:
        grid, spacing_mm = volume.grid, np.array(volume.grid.spacing_mm[1:])
        indices = [] if truth is None else [index for index, plane in enumerate(truth) if _labelled(plane).any()]
        indices = indices[:: -(-len(indices) // MOST_SLICES) or 1]
        masks = np.zeros((0, 1, 1), np.uint8) if truth is None else truth[indices]
        present = {value: region for value in layer.values if (region := masks == value).any()}
        extents = [(np.ptp(np.argwhere(_labelled(plane)), axis=0) + 1) * spacing_mm for plane in masks]
        values, contrasts = [], []
        near = ndimage.maximum_filter(_labelled(masks), (1, SURROUNDINGS_PIXELS, SURROUNDINGS_PIXELS)) & (masks == 0)
        for sequence in volume.sequences:
            voxels = sequence.voxels[indices].astype(np.float32)
            values.append({value: _thinned(voxels[region]) for value, region in present.items()})
            steps = [abs(each.mean() - voxels[near].mean()) for each in values[-1].values() if near.any()]
            if near.any():
                values[-1][0] = np.median(voxels[near])[None]
            if not present:
                values[-1][0] = sample_of(sequence.voxels).astype(np.float32)
            contrasts.append(float(np.mean(steps)) / Intensities.of(sequence.voxels).deviation if steps else 0)
        return cls(
            tuple((each.sequence, str(each.modality)) for each in volume.sequences),
            tuple(each.calibrated for each in volume.sequences),
            float(spacing_mm.min()),
            float(grid.spacing_mm[0]),
            float((spacing_mm * grid.shape[1:]).max()),
            bool(np.abs(grid.column_step).argmax() == 0),
            {value: _shape_of(region, spacing_mm) for value, region in present.items()},
            float(np.max(extents, initial=0)),
            values,
            contrasts,
        )


def _labelled(mask: Mask) -> NDArray[np.bool_]:
    return (mask != 0) & (mask != IGNORE)


def _thinned(values: NDArray[np.float32]) -> NDArray[np.float32]:
    return values[:: -(-len(values) // MOST_VALUES)].copy()


def _shape_of(region: NDArray[np.bool_], spacing_mm: NDArray[np.float64]) -> LabelShape:
    in_plane = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))
    areas = np.bincount(ndimage.label(region, in_plane)[0][region])[1:]
    # Weighed by area, so that specks and the tips of a structure count for little.
    area_mm2 = np.square(areas, dtype=float).sum() / areas.sum() * spacing_mm.prod()
    points_mm = (np.argwhere(region)[:, 1:] - (np.array(region.shape[1:]) - 1) / 2) * spacing_mm
    steps = [np.diff(region, axis=axis, prepend=False, append=False).sum() for axis in (2, 1)]
    outline_mm = steps @ spacing_mm * np.pi / 4  # Steps along the pixels' edges are longer than a smooth outline.
    thickness_mm = float(2 * areas.sum() * spacing_mm.prod() / outline_mm)
    return LabelShape(
        float(2 * np.sqrt(area_mm2 / np.pi)), thickness_mm, points_mm.mean(axis=0), float(points_mm[:, 1].std())
    )

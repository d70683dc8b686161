"""A scan as networks see it: at their pixel size, with values scaled to about -2..2, and a chest cut to the body."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from cachetools import cached
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from imaging.masks import Mask, voted_labels
from imaging.standardising import Intensities
from imaging.volume import Volume, Voxels
from models_zoo.classical.calibration import in_hounsfield
from models_zoo.networks.channels import Channel, sequences_for
from models_zoo.networks.settings import Settings

Indices = Sequence[int] | NDArray[np.intp]
Box = tuple[slice, slice]

CENTRE_HU, UNIT_HU = -500, 300
AIR = (-1000 - CENTRE_HU) / UNIT_HU
# Standardised values are kept within so many standard deviations of the mean.
BELOW, ABOVE = 2.5, 5.0
FARTHEST_NEIGHBOUR_MM = 10.5
LONGEST_SIDE = 512
SLICES_AT_ONCE = 8


def scaled(voxels: Voxels, window: tuple[float, float], centre: float, unit: float) -> Tensor:
    return torch.from_numpy(voxels.astype(np.float32)).clamp_(*window).sub_(centre).div_(unit)


@cached(WeakKeyDictionary(), key=lambda sequence: sequence, lock=threading.Lock())
def _intensities_of(sequence: Volume) -> Intensities:
    """Kept, since every click makes a view of its own."""
    return Intensities.of(sequence.voxels)


def scaling_for(channel: Channel, sequence: Volume) -> Callable[[Voxels], Tensor]:
    """The darkest value that is kept becomes `AIR`, as all that lies beyond a picture's edge is."""
    window: tuple[float, float]
    if channel.window_hu:
        window, centre = channel.window_hu, sum(channel.window_hu) / 2
    else:
        found = _intensities_of(sequence)
        centre, window = found.mean, (found.mean - BELOW * found.deviation, found.mean + ABOVE * found.deviation)
    return partial(scaled, window=window, centre=centre, unit=(window[0] - centre) / AIR)


def prepared(volume: Volume, settings: Settings) -> Volume:
    """The scan as `ScanView` takes it: as it is, or for a chest recipe in Hounsfield units."""
    sequences_for(settings.channels, volume)
    return volume if settings.channels else in_hounsfield(volume)


def resize(planes: Tensor, shape: Sequence[int]) -> Tensor:
    """Resample (batch, channel, row, column) planes, averaging where they shrink."""
    shrinks = shape[0] < planes.shape[2] or shape[1] < planes.shape[3]
    return functional.interpolate(planes, size=tuple(shape), mode="bilinear", antialias=shrinks)


def neighbours(depths_mm: NDArray[np.float64], gap_mm: float = Settings.neighbour_mm) -> NDArray[np.intp]:
    """For each slice: the one about `gap_mm` before it, itself, and the one after. It stands in for a missing one."""
    own = np.arange(len(depths_mm))
    sides = []
    for direction in (-1, 1):
        nearest = np.rint(np.interp(depths_mm + direction * gap_mm, depths_mm, own)).astype(np.intp)
        other = np.where(nearest == own, own + direction, nearest).clip(0, own[-1])
        sides.append(np.where(np.abs(depths_mm[other] - depths_mm) <= FARTHEST_NEIGHBOUR_MM, other, own))
    return np.stack([sides[0], own, sides[1]], axis=1)


def body_box(volume: Volume) -> Box:
    """The rows and columns that hold tissue thicker than a scanner's table, with a margin; all, if none do."""
    strides = [max(1, round(3 / mm)) for mm in volume.grid.spacing_mm[1:]]
    sample = volume.voxels[:: max(1, len(volume.voxels) // 24), :: strides[0], :: strides[1]]
    tissue = ndimage.binary_opening(sample > CENTRE_HU, np.ones((1, 4, 4))).any(axis=0)
    if tissue.mean() < 0.15:
        tissue[:] = True
    rows, columns = (
        slice(max(0, (found.start - 2) * stride), min(size, (found.stop + 2) * stride))
        for found, stride, size in zip(
            ndimage.find_objects(tissue.astype(np.uint8))[0], strides, volume.grid.shape[1:], strict=True
        )
    )
    # Lungs that were cropped tightly, or that fill the field of view, reach past the last thick tissue.
    return _unless_lung_is_cut(rows, 1, volume), _unless_lung_is_cut(columns, 2, volume)


def _unless_lung_is_cut(span: slice, axis: int, volume: Volume) -> slice:
    middle = np.moveaxis(volume.voxels[len(volume.voxels) // 2], axis - 1, 0)
    before, after = middle[: span.start], middle[span.stop :]
    only_air = [part.size == 0 or np.median(part) < -940 for part in (before, after)]
    return slice(span.start if only_air[0] else 0, span.stop if only_air[1] else len(middle))


class ScanView:
    """Turns slices and masks from the scan's grid to a network's, and answers back again."""

    def __init__(self, volume: Volume, settings: Settings, box: Box) -> None:
        """`volume` has been `prepared`."""
        self.volume, self.settings, self.box = volume, settings, box
        sequences = sequences_for(settings.channels, volume)
        scalings = list(map(scaling_for, settings.channels, sequences)) or [
            partial(scaled, window=settings.window_hu, centre=CENTRE_HU, unit=UNIT_HU)
        ]
        self._sources = list(zip(sequences, scalings, strict=True))
        self._sources.insert(0, self._sources.pop(settings.clearest))
        self.box_shape = tuple(span.stop - span.start for span in self.box)
        pixels = np.multiply(self.box_shape, volume.grid.spacing_mm[1:]) / settings.pixel_mm
        pixels *= min(1.0, LONGEST_SIDE / pixels.max())
        self.shape = (max(2, round(pixels[0])), max(2, round(pixels[1])))
        self.depths_mm = volume.grid.depths_mm
        self.neighbours = neighbours(self.depths_mm, settings.neighbour_mm)

    @classmethod
    def of_body(cls, volume: Volume, settings: Settings) -> Self:
        """Only a chest is cut to the body. Any other structure may lie in air, or fill the picture."""
        volume, (_, rows, columns) = prepared(volume, settings), volume.grid.shape
        return cls(volume, settings, (slice(0, rows), slice(0, columns)) if settings.channels else body_box(volume))

    def images(self, indices: Indices) -> Tensor:
        """The (slice, sequence, row, column) pictures, in float16. The clearest sequence comes first."""
        images = torch.empty((len(indices), len(self._sources), *self.shape), dtype=torch.float16)
        for position, index in enumerate(indices):
            for channel, (sequence, scaling) in enumerate(self._sources):
                picture = scaling(sequence.voxels[index][self.box])
                images[position, channel] = resize(picture[None, None], self.shape)[0, 0]
        return images

    def stacks(self, indices: Indices) -> tuple[Tensor, NDArray[np.intp]]:
        """The pictures of some slices and their neighbours, and for each slice which three of them make its stack."""
        needed, positions = np.unique(self.neighbours[indices], return_inverse=True)
        return self.images(needed), positions.reshape(-1, 3)

    def soft_labels(self, truth: Mask, values: Sequence[int]) -> Tensor:
        """How much of each pixel of one slice is background and each label, out of 255. The rest is unknown.

        Soft labels keep the position of a boundary more finely than a pixel.
        """
        return torch.stack([self.coverage(truth == value) for value in (0, *values)])

    def coverage(self, region: NDArray[np.bool_]) -> Tensor:
        """How much of each pixel a region of one slice covers, out of 255."""
        inside = region[self.box]
        if inside.all() or not inside.any():
            return torch.full(self.shape, 255 * int(inside[0, 0]), dtype=torch.uint8)
        return resize(torch.from_numpy(inside * np.float32(255))[None, None], self.shape)[0, 0].round_().byte()

    def enlarged(self, planes: Tensor) -> NDArray[np.float32]:
        """One slice's (channel, row, column) planes on the part of the scan's grid inside `box`."""
        return resize(planes[None].float(), self.box_shape)[0].numpy()

    def labels(self, probabilities: Tensor, values: Sequence[int]) -> Mask:
        """One slice's mask on the scan's grid, from a (label, row, column) probability for each of `values`."""
        mask = np.zeros(self.volume.grid.shape[1:], dtype=np.uint8)
        if probabilities.sum(dim=0).max() > 0.5:
            order = np.argsort(values).tolist()  # A tie must not depend on the order in which labels are listed.
            mask[self.box] = voted_labels(self.enlarged(probabilities[order]), sorted(values))
        return mask

"""A scan's region of interest (ROI) at one pixel size, so that a texture means the same in every scan."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from active_learning.regions.lattice import TILE_MM, Box, Lattice
from active_learning.regions.windowing import on_hounsfield_scale, tissue_window
from active_learning.texture.neighbourhood import WINDOW_HU
from imaging.masks import Mask
from imaging.recipes import LUNG_LESION_RECIPE, Recipe
from imaging.volume import Modality, Volume
from models_zoo.classical.calibration import in_hounsfield

Planes = NDArray[np.float32]
Indices = NDArray[np.intp]

TILE_PIXELS = 12
PIXEL_MM = TILE_MM / TILE_PIXELS
AIR_HU = -1024
# Thinner slices repeat their neighbours. The second figure bounds time and memory.
SLICE_GAP_MM, MOST_SLICES = 1.9, 200
WINDOW_SLICES = 8


@dataclass(frozen=True, eq=False)
class Frame:
    """The part of a scan that is looked at: the slices `indices`, and in each the tiles `rows` by `columns`."""

    lattice: Lattice
    indices: Indices
    rows: range
    columns: range

    @classmethod
    def around(cls, roi: Mask, volume: Volume) -> Self:
        """The ROI with a margin of one tile; the whole scan if it is empty."""
        lattice = Lattice.of(volume.grid)
        holding, covered = roi.max(axis=(1, 2)) > 0, lattice.means(roi.max(axis=0)) > 0
        if not holding.any():
            holding[:], covered[:] = True, True
        slices = np.flatnonzero(holding)
        stride = max(int(np.ceil(SLICE_GAP_MM / volume.grid.spacing_mm[0])), -(-len(slices) // MOST_SLICES))
        rows, columns = (
            range(max(0, found.min() - 1), min(size, found.max() + 2))
            for found, size in zip(np.nonzero(covered), lattice.shape, strict=True)
        )
        return cls(lattice, slices[::stride], rows, columns)

    @property
    def shape(self) -> tuple[int, int, int]:
        """In tiles."""
        return len(self.indices), len(self.rows), len(self.columns)

    @property
    def corners(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom in voxels, as Pillow orders them. They may overhang the slice."""
        height, width = self.lattice.tile
        return self.columns.start * width, self.rows.start * height, self.columns.stop * width, self.rows.stop * height

    def reduce(self, planes: Iterable[NDArray]) -> Planes:
        """Slices of the scan's size, cut and resampled. They are 0 where the frame overhangs them."""
        size = (len(self.columns) * TILE_PIXELS, len(self.rows) * TILE_PIXELS)
        pictures = (Image.fromarray(plane.astype(np.float32)).crop(self.corners) for plane in planes)
        return np.array([np.asarray(picture.resize(size, Image.Resampling.BILINEAR)) for picture in pictures])

    def restore(self, plane: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """One reduced slice at the scan's size again."""
        left, top, right, bottom = self.corners
        whole = Image.new("L", self.lattice.slice_shape[::-1])
        whole.paste(Image.fromarray(plane).resize((right - left, bottom - top), Image.Resampling.NEAREST), (left, top))
        return np.asarray(whole)

    def locate(self, index: int, box: Box) -> tuple[int, slice, slice]:
        """The position of the framed slice `index`, and the framed tiles that a box in it covers."""
        rows, columns = (
            slice(max(0, first // step - span.start), -(-last // step) - span.start)
            for first, last, step, span in zip(
                box[:2], box[2:], self.lattice.tile, (self.rows, self.columns), strict=True
            )
        )
        return int(np.searchsorted(self.indices, index)), rows, columns

    def pixels(self, index: int, box: Box) -> tuple[int, slice, slice]:
        """As `locate`, but on the canvas."""
        position, *tiles = self.locate(index, box)
        rows, columns = (slice(span.start * TILE_PIXELS, span.stop * TILE_PIXELS) for span in tiles)
        return position, rows, columns

    def tile_means(self, plane: NDArray) -> Planes:
        """The framed tiles' means of one slice of the scan's size."""
        return self.lattice.means(plane)[self.rows.start : self.rows.stop, self.columns.start : self.columns.stop]


@dataclass(frozen=True, eq=False)
class Canvas:
    """A frame's slices at 12 pixels a tile. `roi_depths_mm` is where the whole ROI begins and ends.

    Texture and density are taken from `levels`. `in_lungs`, those are `hu` itself. Elsewhere the ROI's own window is
    stretched over the same range, so that soft tissue or bone fills the bins as lung does. In a scan without
    Hounsfield units, `hu` is standardised to resemble them.
    """

    frame: Frame
    hu: Planes
    levels: Planes
    roi: NDArray[np.bool_]
    in_lungs: bool
    depths_mm: NDArray[np.float64]
    roi_depths_mm: tuple[float, float]

    @classmethod
    def of(cls, volume: Volume, roi: Mask, recipe: Recipe, indices: Sequence[int] | Indices | None = None) -> Self:
        """The slices `indices`, or else slices through the whole ROI."""
        whole, depths_mm = Frame.around(roi, volume), volume.grid.depths_mm
        frame = whole if indices is None else replace(whole, indices=np.asarray(indices))
        is_chest = not recipe.derived and volume.modality is Modality.CT
        volume, in_lungs = in_hounsfield(volume) if is_chest else volume, is_chest and recipe == LUNG_LESION_RECIPE
        voxels, as_hu = volume.voxels, on_hounsfield_scale(volume)
        levels = hu = frame.reduce(as_hu(voxels[index]).clip(AIR_HU, 1000) - AIR_HU for index in frame.indices) + AIR_HU
        if not in_lungs:
            sampled = whole.indices[:: -(-len(whole.indices) // WINDOW_SLICES)]
            window = tissue_window(as_hu(voxels[sampled])[(roi[sampled] > 0) | ~roi[sampled].any()].clip(AIR_HU, 1000))
            levels = np.interp(hu, window, WINDOW_HU).astype(np.float32)
        inside = frame.reduce(roi[index] > 0 for index in frame.indices) > 0.5
        ends_mm = (float(depths_mm[whole.indices[0]]), float(depths_mm[whole.indices[-1]]))
        return cls(frame, hu, levels, inside, in_lungs, depths_mm[frame.indices], ends_mm)

    def edge_mm(self, position: int, including: NDArray[np.bool_]) -> Planes:
        """How far inside the ROI each pixel of a slice lies. Its mask may leave out dense lesions, so add them."""
        inside = np.pad(self.roi[position] | including, 1)
        return PIXEL_MM * ndimage.distance_transform_edt(inside)[1:-1, 1:-1].astype(np.float32)


def tile_means(planes: NDArray) -> Planes:
    """From (slice, row, column) pixels of a canvas to its tiles."""
    slices, rows, columns = planes.shape
    strips = planes.reshape(slices, rows // TILE_PIXELS, TILE_PIXELS, columns).sum(axis=2, dtype=np.float32)
    return strips.reshape(slices, -1, columns // TILE_PIXELS, TILE_PIXELS) @ np.full(TILE_PIXELS, TILE_PIXELS**-2, "f4")

"""What every method starts from and ends with: the body, the air in it that is lung, and the two sides."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from models_zoo.classical.coarse import BRIGHTEST_HU, CoarseScan, Parts, Region, grow, shrink
from models_zoo.classical.pleura import out_to_pleura

# Well above the usual -500, so that ground glass stays in, and still safely below fat.
AERATED_BELOW_HU = -330
GAS_BELOW_HU = -940


class Chest:
    """`air` is the lungs' air by a threshold. `other_air` is the room, the large airways and the gut."""

    def __init__(self, scan: CoarseScan) -> None:
        self.scan = scan
        self.trunk = _trunk(scan)
        # The small addition gives a picture without a body its own middle.
        across = (self.trunk.sum(axis=(0, 2)) + 1e-9, self.trunk.sum(axis=(0, 1)) + 1e-9)
        self.centre = np.array([np.average(np.arange(len(weights)), weights=weights) for weights in across])
        inside = _air_inside(scan, self.trunk)
        self.airways = _airways(scan, inside, self.centre)
        walled = grow(self.airways, scan.pixels(3.5))
        self.air = _without_gut(scan, _largest_parts(inside & ~walled, share=0.04), self.centre)
        self.other_air = walled | ((scan.hu < AERATED_BELOW_HU) & ~self.air)

    @cached_property
    def on_right(self) -> Region:
        return np.arange(self.air.shape[2]) < _seam(self.scan, self.air, self.centre[1])[..., None]

    @cached_property
    def box(self) -> tuple[slice, ...]:
        """The bounds of the lungs' air, and a few voxels more."""
        bounds = ndimage.find_objects(self.air.view(np.uint8))[0]
        return tuple(slice(max(along.start - 4, 0), along.stop + 4) for along in bounds)

    def lungs(self, air: Region) -> tuple[Region, Region]:
        """The right lung and the left lung, made whole from the air that a method found."""
        right, left = self.on_right, ~self.on_right
        return (
            out_to_pleura(self.scan, air & right, self.centre, outwards=-1) & right & ~self.airways,
            out_to_pleura(self.scan, air & left, self.centre, outwards=1) & left & ~self.airways,
        )


def _largest_parts(region: Region, share: float) -> Region:
    parts = Parts(region, in_plane=False)
    return parts.select(parts.size >= share * parts.size.max(initial=0))


def _trunk(scan: CoarseScan) -> Region:
    """All that lies between two parts of the body along a row or a column.

    Unlike filling holes, this keeps a lung that the edge of the picture cuts open. The table is too thin to count.
    """
    # Some scanners pad with their brightest value.
    tissue = (scan.hu >= AERATED_BELOW_HU) & (scan.hu < BRIGHTEST_HU - 1)
    steps = scan.pixels(4)
    solid = shrink(tissue, steps)
    if solid[:, [0, -1]][..., [0, tissue.shape[2] // 2, -1]].mean() > 0.6:
        return np.ones_like(tissue)  # The picture was cropped to the lungs, and shows no room.
    body = grow(_largest_parts(solid, share=0.1), steps + 1) & tissue
    trunk = np.zeros_like(body)
    for axis in (1, 2):
        from_end = np.flip(np.logical_or.accumulate(np.flip(body, axis), axis), axis)
        trunk |= np.logical_or.accumulate(body, axis) & from_end
    return trunk


def _air_inside(scan: CoarseScan, trunk: Region) -> Region:
    """Air in the trunk. Where it is open to the room it must look like lung: thick, and denser than gas."""
    air = scan.hu < AERATED_BELOW_HU
    core = shrink(air, scan.pixels(6))

    def like_lung(parts: Parts) -> NDArray[np.bool_]:
        return (parts.mean(core) > 0.45) & (parts.mean(scan.hu, core) > GAS_BELOW_HU + 20)

    inside, whole = Parts(air & trunk, in_plane=True), Parts(air, in_plane=True)
    closed = inside.mean(grow(air & ~trunk)) == 0
    return inside.select(closed | like_lung(inside)) | whole.select(like_lung(whole) & (whole.mean(trunk) > 0.25))


def _airways(scan: CoarseScan, air: Region, centre: NDArray[np.float64]) -> Region:
    """The trachea and main bronchi: small dark parts in the middle of the chest."""
    airways = np.zeros_like(air)
    # A thin wall parts the trachea from the lung only at the lower threshold.
    for dark in (air, air & (scan.hu < -720)):
        parts = Parts(dark, in_plane=True)
        depth_mm, side_mm = np.abs(parts.centre() - centre[:, None]) * scan.pixel_mm
        small = parts.size * scan.pixel_mm**2 < 750
        holds_gas = parts.mean(scan.hu < -870) > 0.15
        airways |= parts.select(small & holds_gas & (side_mm < 28) & (depth_mm < 45))
    # Where even that wall does not show, the trachea goes on from the slices above to those below.
    above, below = airways.copy(), airways.copy()
    for step in range(1, scan.slices(14) + 1):
        above[step:] |= airways[:-step]
        below[:-step] |= airways[step:]
    return above & below


def _without_gut(scan: CoarseScan, air: Region, centre: NDArray[np.float64]) -> Region:
    """Drop gas in the stomach and colon, which thick slices join to the lung through the diaphragm."""
    if not air.any():
        return air
    parts = Parts(air, in_plane=True)
    gas = scan.hu < GAS_BELOW_HU
    depth = parts.mean(np.arange(len(air))[:, None, None])
    # Emphysema is as dark as gas, so a part must be much darker than this patient's lungs.
    dark = parts.mean(gas) > 0.1 + 3 * gas[air].mean()
    # The edge of a lung hangs from the lung above it, while bubbles in food have the diaphragm over them.
    hanging = air.copy()
    for step in range(1, scan.slices(12) + 1):
        hanging[step:] &= air[:-step]
    small_in_front = (parts.size * scan.pixel_mm**2 < 1000) & ((parts.centre()[0] - centre[0]) * scan.pixel_mm < 30)
    gut = (dark | (small_in_front & (parts.mean(hanging) < 0.3))) & (depth > np.average(depth, weights=parts.size))
    return _largest_parts(parts.select(~gut), share=0.04)


def _seam(scan: CoarseScan, air: Region, midline: float) -> NDArray[np.intp]:
    """For each slice and row, the column that parts the lungs: the front-to-back path that crosses least air."""
    slices, rows, columns = air.shape
    cost = air * -scan.hu + np.abs(np.arange(columns, dtype=np.float32) - np.float32(midline)) * (2 * scan.pixel_mm)
    for row in range(1, rows):
        before = np.pad(cost[:, row - 1], ((0, 0), (1, 1)), mode="edge")
        cost[:, row] += np.minimum(np.minimum(before[:, :-2], before[:, 2:]), before[:, 1:-1])
    seam = np.empty((slices, rows), dtype=np.intp)
    seam[:, -1] = cost[:, -1].argmin(axis=1)
    each = np.arange(slices)
    for row in range(rows - 2, -1, -1):
        options = np.clip(seam[:, row + 1] + np.array([[0], [-1], [1]]), 0, columns - 1)
        seam[:, row] = options[cost[each, row, options].argmin(axis=0), each]
    return seam

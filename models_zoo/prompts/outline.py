"""One object's voxels, held in the box around them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Region = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Outline:
    """`mask` is the part `box` of a scan's (slice, row, column) voxels. With no voxels, its shape is (0, 0, 0)."""

    box: tuple[slice, ...]
    mask: Region

    @classmethod
    def of(cls, mask: Region) -> Self:
        """A copy of what is true in a mask of the whole scan."""
        box = bounds(mask)
        return cls(box, mask[box].copy())

    @property
    def is_empty(self) -> bool:
        return not self.mask.size

    def whole(self, shape: tuple[int, ...]) -> Region:
        mask = np.zeros(shape, dtype=bool)
        mask[self.box] = self.mask
        return mask


def bounds(mask: Region) -> tuple[slice, ...]:
    """The smallest box around what is true."""
    box: list[slice] = []
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        (filled,) = mask[tuple(box)].any(axis=others).nonzero()
        if not len(filled):
            return (slice(0, 0),) * mask.ndim
        box.append(slice(int(filled[0]), int(filled[-1]) + 1))
    return tuple(box)

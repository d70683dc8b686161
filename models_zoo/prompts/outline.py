"""One object's voxels, held in the box around them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models_zoo.prompts.regions import Region, bounds


@dataclass(frozen=True, eq=False)
class Outline:
    """`mask` is the part `box` of a scan's (slice, row, column) voxels. With no voxels, its shape is (0, 0, 0)."""

    box: tuple[slice, ...]
    mask: Region

    @classmethod
    def of(cls, mask: Region, origin: Sequence[int] = (0, 0, 0)) -> Self:
        """A copy of what is true in a mask of the whole scan, or of the part that starts at `origin`."""
        box = bounds(mask)
        return cls(_moved(box, origin), mask[box].copy())

    @property
    def is_empty(self) -> bool:
        return not self.mask.size

    def whole(self, shape: tuple[int, ...]) -> Region:
        mask = np.zeros(shape, dtype=bool)
        mask[self.box] = self.mask
        return mask

    def within(self, box: tuple[slice, ...]) -> Self:
        origin = [own.start for own in self.box]
        kept, local = np.zeros_like(self.mask), _moved(box, [-start for start in origin])
        kept[local] = self.mask[local]
        return self.of(kept, origin)


def _moved(box: tuple[slice, ...], by: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(max(s.start + step, 0), max(s.stop + step, 0)) for s, step in zip(box, by, strict=True))

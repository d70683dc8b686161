"""A scan's voxels together with their positions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

from numpy.typing import NDArray

from imaging.grid import Grid

# int16 where that holds every value exactly, and float32 otherwise.
Voxels = NDArray[Any]


class Modality(StrEnum):
    CT = "CT"
    MR = "MR"


@dataclass(frozen=True)
class SequenceKind:
    """A sequence that each scan of a project has."""

    name: str
    modality: Modality

    def __str__(self) -> str:
        return self.name if self.name.startswith(self.modality) else f"{self.name} ({self.modality})"


ONE_CT = SequenceKind("CT", Modality.CT)


@dataclass(frozen=True, eq=False)
class Volume:
    """One or more sequences on one grid. `voxels` are those of the first, indexed (slice, row, column).

    They are Hounsfield units if `calibrated`, which MR never is. `sequence` is the first one's name, if it has one, and
    `others` are the further sequences or contrast phases, each a volume of one sequence.
    """

    voxels: Voxels
    grid: Grid
    calibrated: bool = True
    modality: Modality = Modality.CT
    sequence: str = ""
    others: tuple[Self, ...] = ()

    def __post_init__(self) -> None:
        for voxels in (self.voxels, *(other.voxels for other in self.others)):
            if voxels.shape != self.grid.shape:
                raise ValueError(f"The voxels have shape {voxels.shape} but the grid has {self.grid.shape}.")
        if self.calibrated and self.modality is not Modality.CT:
            raise ValueError("Only CT can be in Hounsfield units.")

    @property
    def sequences(self) -> tuple[Self, ...]:
        """Each sequence as a volume of its own."""
        return (self._first, *self.others) if self.others else (self,)

    @cached_property
    def _first(self) -> Self:
        return replace(self, others=())

    def regridded(self, grid: Grid, moved: Callable[[Voxels], Voxels]) -> Self:
        """Every sequence on another grid, to which `moved` takes one sequence's voxels."""
        others = tuple(other.regridded(grid, moved) for other in self.others)
        return replace(self, voxels=moved(self.voxels), grid=grid, others=others)

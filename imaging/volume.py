"""A scan's voxels together with their positions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from imaging.grid import Grid


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels indexed (slice, row, column). They are Hounsfield units unless `calibrated` is false."""

    hu: NDArray[np.int16]
    grid: Grid
    calibrated: bool = True

    def __post_init__(self) -> None:
        if self.hu.shape != self.grid.shape:
            raise ValueError(f"The voxels have shape {self.hu.shape} but the grid has {self.grid.shape}.")

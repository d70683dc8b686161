"""What guided review tells the reader. Importing it does not import torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """A slice worth correcting, and the part of it to zoom to: (top, left, bottom, right) voxels, ends excluded.

    `expected_gain` is the rise in the scan's Dice expected from putting the slice right, with what its neighbours
    will learn from it.
    """

    slice_index: int
    box: tuple[int, int, int, int]
    expected_gain: float


@dataclass(frozen=True)
class Review:
    """`places` come best first. `doubt_ml` is the volume expected to be wrong in each slice.

    Unless a model made the proposal, `estimated_dice` misses whatever the proposal misses, and can be far too high.
    """

    places: list[Place]
    doubt_ml: list[float]
    estimated_dice: float
    from_model: bool = False

"""What a scan's row says of each sequence, and whether a volume's sequences are those of a project."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from annotator.projects.models import Project
from imaging.errors import InputError
from imaging.intensities import as_int16, automatic_window, int16_scaling
from imaging.volume import ONE_CT, Modality, SequenceKind, Volume, Voxels


@dataclass(frozen=True)
class StoredSequence:
    """For display its values are sent as 16-bit integers, where value = integer * slope + intercept."""

    name: str
    modality: str
    calibrated: bool
    dtype: str = "int16"
    slope: float = 1.0
    intercept: float = 0.0
    window: Sequence[float] = ()

    @classmethod
    def of(cls, volume: Volume) -> Self:
        # The viewer's tools for Hounsfield units work on whole numbers.
        slope, intercept = (1.0, 0.0) if volume.calibrated else int16_scaling(volume.voxels)
        kind = (volume.sequence, str(volume.modality), volume.calibrated, volume.voxels.dtype.name)
        return cls(*kind, slope, intercept, automatic_window(volume.voxels))

    @property
    def unit(self) -> str:
        return "HU" if self.calibrated else ""

    @property
    def has_fractions(self) -> bool:
        """Or whole numbers too far apart for 16 bits."""
        return self.dtype != "int16" and (self.calibrated or self.slope != 1)

    def for_display(self, voxels: Voxels) -> NDArray[np.int16]:
        return as_int16(voxels, self.slope, self.intercept)


def sequences_of(volume: Volume) -> list[SequenceKind]:
    """The sequences of a project of scans like this one."""
    if not volume.others and not volume.sequence and volume.modality is Modality.CT:
        return []
    numbers = [f" {number + 1}" * bool(volume.others) for number in range(len(volume.sequences))]
    return [
        SequenceKind(each.sequence or f"{each.modality}{number}", each.modality)
        for each, number in zip(volume.sequences, numbers, strict=True)
    ]


def fitted(project: Project, volume: Volume) -> Volume:
    """`volume` with the names of the project's sequences, or an error that says how they differ.

    Sequences go by their order, and a name that one has must be the project's. A project that has neither sequences
    nor scans takes any.
    """
    wanted, given = project.sequence_kinds, sequences_of(volume)
    if not wanted and not project.scans.exists():
        wanted = given
        if len({each.name.casefold() for each in wanted}) < len(wanted):
            raise InputError(f"Two of its sequences have the same name: {_listed(wanted)}.")
    pairs = list(zip(volume.sequences, wanted or [ONE_CT], strict=False))
    is_misnamed = wanted and any(x.sequence.casefold() not in ("", to.name.casefold()) for x, to in pairs)
    if is_misnamed or [x.modality for x in volume.sequences] != [to.modality for to in wanted or [ONE_CT]]:
        raise InputError(misfit(given, wanted))
    if not wanted:
        return volume
    first, *others = (replace(each, sequence=to.name) for each, to in pairs)
    return replace(first, others=tuple(others))


def misfit(given: Sequence[SequenceKind], wanted: Sequence[SequenceKind]) -> str:
    return (
        f"It has {_listed(given)}. Each scan of this project has {_listed(wanted)}. "
        "Give it those, or import it into another project."
    )


def _listed(sequences: Sequence[SequenceKind]) -> str:
    named = [*map(str, sequences or [ONE_CT])]
    return f"one {named[0]} series" if len(named) == 1 else f"{len(named)} sequences: {', '.join(named)}"

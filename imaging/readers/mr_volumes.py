"""Telling apart the volumes of one MR series: its echoes, b-values, kinds of image and time points."""

from dataclasses import dataclass
from typing import Self

from pydicom import Dataset

from imaging.readers.dicom_files import number, numbers, text

COMPONENTS = {"M": "MAGNITUDE", "P": "PHASE", "R": "REAL", "I": "IMAGINARY"}
# The most telling first. Trigger times differ a little from slice to slice, so only their order counts.
TIMES = (
    "TemporalPositionIndex",
    "TemporalPositionIdentifier",
    "NominalCardiacTriggerDelayTime",
    "TriggerTime",
    "AcquisitionNumber",
    "AcquisitionTime",
)


@dataclass(frozen=True, slots=True)
class Weighting:
    """What makes MR images of one place differ, other than time."""

    echo: tuple[float, float]
    inversion_ms: float
    b_value: float
    kind: frozenset[str]

    @classmethod
    def of(cls, frame: Dataset) -> Self:
        kind = text(frame, "FrameType" if "FrameType" in frame else "ImageType").upper().split("\\")[2:]
        return cls(
            (number(frame, "EffectiveEchoTime", number(frame, "EchoTime", 0)), number(frame, "EchoNumbers", 0)),
            number(frame, "InversionTimes", number(frame, "InversionTime", 0)),
            number(frame, "DiffusionBValue", 0),
            frozenset(COMPONENTS.get(word, word) for word in (*kind, text(frame, "ComplexImageComponent")) if word),
        )

    def described(self, among: set[Self]) -> str:
        """By what differs within the series. Echoes are counted, since their times vary between patients."""
        echoes, inversions = sorted({x.echo for x in among}), sorted({x.inversion_ms for x in among})
        words = (
            f"echo {echoes.index(self.echo) + 1}" if len(echoes) > 1 else "",
            f"inversion {inversions.index(self.inversion_ms) + 1}" if len(inversions) > 1 else "",
            f"b={self.b_value:g}" if len({x.b_value for x in among}) > 1 else "",
            " ".join(sorted(self.kind - frozenset.intersection(*(x.kind for x in among)))).lower(),
        )
        return ", ".join(filter(None, words))


def moment_of(frame: Dataset) -> tuple[float, ...]:
    """Puts the images of one place and weighting in order. Directions of diffusion follow each other as times do."""
    directed = next(iter(frame.get("DiffusionGradientDirectionSequence") or ()), frame)
    direction = numbers(directed, "DiffusionGradientOrientation", 3) or ()
    return (*(number(frame, keyword, 0) for keyword in TIMES), *direction)

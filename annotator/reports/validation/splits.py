"""Which patients a report is about."""

from collections.abc import Collection, Sequence

from annotator.annotation.models import ReadingLayer
from annotator.scans.models import Split

ALL = "all"
SPLITS = [Split.TEST.value, Split.VALIDATION.value, Split.TRAIN.value, ALL]


def choose_split(
    parts: Sequence[ReadingLayer], preferred: Sequence[str], learned: Collection[int]
) -> tuple[str, list[ReadingLayer], set[int]]:
    """The first of the preferred splits that has anything to measure, its parts, and the patients left out.

    Those are the validation and test patients whom the model has `learned` from, since they would pass for unseen.
    """
    left_out: set[int] = set()
    for split in preferred:
        found = [part for part in parts if split in (part.scan.patient.split, ALL)]
        held_out = {part.scan.patient_id for part in found if part.scan.patient.split != Split.TRAIN}
        left_out |= held_out.intersection(learned)
        if kept := [part for part in found if part.scan.patient_id not in left_out]:
            return split, kept, left_out
    return preferred[0], [], left_out

"""What an import did, in full and in a sentence."""

from dataclasses import asdict, dataclass, field
from typing import Any

from annotator.wording import counted
from imaging.readers.found import Skipped


@dataclass
class Outcome:
    """One scan. `source` is empty if it was in the project already and only gained masks or case details."""

    id: int
    name: str
    source: str
    shape: tuple[int, ...]
    is_new: bool
    masks: list[str] = field(default_factory=list)
    details_changed: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class Report:
    """It names the user's files, so it is shown or sealed, and never logged. Only its `summary` names nothing."""

    scans: list[Outcome] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        parts = {
            "Imported {}.": counted(sum(scan.is_new for scan in self.scans), "scan"),
            "The project already had {}.": _some(sum(bool(s.source) and not s.is_new for s in self.scans), "scan"),
            "Added masks to {}.": _some(sum(bool(scan.masks) for scan in self.scans), "scan"),
            "Updated the details of {}.": _some(sum(scan.details_changed for scan in self.scans), "scan"),
            "Could not read {}.": _some(sum(skipped.failed for skipped in self.skipped), "file"),
            "Left out {}.": _some(sum(not skipped.failed for skipped in self.skipped), "file"),
        }
        return " ".join(sentence.format(amount) for sentence, amount in parts.items() if amount)

    def to_json(self) -> dict[str, Any]:
        return {"summary": self.summary} | asdict(self)


def _some(count: int, noun: str) -> str:
    return counted(count, noun) if count else ""

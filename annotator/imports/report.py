"""What an import did, in full and in a sentence."""

from dataclasses import asdict, dataclass, field
from typing import Any

from annotator.wording import counted
from imaging.readers.found import Skipped

REPAIRED = "Its stored copy was damaged, and is repaired."


@dataclass
class MaskFile:
    """`labels` each have a `segment` of the file and its `layer` and `label`. `replaces` says whose work, by layer."""

    path: str
    layers: list[str]
    labels: list[dict[str, str]]
    replaces: dict[str, str] = field(default_factory=dict)


@dataclass
class Outcome:
    """One scan. `source` is empty if it was in the project already and only gained masks or case details.

    In a dry run, a new scan has no `id` yet.
    """

    id: int | None
    name: str
    source: str
    shape: tuple[int, ...]
    is_new: bool
    masks: list[str] = field(default_factory=list)
    details_changed: bool = False
    notes: list[str] = field(default_factory=list)
    mask_files: list[MaskFile] = field(default_factory=list)


@dataclass
class Report:
    """It names the user's files, so it is shown or sealed, and never logged. Only its `summary` names nothing."""

    scans: list[Outcome] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    dry_run: bool = False

    @property
    def summary(self) -> str:
        new, masked = sum(scan.is_new for scan in self.scans), sum(bool(scan.masks) for scan in self.scans)
        updated = sum(scan.details_changed for scan in self.scans)
        repaired = sum(REPAIRED in scan.notes for scan in self.scans)
        parts = {
            "Would import {}." if self.dry_run else "Imported {}.": _some(new, "scan"),
            "The project already had {}.": _some(sum(bool(s.source) and not s.is_new for s in self.scans), "scan"),
            "Would add masks to {}." if self.dry_run else "Added masks to {}.": _some(masked, "scan"),
            "Repaired {}.": _some(repaired, "scan"),
            "Updated the details of {}.": _some(updated, "scan"),
            "Could not read {}.": _some(sum(skipped.failed for skipped in self.skipped), "file"),
            "Left out {}.": _some(sum(not skipped.failed for skipped in self.skipped), "file"),
        }
        sentences = [sentence.format(amount) for sentence, amount in parts.items() if amount]
        if self.dry_run:
            return " ".join([*sentences, "Nothing was stored."])
        return " ".join(sentences if new or masked or updated or repaired else ["Nothing changed.", *sentences])

    def to_json(self) -> dict[str, Any]:
        return {"summary": self.summary} | asdict(self)


def _some(count: int, noun: str) -> str:
    return counted(count, noun) if count else ""

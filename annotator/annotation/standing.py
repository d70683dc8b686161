"""Where each reading of a scan stands: finished, returned or approved, as a whole or in some layers."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from annotator.annotation.models import Decision, Reading, ReadingLayer
from annotator.projects.models import Project
from annotator.scans.models import Scan


def needs_decision(project: Project) -> bool:
    return project.needs_review or project.readers_per_scan > 1


@dataclass(frozen=True)
class Standing:
    """A reading on which work has begun, with the latest decision on it and its own layers."""

    reading: Reading
    decision: Decision | None
    parts: list[ReadingLayer]

    @classmethod
    def of(cls, project: Project, reading: Reading) -> "Standing":
        """It makes no query if the reading's `decisions` and `layers` are prefetched."""
        decisions, in_use = list(reading.decisions.all()), {layer.id for layer in project.layers}
        parts = [part for part in reading.layers.all() if part.own and part.layer_id in in_use]
        return cls(reading, decisions[-1] if decisions else None, parts)

    @property
    def finished(self) -> bool:
        return self.reading.status == Reading.Status.FINISHED

    @property
    def partly_finished(self) -> bool:
        """Its reader has finished some layers and begun no other."""
        return self.reading.finished_at is None and bool(self.parts) and all(part.finished for part in self.parts)

    @property
    def at_work(self) -> bool:
        return not (self.finished or self.partly_finished)

    @property
    def by_person(self) -> bool:
        return self.reading.source == Reading.Source.PERSON

    @property
    def returned(self) -> bool:
        """Until it is finished again; reopening it after that is its reader's own doing."""
        last, finished_at = self.decision, self.reading.finished_at
        if last is None or last.verdict != Decision.Verdict.RETURNED:
            return False
        return self.at_work and not (finished_at and finished_at > last.created_at)

    @property
    def finished_parts(self) -> list[ReadingLayer]:
        return [part for part in self.parts if part.finished or self.finished]

    def approved_at(self, part: ReadingLayer) -> datetime | None:
        """An approval is of what the reviewer saw, so a later change needs a new one."""
        last = self.decision
        if last is None or last.verdict != Decision.Verdict.APPROVED or last.revision < part.revision:
            return None
        return last.created_at if not last.layer_ids or part.layer_id in last.layer_ids else None

    @property
    def waiting_since(self) -> datetime | None:
        """When it was handed in, if it still lacks an approval."""
        if self.at_work or all(map(self.approved_at, self.parts)):
            return None
        return self.reading.finished_at or max(part.finished_at for part in self.parts if part.finished_at)


def opinions_among(standings: Iterable[Standing]) -> list[Standing]:
    """People's finished readings. A corrected copy and its original are one opinion."""
    finished = [each for each in standings if each.by_person and each.finished]
    return list({each.reading.copied_from_id or each.reading.pk: each for each in reversed(finished)}.values())


def standings_by_scan(scans: QuerySet[Scan]) -> dict[int, list[Standing]]:
    readings = Reading.objects.filter(scan__in=scans).exclude(edited_at=None)
    own = ReadingLayer.objects.filter(scan__in=scans, own=True, layer__retired=False)
    parts = defaultdict(list)
    for part in own.defer("reviewed_slices"):
        parts[part.reading_id].append(part)
    # Only what was once finished can have been reviewed, which spares most saves a query.
    reviewed = any(part.finished_at for each in parts.values() for part in each)
    latest = {each.reading_id: each for each in Decision.objects.filter(reading__in=readings)} if reviewed else {}
    standings = defaultdict(list)
    for reading in readings.defer("seen", "to_revisit").order_by("pk"):
        standings[reading.scan_id].append(Standing(reading, latest.get(reading.pk), parts[reading.pk]))
    return standings

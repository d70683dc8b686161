"""Which reading holds the ground truth of each layer of a scan, and how far the scan has got."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from annotator.annotation.models import Decision, Reading, ReadingLayer
from annotator.jobs.kinds import MEASURE_AGREEMENT
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.layers import main_layers


@dataclass(frozen=True)
class Standing:
    """A reading on which work has begun, with the latest decision on it and the layers that it has confirmed."""

    reading: Reading
    decision: Decision | None
    parts: list[ReadingLayer] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return self.reading.status == Reading.Status.FINISHED

    @property
    def by_person(self) -> bool:
        return self.reading.source == Reading.Source.PERSON

    @property
    def returned(self) -> bool:
        return self.decision is not None and self.decision.verdict == Decision.Verdict.RETURNED and not self.finished

    def approved_at(self, revision: int) -> datetime | None:
        """An approval is of what the reviewer saw, so a later change needs a new one."""
        last = self.decision
        stands = last and last.verdict == Decision.Verdict.APPROVED and last.revision >= revision
        return last.created_at if last and stands else None


def lock_row(scan: Scan) -> None:
    Scan.objects.select_for_update(no_key=True).values_list("pk").get(pk=scan.pk)


def lock_scan(scan: Scan) -> None:
    """Hold off everyone else who would change the scan's readings or proposals, until the transaction ends.

    That includes a change of labels, so the project's are current from here on.
    """
    lock_row(scan)
    if not Project.objects.filter(pk=scan.project_id, layers_revision=scan.project.layers_revision).exists():
        scan.project.refresh_from_db()


def standings_by_scan(scans: QuerySet[Scan]) -> dict[int, list[Standing]]:
    readings = Reading.objects.filter(scan__in=scans).exclude(edited_at=None)
    begun = list(readings.defer("seen", "to_revisit").order_by("pk"))
    # Only a reading that was once finished can have been reviewed, which spares most saves a query.
    reviewed = any(reading.finished_at for reading in begun)
    latest = {each.reading_id: each for each in Decision.objects.filter(reading__in=readings)} if reviewed else {}
    parts = defaultdict(list)
    for part in ReadingLayer.objects.filter(scan__in=scans, own=True).defer("reviewed_slices"):
        parts[part.reading_id].append(part)
    standings = defaultdict(list)
    for reading in begun:
        standings[reading.scan_id].append(Standing(reading, latest.get(reading.pk), parts[reading.pk]))
    return standings


def needs_decision(project: Project) -> bool:
    return project.needs_review or project.readers_per_scan > 1


def choose_truths(project: Project, standings: list[Standing]) -> dict[int, ReadingLayer]:
    """The one rule, by layer id: the one approved or finished last or, while there is none, the one furthest on.

    A returned reading never counts. Where scans are reviewed or read blind, a person's counts only once approved.
    """
    ranked = []
    for standing in standings:
        for part in standing.parts:
            approved_at = standing.approved_at(part.revision)
            allowed = approved_at or not (standing.by_person and needs_decision(project))
            if part.any_confirmed and allowed and not standing.returned:
                final_at = max(filter(None, (approved_at, part.finished_at)), default=None)
                ranked.append((final_at.timestamp() if final_at else 0, part.confirmed_slices, part.pk, part))
    return {part.layer_id: part for *_, part in sorted(ranked)}


def status_of(project: Project, standings: list[Standing], chosen: dict[int, ReadingLayer]) -> Scan.Status:
    """The one meaning of finished: every main layer has a truth that is finished, and reviewed for all its labels."""
    if all(layer.id in chosen and chosen[layer.id].is_finished for layer in main_layers(project.layers)):
        reached = Scan.Status.FINISHED
    elif any(standing.reading.source != Reading.Source.IMPORTED for standing in standings):
        reached = Scan.Status.IN_PROGRESS
    else:
        reached = Scan.Status.NEW
    people = [standing for standing in standings if standing.by_person]
    if not (needs_decision(project) and people):
        return reached
    finished = [person for person in people if person.finished]
    main = [chosen[layer.id] for layer in main_layers(project.layers) if layer.id in chosen]
    approvals = [
        at for each in standings for part in main if part in each.parts and (at := each.approved_at(part.revision))
    ]
    if approvals:
        handed_in = (person.approved_at(person.reading.head) or person.reading.finished_at for person in finished)
        return Scan.Status.IN_REVIEW if any(at and at > max(approvals) for at in handed_in) else reached
    # A corrected copy of a reading is not another reader's opinion.
    opinions = {person.reading.copied_from_id or person.reading.pk for person in finished}
    return Scan.Status.IN_REVIEW if len(opinions) >= project.readers_per_scan else Scan.Status.IN_PROGRESS


@transaction.atomic
def settle_scans(project: Project, scans: QuerySet[Scan]) -> dict[int, Scan.Status]:
    """Choose each scan's truths and status, and return the statuses. The number of queries does not grow with them."""
    locked = list(scans.select_for_update(no_key=True).order_by("pk").values_list("pk", "status", "exclusion_reason"))
    standings = standings_by_scan(scans)
    statuses, moved, flipped = {}, defaultdict(list), defaultdict(list)
    for pk, before, excluded in locked:
        chosen = {} if excluded else choose_truths(project, standings[pk])
        statuses[pk] = Scan.Status.EXCLUDED if excluded else status_of(project, standings[pk], chosen)
        if statuses[pk] != before:
            moved[statuses[pk]].append(pk)
        for part in (part for standing in standings[pk] for part in standing.parts):
            if part.is_truth != (part is chosen.get(part.layer_id)):
                flipped[not part.is_truth].append(part.pk)
    for status, scan_ids in moved.items():
        Scan.objects.filter(pk__in=scan_ids).update(status=status)
    for is_truth in (False, True):  # In this order, since a layer may never have two.
        ReadingLayer.objects.filter(pk__in=flipped[is_truth]).update(is_truth=is_truth)
    if Scan.Status.IN_REVIEW in moved and project.readers_per_scan > 1:
        transaction.on_commit(partial(enqueue_once, MEASURE_AGREEMENT, project))
    return statuses


def settle(scan: Scan) -> None:
    """Call it whenever one of the scan's readings changes standing."""
    scan.status = settle_scans(scan.project, Scan.objects.filter(pk=scan.pk))[scan.pk]

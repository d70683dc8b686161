"""Which of a scan's readings is the ground truth, and how far the scan has got."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from annotator.annotation.models import Reading, SliceVersion
from annotator.jobs.kinds import MEASURE_AGREEMENT
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.review.models import Decision
from annotator.scans.models import Scan
from imaging.layers import LUNGS


@dataclass(frozen=True)
class Standing:
    """A reading on which work has begun, with the latest decision on it."""

    reading: Reading
    decision: Decision | None
    confirms_findings: bool = False

    @property
    def finished(self) -> bool:
        return self.reading.status == Reading.Status.FINISHED

    @property
    def by_person(self) -> bool:
        return self.reading.source == Reading.Source.PERSON

    @property
    def approved(self) -> bool:
        """An approval is of one revision, so any later change needs a new one."""
        last = self.decision
        return last is not None and last.verdict == Decision.Verdict.APPROVED and last.revision == self.reading.head

    @property
    def returned(self) -> bool:
        return self.decision is not None and self.decision.verdict == Decision.Verdict.RETURNED and not self.finished

    @property
    def final_at(self) -> datetime | None:
        return self.decision.created_at if self.decision and self.approved else self.reading.finished_at


def lock_scan(scan: Scan) -> None:
    """Hold off everyone else who would change the scan's readings or proposals, until the transaction ends."""
    Scan.objects.select_for_update(no_key=True).only("pk").get(pk=scan.pk)


def standings_by_scan(scans: QuerySet[Scan]) -> dict[int, list[Standing]]:
    readings = Reading.objects.filter(scan__in=scans).exclude(edited_at=None)
    confirmed = SliceVersion.objects.filter(reading=OuterRef("pk"), current=True, any_confirmed=True)
    findings = confirmed.exclude(layer=LUNGS)
    begun = list(readings.annotate(confirms_findings=Exists(findings)).defer("seen", "to_revisit").order_by("pk"))
    # Only a reading that was once finished can have been reviewed, which spares most saves a query.
    reviewed = any(reading.finished_at for reading in begun)
    latest = {each.reading_id: each for each in Decision.objects.filter(reading__in=readings)} if reviewed else {}
    standings = defaultdict(list)
    for reading in begun:
        standings[reading.scan_id].append(Standing(reading, latest.get(reading.pk), reading.confirms_findings))
    return standings


def needs_decision(project: Project) -> bool:
    return project.needs_review or project.readers_per_scan > 1


def is_only_imported_lungs(project: Project, standing: Standing) -> bool:
    """Lung masks from another tool are truth for their layer, but leave the findings still to be read."""
    imported = standing.reading.source == Reading.Source.IMPORTED
    return imported and len(project.layers) > 1 and not standing.confirms_findings


def choose_truth(project: Project, standings: list[Standing]) -> Standing | None:
    """The one rule: the reading approved or finished last or, while there is none, the one that has got furthest.

    A returned reading never counts. Where scans are reviewed or read blind, a person's counts only once approved.
    Imported lungs alone give way to a reading that confirms anything else, or they would hide it from training.
    """
    counted = [
        standing
        for standing in standings
        if not standing.returned and (standing.approved or not (standing.by_person and needs_decision(project)))
    ]
    if any(standing.confirms_findings for standing in counted):
        counted = [standing for standing in counted if not is_only_imported_lungs(project, standing)]
    if final := [(standing.final_at, standing) for standing in counted if standing.final_at]:
        return max(final, key=lambda dated: dated[0])[1]
    return max(counted, key=lambda standing: standing.reading.confirmed_slices, default=None)


def status_of(project: Project, standings: list[Standing], truth: Standing | None) -> Scan.Status:
    if not standings:
        return Scan.Status.NEW
    people = [standing for standing in standings if standing.by_person]
    if truth and is_only_imported_lungs(project, truth) and not any(person.finished for person in people):
        return Scan.Status.IN_PROGRESS if people else Scan.Status.NEW
    if not (needs_decision(project) and people):
        return Scan.Status.FINISHED if truth and truth.finished else Scan.Status.IN_PROGRESS
    finished = [person for person in people if person.finished]
    if truth and truth.approved and truth.final_at:
        if any(person.final_at and person.final_at > truth.final_at for person in finished):
            return Scan.Status.IN_REVIEW
        return Scan.Status.FINISHED if truth.finished else Scan.Status.IN_PROGRESS
    # A corrected copy of a reading is not another reader's opinion.
    opinions = {person.reading.copied_from_id or person.reading.pk for person in finished}
    return Scan.Status.IN_REVIEW if len(opinions) >= project.readers_per_scan else Scan.Status.IN_PROGRESS


@transaction.atomic
def settle_scans(project: Project, scans: QuerySet[Scan]) -> dict[int, Scan.Status]:
    """Choose each scan's truth and status, and return the statuses. The number of queries does not grow with them."""
    locked = list(scans.select_for_update(no_key=True).order_by("pk").values_list("pk", "status", "exclusion_reason"))
    standings = standings_by_scan(scans)
    statuses, moved, flipped = {}, defaultdict(list), defaultdict(list)
    for pk, before, excluded in locked:
        truth = None if excluded else choose_truth(project, standings[pk])
        statuses[pk] = Scan.Status.EXCLUDED if excluded else status_of(project, standings[pk], truth)
        if statuses[pk] != before:
            moved[statuses[pk]].append(pk)
        for standing in standings[pk]:
            if standing.reading.is_truth != (standing is truth):
                flipped[standing is truth].append(standing.reading.pk)
    for status, scan_ids in moved.items():
        Scan.objects.filter(pk__in=scan_ids).update(status=status)
    for is_truth in (False, True):  # In this order, since a scan may never have two.
        Reading.objects.filter(pk__in=flipped[is_truth]).update(is_truth=is_truth)
    if Scan.Status.IN_REVIEW in moved and project.readers_per_scan > 1:
        transaction.on_commit(partial(enqueue_once, MEASURE_AGREEMENT, project))
    return statuses


def settle(scan: Scan) -> None:
    """Call it whenever one of the scan's readings changes standing."""
    scan.status = settle_scans(scan.project, Scan.objects.filter(pk=scan.pk))[scan.pk]


def truth_readings(project: Project) -> QuerySet[Reading]:
    """One reading for each scan that has any. Only their confirmed parts count; see `marks.read_truth`."""
    readings = Reading.objects.filter(scan__project=project, is_truth=True)
    return readings.select_related("scan__patient", "scan__project").order_by("scan_id")

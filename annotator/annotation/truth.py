"""Which of a scan's readings is the ground truth, and how far the scan has got."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from annotator.annotation.models import Reading
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.review.kinds import MEASURE_AGREEMENT
from annotator.review.models import Decision
from annotator.scans.models import Scan
from imaging.layers import LUNGS


@dataclass(frozen=True)
class Standing:
    """A reading on which work has begun, with the latest decision on it."""

    reading: Reading
    decision: Decision | None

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


def standings_of(scan: Scan) -> list[Standing]:
    begun = list(scan.readings.exclude(edited_at=None).defer("seen").order_by("pk"))
    # Only a reading that was once finished can have been reviewed, which spares most saves a query.
    decisions = Decision.objects.filter(reading__in=[reading.pk for reading in begun if reading.finished_at])
    latest = {decision.reading_id: decision for decision in decisions}
    return [Standing(reading, latest.get(reading.pk)) for reading in begun]


def needs_decision(project: Project) -> bool:
    return project.needs_review or project.readers_per_scan > 1


def choose_truth(project: Project, standings: list[Standing]) -> Standing | None:
    """The one rule: the reading approved or finished last or, while there is none, the one that has got furthest.

    A returned reading never counts. Where scans are reviewed or read blind, a person's counts only once approved.
    """
    counted = [
        standing
        for standing in standings
        if not standing.returned and (standing.approved or not (standing.by_person and needs_decision(project)))
    ]
    if final := [(standing.final_at, standing) for standing in counted if standing.final_at]:
        return max(final, key=lambda dated: dated[0])[1]
    return max(counted, key=lambda standing: standing.reading.confirmed_slices, default=None)


def is_only_imported_lungs(project: Project, reading: Reading) -> bool:
    """Lung masks from another tool are truth for their layer, but leave the findings still to be read."""
    if reading.source != Reading.Source.IMPORTED or len(project.layers) == 1:
        return False
    return not reading.slices.filter(current=True).exclude(layer=LUNGS).exists()


def status_of(project: Project, standings: list[Standing], truth: Standing | None) -> Scan.Status:
    if not standings:
        return Scan.Status.NEW
    people = [standing for standing in standings if standing.by_person]
    if truth and not any(person.finished for person in people) and is_only_imported_lungs(project, truth.reading):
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
def settle(scan: Scan) -> None:
    """Choose the truth and the scan's status. Call it whenever one of its readings changes standing."""
    lock_scan(scan)
    stored = Scan.objects.filter(pk=scan.pk)
    before, scan.exclusion_reason = stored.values_list("status", "exclusion_reason").get()
    standings = standings_of(scan)
    truth = None if scan.exclusion_reason else choose_truth(scan.project, standings)
    scan.status = Scan.Status.EXCLUDED if scan.exclusion_reason else status_of(scan.project, standings, truth)
    if scan.status != before:
        stored.update(status=scan.status)
        if scan.status == Scan.Status.IN_REVIEW and scan.project.readers_per_scan > 1:
            transaction.on_commit(partial(enqueue_once, MEASURE_AGREEMENT, scan.project))
    if any(standing.reading.is_truth != (standing is truth) for standing in standings):
        scan.readings.filter(is_truth=True).update(is_truth=False)
        scan.readings.filter(pk=truth.reading.pk if truth else 0).update(is_truth=True)


def truth_readings(project: Project) -> QuerySet[Reading]:
    """One reading for each scan that has any. Only their confirmed parts count; see `marks.read_truth`."""
    readings = Reading.objects.filter(scan__project=project, is_truth=True)
    return readings.select_related("scan__patient", "scan__project").order_by("scan_id")

"""Which reading holds the ground truth of each layer of a scan."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from annotator.annotation.holding import ScanState, settle_holds
from annotator.annotation.models import Reading, ReadingLayer
from annotator.annotation.standing import Standing, needs_decision, standings_by_scan
from annotator.jobs.kinds import MEASURE_AGREEMENT
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.scans.models import Scan


def lock_row(scan: Scan) -> None:
    Scan.objects.select_for_update(no_key=True).values_list("pk").get(pk=scan.pk)


def lock_scan(scan: Scan) -> None:
    """Hold off everyone else who would change the scan's readings or proposals, until the transaction ends.

    That includes a change of labels, so the project's are current from here on.
    """
    lock_row(scan)
    if not Project.objects.filter(pk=scan.project_id, layers_revision=scan.project.layers_revision).exists():
        scan.project.refresh_from_db()


def choose_truths(project: Project, standings: list[Standing]) -> dict[int, ReadingLayer]:
    """The one rule, by layer id: the one approved or finished last or, while there is none, the one furthest on.

    A returned reading never counts. A person's counts only once approved where scans are reviewed or read blind, and
    wherever it would replace an approved one.
    """
    ranked = []
    for standing in standings:
        for part in standing.parts:
            approved_at = standing.approved_at(part)
            if part.any_confirmed and not standing.returned:
                final_at = max(filter(None, (approved_at, part.finished_at)), default=None)
                rank = (final_at.timestamp() if final_at else 0, part.confirmed_slices, part.pk)
                ranked.append((rank, part, bool(approved_at), standing.by_person))
    chosen, guarded = {}, {}
    for _, part, approved, by_person in sorted(ranked):
        if approved or not by_person:
            chosen[part.layer_id], guarded[part.layer_id] = part, approved
        elif not (needs_decision(project) or guarded.get(part.layer_id)):
            chosen[part.layer_id] = part
    return chosen


@transaction.atomic
def settle_scans(project: Project, scans: QuerySet[Scan], acting: Collection[int] = ()) -> dict[int, Scan.Status]:
    """Choose each scan's truths, status and holders, and return the statuses. The queries do not grow with the scans.

    `acting` are the ids of the readings that have just been saved, finished, reopened or returned.
    """
    locked = list(scans.select_for_update(no_key=True).order_by("pk").values_list("pk", "status", "exclusion_reason"))
    standings = standings_by_scan(scans)
    states, moved, flipped = {}, defaultdict(list), defaultdict(list)
    for pk, before, excluded in locked:
        chosen = {} if excluded else choose_truths(project, standings[pk])
        states[pk] = ScanState(project, standings[pk], chosen, bool(excluded))
        if states[pk].status != before:
            moved[states[pk].status].append(pk)
        for part in (part for standing in standings[pk] for part in standing.parts):
            if part.is_truth != (part is chosen.get(part.layer_id)):
                flipped[not part.is_truth].append(part.pk)
    settle_holds(project, scans, states, acting)
    for status, scan_ids in moved.items():
        Scan.objects.filter(pk__in=scan_ids).update(status=status)
    for is_truth in (False, True):  # In this order, since a layer may never have two.
        ReadingLayer.objects.filter(pk__in=flipped[is_truth]).update(is_truth=is_truth)
    if Scan.Status.IN_REVIEW in moved and project.readers_per_scan > 1:
        transaction.on_commit(partial(enqueue_once, MEASURE_AGREEMENT, project))
    return {pk: state.status for pk, state in states.items()}


def settle(scan: Scan, acting: Reading | None = None) -> None:
    """Call it whenever one of the scan's readings changes standing."""
    scan.status = settle_scans(scan.project, Scan.objects.filter(pk=scan.pk), [acting.pk] if acting else [])[scan.pk]

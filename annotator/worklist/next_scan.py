"""Handing out scans, so that no scan gets more readers than the project asks for."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Exists, Func, IntegerField, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from annotator.accounts.models import User
from annotator.annotation.models import Proposal, Reading, ReadingLayer
from annotator.annotation.readings import handed_on
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Scan, Split
from annotator.worklist.listing import MOST_INSTRUCTIVE
from annotator.worklist.models import Assignment

RESERVATION = timedelta(hours=2)
EARLY_HELD_OUT_SCANS = 20


def count_of(rows: QuerySet) -> Subquery:
    return Subquery(rows.values(count=Func("pk", function="COUNT")), output_field=IntegerField())


def scans_open_to(project: Project, reader: User) -> QuerySet[Scan]:
    """The unfinished scans that the reader has begun, holds, or could take."""
    readings = Reading.objects.filter(scan=OuterRef("pk"))
    keeping = Reading.objects.exclude(edited_at=None).exclude(Exists(handed_on(project).filter(pk=OuterRef("pk"))))
    held = Assignment.objects.in_force().filter(scan=OuterRef("pk"))
    team = User.objects.filter(Q(memberships__project=project) | Q(is_superuser=True), is_active=True)
    # What someone left unfinished when they left the team must not keep the scan from everyone else.
    places_begun = keeping.filter(
        Q(reader__in=team) | Q(status=Reading.Status.FINISHED), scan=OuterRef("pk"), source=Reading.Source.PERSON
    )
    places_held = held.exclude(Exists(keeping.filter(scan=OuterRef("scan"), reader=OuterRef("reader"))))
    scans = project.scans.filter(status__in=[Scan.Status.NEW, Scan.Status.IN_PROGRESS]).alias(
        begun=Exists(readings.filter(reader=reader).exclude(edited_at=None)),
        kept=Exists(keeping.filter(scan=OuterRef("pk"), reader=reader)),
        opened=Exists(readings.filter(reader=reader)),
        held=Exists(held.filter(reader=reader)),
        assigned=Exists(held.filter(reader=reader, expires_at=None)),
        proposed=Exists(Proposal.objects.filter(scan=OuterRef("pk"), current=True)),
        taken=count_of(places_begun) + count_of(places_held),
    )
    return scans.filter(
        Q(kept=True) | Q(held=True) | Q(taken__lt=project.readers_per_scan),
        ~Exists(readings.filter(reader=reader, status=Reading.Status.FINISHED)),
    )


def split_due(taken: Counter[str]) -> Split:
    """The split to read from next, given how many scans of each have been taken.

    A training scan comes first, so that learning starts at once. Two held-out scans then follow each training scan,
    until there are enough to measure models by; after that, one follows every third.
    """
    train, validation, test = (taken[split] for split in Split)
    if validation + test >= min(2 * train, max(EARLY_HELD_OUT_SCANS, train // 3)):
        return Split.TRAIN
    return Split.VALIDATION if 2 * validation <= 3 * test + 2 else Split.TEST


def splits_in_order(project: Project) -> list[Split]:
    held = Assignment.objects.in_force().exclude(expires_at=None).values("scan")
    taken = project.scans.filter(~Q(status=Scan.Status.NEW) | Q(pk__in=held)).exclude(status=Scan.Status.EXCLUDED)
    due = split_due(Counter(dict(taken.values_list("patient__split").annotate(Count("pk")))))
    return [due, *([] if due == Split.TRAIN else [Split.VALIDATION, Split.TEST]), *Split]


def choose(project: Project, scans: QuerySet) -> int | None:
    """Work begun comes first, then a lead's assignments, then what the project needs. Skipped scans come last."""
    ids = scans.values_list("pk", flat=True)
    if own := ids.filter(Q(begun=True) | Q(assigned=True)).order_by("-begun", "opened", MOST_INSTRUCTIVE, "pk").first():
        return own
    ids = ids.order_by("-taken", MOST_INSTRUCTIVE, "-proposed", "pk")
    for split in dict.fromkeys(splits_in_order(project)):
        if fresh := ids.filter(opened=False, patient__split=split).first():
            return fresh
    return ids.first()


def reserve(scan_id: int, reader: User, **fields: int | None) -> None:
    hold = Assignment.objects.filter(scan_id=scan_id, reader=reader)
    if not hold.filter(expires_at=None).exists():
        defaults = {"expires_at": timezone.now() + RESERVATION, **fields}
        Assignment.objects.update_or_create(scan_id=scan_id, reader=reader, defaults=defaults)


@transaction.atomic
def next_scan(project: Project, reader: User, *, after: int | None = None, layers: Sequence[str] = ()) -> int | None:
    """Reserve the scan that the reader should open next. Asking again gives the same one.

    `after` is the scan they have open. It is reserved too, and whatever else they had reserved is let go. A reader who
    keeps to some `layers` is given no scan in which those are finished.
    """
    project = lock_project(project)
    scans = scans_open_to(project, reader)
    if layers:
        finished = ReadingLayer.objects.filter(
            Q(is_truth=True) | Q(reading__reader=reader), finished=True, unreviewed=[]
        )
        scans = scans.exclude(
            *(Exists(finished.filter(scan=OuterRef("pk"), layer=project.layer(name).id)) for name in layers)
        )
    reservations = Assignment.objects.filter(scan__project=project, reader=reader).exclude(expires_at=None)
    if after and scans.filter(pk=after).exists():
        reserve(after, reader)
    scans = scans.exclude(pk=after or 0)
    reservations = reservations.exclude(scan_id=after or 0)
    earlier = scans.filter(pk__in=reservations.filter(follows=after).values("scan")).values_list("pk", flat=True)
    # A lead's assignment, or a reading that a reviewer has returned, goes ahead of a mere reservation.
    chosen = None if scans.filter(Q(begun=True) | Q(assigned=True)).exists() else earlier.first()
    reservations.delete()
    if chosen := chosen or choose(project, scans):
        reserve(chosen, reader, follows=after)
    return chosen

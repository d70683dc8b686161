"""Which of the scans that are open to a reader they should read next."""

from collections import Counter
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from annotator.accounts.models import User
from annotator.annotation.holding import UNFINISHED, holders, release, reservations_of, reserve, scans_open_to
from annotator.annotation.models import Hold, Proposal, Reading, ReadingLayer
from annotator.projects.access import role_in
from annotator.projects.models import Project, Role
from annotator.projects.services import lock_project
from annotator.scans.models import Scan, Split
from annotator.wording import counted
from annotator.worklist.listing import MOST_INSTRUCTIVE

EARLY_HELD_OUT_SCANS = 20


def scans_for(project: Project, reader: User, layers: Sequence[str]) -> QuerySet:
    """The scans open to the reader in which some of `layers` are left, with what orders them."""
    readings = Reading.objects.filter(scan=OuterRef("pk"), reader=reader)
    scans = scans_open_to(project, reader).alias(
        begun=Exists(readings.filter(status=Reading.Status.OPEN).exclude(edited_at=None)),
        opened=Exists(readings),
        assigned=Exists(Hold.objects.filter(scan=OuterRef("pk"), reader=reader, state=Hold.State.ASSIGNED)),
        returned=Exists(Hold.objects.filter(scan=OuterRef("pk"), reader=reader, state=Hold.State.RETURNED)),
        proposed=Exists(Proposal.objects.filter(scan=OuterRef("pk"), current=True)),
    )
    if not layers:
        return scans
    finished = ReadingLayer.objects.filter(Q(is_truth=True) | Q(reading__reader=reader), finished=True, unreviewed=[])
    done = (Exists(finished.filter(scan=OuterRef("pk"), layer=project.layer(name).id)) for name in layers)
    return scans.exclude(*done, returned=False)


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
    held = holders(project).filter(state=Hold.State.RESERVED).values("scan")
    taken = project.scans.filter(~Q(status=Scan.Status.NEW) | Q(pk__in=held)).exclude(status=Scan.Status.EXCLUDED)
    due = split_due(Counter(dict(taken.values_list("patient__split").annotate(Count("pk")))))
    return [due, *([] if due == Split.TRAIN else [Split.VALIDATION, Split.TEST]), *Split]


def choose(project: Project, scans: QuerySet) -> int | None:
    """Work begun comes first, then a lead's assignments, then what the project needs. Skipped scans come last."""
    ids = scans.values_list("pk", flat=True)
    own = ids.filter(Q(begun=True) | Q(assigned=True)).order_by("-returned", "-begun", "opened", MOST_INSTRUCTIVE, "pk")
    if first := own.first():
        return first
    ids = ids.order_by("-taken", MOST_INSTRUCTIVE, "-proposed", "pk")
    for split in dict.fromkeys(splits_in_order(project)):
        if fresh := ids.filter(opened=False, patient__split=split).first():
            return fresh
    return ids.first()


@transaction.atomic
def next_scan(
    project: Project, reader: User, *, after: int | None = None, layers: Sequence[str] = (), ahead: bool = False
) -> int | None:
    """Reserve the scan that the reader should open next. Asking again gives the same one.

    `after` is the scan they have open; whatever else they had reserved is let go. A reader who keeps to some `layers`
    is given no scan in which those are finished. Reviewers and leads open scans just to look at them, so they get no
    scan by opening it, and none `ahead` of one that they do not hold.
    """
    project = lock_project(project)
    scans, own = scans_for(project, reader, layers), holders(project).filter(scan__project=project, reader=reader)
    reading = bool(after) and (own.filter(scan=after).exists() or role_in(project, reader) == Role.READER)
    if ahead and not reading:
        return None
    if after and reading and scans.filter(pk=after).exists():
        reserve(project, after, reader)
    scans = scans.exclude(pk=after or 0)
    reservations = reservations_of(project, reader).exclude(scan=after or 0)
    earlier = scans.filter(pk__in=reservations.filter(follows=after).values("scan")).values_list("pk", flat=True)
    # A lead's assignment, or a reading that a reviewer has returned, goes ahead of a mere reservation.
    chosen = None if scans.filter(Q(begun=True) | Q(assigned=True)).exists() else earlier.first()
    release(reservations)
    chosen = chosen or choose(project, scans)
    # Someone's first save may have taken the place since it was found.
    while chosen and not reserve(project, chosen, reader, follows=after):
        chosen = choose(project, scans)
    return chosen


def why_none(project: Project, reader: User) -> str:
    """What the unfinished scans wait for, when none is left for the reader."""
    unfinished = project.scans.filter(status__in=UNFINISHED)
    free = unfinished.exclude(pk__in=holders(project).values("scan"))
    if project.readers_per_scan > 1:
        unheld = "a further reader, whom a lead can invite; a reviewer can also decide on the readings there are"
    else:
        unheld = "a lead's decision on a label or layer that was added"
    counts = {
        "another reader to finish": unfinished.count() - free.count(),
        "a reviewer": project.scans.filter(status=Scan.Status.IN_REVIEW).count(),
        unheld: free.exclude(pk__in=scans_open_to(project, reader).values("pk")).count(),
    }
    waiting = [
        f"{counted(count, 'scan')} {'waits' if count == 1 else 'wait'} for {what}."
        for what, count in counts.items()
        if count
    ]
    return " ".join(["Nothing is waiting for you.", *waiting])

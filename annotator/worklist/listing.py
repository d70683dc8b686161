"""Finding scans, and what the worklist says about each."""

from typing import Any

from django.db.models import Count, F, Prefetch, Q, QuerySet

from annotator.accounts.models import User
from annotator.annotation.assistance import ai_layers_of
from annotator.annotation.confirmation import confirmed_count
from annotator.annotation.holding import holders, in_force
from annotator.annotation.models import Hold, Proposal, Reading
from annotator.annotation.standing import Standing
from annotator.projects.access import role_in
from annotator.projects.models import Project, Role
from annotator.scans.models import Patient, Scan
from annotator.searching import matching

SEARCHED = ["name", "patient__name", "site", "description"]
MOST_INSTRUCTIVE = F("priority").desc(nulls_last=True)


def is_blinded(project: Project, user: User) -> bool:
    """Whether the user may learn nothing of other readers."""
    return project.readers_per_scan > 1 and role_in(project, user) == Role.READER


def matching_scans(
    project: Project, user: User, *, search: str = "", status: str = "", split: str = "", reader: int | None = None
) -> QuerySet[Scan]:
    """The reference diagnosis is what readers' calls are judged by, so only a lead finds scans by it."""
    searched = [*SEARCHED, "diagnosis"] if search and role_in(project, user) == Role.LEAD else SEARCHED
    scans = project.scans.filter(matching(search, searched)).order_by("pk")
    if status:
        scans = scans.filter(status=status)
    if status == Scan.Status.NEW:
        scans = scans.order_by(MOST_INSTRUCTIVE, "pk")
    if split:
        scans = scans.filter(patient__split=split)
    if reader is None:
        return scans
    kept = holders(project).exclude(state=Hold.State.RESERVED)
    finished = Reading.objects.filter(source=Reading.Source.PERSON).filter(
        Q(status=Reading.Status.FINISHED) | Q(layers__own=True, layers__finished=True)
    )
    if is_blinded(project, user):
        kept, finished = kept.filter(reader=user), finished.filter(reader=user)
    if reader:
        kept, finished = kept.filter(reader=reader), finished.filter(reader=reader)
    theirs = Q(pk__in=kept.values("scan")) | Q(pk__in=finished.values("scan"))
    return scans.filter(theirs if reader else ~theirs)


def patients_of(project: Project, scan_ids: list[int]) -> QuerySet[Patient]:
    return project.patients.filter(pk__in=Scan.objects.filter(pk__in=scan_ids).values("patient"))


def with_details(project: Project, scans: QuerySet[Scan], only: User | None = None) -> QuerySet[Scan]:
    """With everyone's readings and holds, or `only` one reader's."""
    whose = Q(reader=only) if only else Q()
    begun = Reading.objects.filter(whose).exclude(edited_at=None).select_related("reader").defer("seen").order_by("pk")
    return scans.defer("geometry").prefetch_related(
        "patient",
        Prefetch("readings", begun),
        "readings__decisions",
        "readings__layers",
        Prefetch("holds", holders(project).filter(whose).select_related("reader").order_by("pk")),
        Prefetch("proposals", Proposal.objects.filter(current=True)),
    )


def proposal_state(scan: Scan) -> str:
    layers = [layer.id for layer in ai_layers_of(scan)]
    if not layers:
        return "withheld"
    made = (proposal.layer_id for proposal in scan.proposals.all() if proposal.source != Proposal.Source.NONE)
    return "ready" if any(layer in layers for layer in made) else "waiting"


def state_of(standing: Standing) -> str:
    """Of a reading whose reader does not hold the scan."""
    if standing.at_work:
        return "draft"
    return "finished" if standing.finished else "partly_finished"


def people_of(scan: Scan) -> list[dict[str, Any]]:
    standings = {each.reader: Standing.of(scan.project, each) for each in scan.readings.all() if each.reader}
    states = {reader: state_of(standing) for reader, standing in standings.items()}
    for hold in scan.holds.all():
        if hold.state != Hold.State.READING:
            states[hold.reader] = hold.state
        elif states.get(hold.reader) != "partly_finished":
            states[hold.reader] = "open"
    seconds = {reader: standing.reading.work_seconds or None for reader, standing in standings.items()}
    return [
        {"id": reader.pk, "name": reader.username, "state": state, "seconds": seconds.get(reader)}
        for reader, state in states.items()
    ]


def others_holding(scan: Scan, user: User) -> list[dict[str, Any]]:
    """Who has the scan, if that leaves no place for `user`. A blinded reader is not told who."""
    project = scan.project
    taken = set(in_force(project).filter(scan=scan).values_list("reader", flat=True))
    if user.pk in taken or len(taken) < project.readers_per_scan:
        return []
    if is_blinded(project, user):
        return [{"id": 0, "name": "other readers", "state": "open", "seconds": None}]
    people = people_of(with_details(project, project.scans.filter(pk=scan.pk)).get())
    return [person for person in people if person["id"] in taken]


def row_of(scan: Scan, user: User) -> dict[str, Any]:
    """A scan from `with_details`, as `user` sees it: their own progress if they have begun, or else the furthest."""
    readings = list(scan.readings.all())
    shown = [reading for reading in readings if reading.reader_id == user.pk] or readings
    return {
        "scan": scan,
        "confirmed_slices": max((confirmed_count(scan, reading) for reading in shown), default=0),
        "asked_slices": len(scan.asked_slices),
        "proposal": proposal_state(scan),
        "reason": scan.priority_reason if scan.status == Scan.Status.NEW else "",
        "readers": people_of(scan),
    }


def status_counts(project: Project) -> dict[str, int]:
    return dict.fromkeys(Scan.Status.values, 0) | dict(project.scans.values_list("status").annotate(Count("pk")))

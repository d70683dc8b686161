"""Finding scans, and what the worklist says about each."""

from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Prefetch, QuerySet

from annotator.accounts.models import User
from annotator.annotation.assistance import ai_layers_of
from annotator.annotation.choosing_truth import Standing
from annotator.annotation.confirmation import confirmed_count
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.readings import handed_on
from annotator.projects.access import role_in
from annotator.projects.models import Project, Role
from annotator.scans.models import Patient, Scan
from annotator.searching import matching
from annotator.worklist.models import Assignment

SEARCHED = ["name", "patient__name", "site", "description"]
MOST_INSTRUCTIVE = F("priority").desc(nulls_last=True)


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
    if reader is not None:
        assigned = Assignment.objects.filter(scan=OuterRef("pk"), expires_at=None)
        begun = Reading.objects.filter(scan=OuterRef("pk"), source=Reading.Source.PERSON).exclude(edited_at=None)
        if reader:
            return scans.filter(Exists(assigned.filter(reader=reader)) | Exists(begun.filter(reader=reader)))
        return scans.filter(~Exists(assigned), ~Exists(begun))
    return scans


def patients_of(project: Project, scan_ids: list[int]) -> QuerySet[Patient]:
    return project.patients.filter(pk__in=Scan.objects.filter(pk__in=scan_ids).values("patient"))


def with_details(scans: QuerySet[Scan]) -> QuerySet[Scan]:
    begun = Reading.objects.exclude(edited_at=None).select_related("reader").defer("seen").order_by("pk")
    return scans.defer("geometry").prefetch_related(
        "patient",
        Prefetch("readings", begun),
        "readings__decisions",
        "readings__layers",
        Prefetch("assignments", Assignment.objects.in_force().select_related("reader").order_by("pk")),
        Prefetch("proposals", Proposal.objects.filter(current=True)),
    )


def proposal_state(scan: Scan) -> str:
    layers = [layer.id for layer in ai_layers_of(scan)]
    if not layers:
        return "withheld"
    made = (proposal.layer_id for proposal in scan.proposals.all() if proposal.source != Proposal.Source.NONE)
    return "ready" if any(layer in layers for layer in made) else "waiting"


def state_of(reading: Reading) -> str:
    decisions = list(reading.decisions.all())
    return "returned" if decisions and Standing(reading, decisions[-1]).returned else reading.status


def people_of(scan: Scan) -> list[dict[str, Any]]:
    states = {hold.reader: "reserved" if hold.expires_at else "assigned" for hold in scan.assignments.all()}
    states |= {reading.reader: state_of(reading) for reading in scan.readings.all() if reading.reader}
    return [{"id": reader.pk, "name": reader.username, "state": state} for reader, state in states.items()]


def others_holding(scan: Scan, user: User) -> list[dict[str, Any]]:
    """Who has the scan, if that leaves no place for `user`."""
    people = people_of(with_details(Scan.objects.filter(pk=scan.pk)).get())
    holding = Assignment.objects.in_force().filter(scan=scan).values("reader")
    left = set(handed_on(scan.project).filter(scan=scan).exclude(reader__in=holding).values_list("reader", flat=True))
    people = [person for person in people if person["id"] not in left]
    has_place = len(people) < scan.project.readers_per_scan or any(person["id"] == user.pk for person in people)
    return [] if has_place else people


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

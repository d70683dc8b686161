"""Who holds a scan, and the scan's status: one state machine, whose table is in docs/architecture.md.

A scan has as many places as its project has readers per scan, and a `Hold` takes one. Only this module writes holds.
`reserve`, `assign` and `release` are what people ask for; `settle_holds` is what follows from readings and decisions.
Losing a hold never changes a reading.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.db.models import Exists, Func, IntegerField, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from annotator.accounts.models import User
from annotator.annotation.models import Hold, Reading, ReadingLayer
from annotator.annotation.standing import Standing, needs_decision, opinions_among
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.layers import main_layers

RESERVATION = timedelta(hours=2)
UNFINISHED = (Scan.Status.NEW, Scan.Status.IN_PROGRESS)
State = Hold.State
BEGUN = (State.READING, State.RETURNED)
# Who keeps their place when there are too few.
PRECEDENCE = (State.RETURNED, State.READING, State.ASSIGNED, State.RESERVED)


def team_of(project: Project) -> QuerySet[User]:
    """Everyone who can work in the project."""
    return User.objects.filter(Q(pk__in=project.memberships.values("user")) | Q(is_superuser=True), is_active=True)


def is_in_force(project: Project) -> Q:
    """A hold lapses when its time is up, and while its reader cannot work. A finished reading stays finished."""
    current = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    return Q(state=State.DONE) | current & Q(reader__in=team_of(project))


def in_force(project: Project) -> QuerySet[Hold]:
    return Hold.objects.filter(is_in_force(project))


def holders(project: Project) -> QuerySet[Hold]:
    """The holds of those who have yet to finish."""
    return in_force(project).exclude(state=State.DONE)


def reservations_of(project: Project, reader: User) -> QuerySet[Hold]:
    return holders(project).filter(scan__project=project, reader=reader, state=State.RESERVED)


def names_holding(scan: Scan, besides: int | None = None) -> list[str]:
    """Of those who have yet to finish the scan, `besides` the reader with that id."""
    holds = holders(scan.project).filter(scan=scan).exclude(reader=besides or 0).order_by("reader__username")
    return list(holds.values_list("reader__username", flat=True))


def is_held_by(reading: Reading) -> Exists:
    return Exists(Hold.objects.filter(scan=reading.scan_id, reader=reading.reader_id, state__in=BEGUN))


def scans_open_to(project: Project, reader: User) -> QuerySet[Scan]:
    """The scans that the reader holds, or in which they could take a place."""
    holds = in_force(project).filter(scan=OuterRef("pk"))
    own = holders(project).filter(reader=reader)
    scans = project.scans.exclude(status=Scan.Status.EXCLUDED).alias(
        taken=Subquery(holds.values(count=Func("pk", function="COUNT")), output_field=IntegerField())
    )
    free = Q(status__in=UNFINISHED, taken__lt=project.readers_per_scan)
    if project.readers_per_scan > 1:
        not_blind = Q(status=Reading.Status.FINISHED) | Q(copied_from__isnull=False)
        free &= Q(~Exists(Reading.objects.filter(not_blind, scan=OuterRef("pk"), reader=reader)))
    return scans.filter(Q(pk__in=own.values("scan")) | free)


def reserve(project: Project, scan_id: int, reader: User, **fields: int | None) -> bool:
    """Keep a free place for a while, or renew that. Returns whether the reader holds the scan now."""
    list(Scan.objects.select_for_update(no_key=True).filter(pk=scan_id).values("pk"))
    if not scans_open_to(project, reader).filter(pk=scan_id).exists():
        return False
    Hold.objects.filter(scan=scan_id).exclude(is_in_force(project)).delete()
    if not Hold.objects.filter(scan=scan_id, reader=reader).exclude(state=State.RESERVED).exists():
        defaults = {"state": State.RESERVED, "expires_at": timezone.now() + RESERVATION, **fields}
        Hold.objects.update_or_create(scan_id=scan_id, reader=reader, defaults=defaults)
    return True


def assign(project: Project, scans: QuerySet[Scan], readers: Sequence[User]) -> list[int]:
    """Make these readers the only holders of the unfinished scans that have places for them, and return their ids.

    The caller settles the scans.
    """
    unfinished = scans.select_for_update(no_key=True).filter(status__in=UNFINISHED).order_by("pk")
    scan_ids, done = list(unfinished.values_list("pk", flat=True)), defaultdict(set)
    for scan_id, reader_id in Hold.objects.filter(scan__in=scans, state=State.DONE).values_list("scan", "reader"):
        done[scan_id].add(reader_id)
    wanted = {reader.pk for reader in readers}
    given = [pk for pk in scan_ids if len(wanted | done[pk]) <= project.readers_per_scan]
    given = [pk for pk in given if not wanted or wanted - done[pk]]
    release(Hold.objects.filter(scan__in=given))
    Hold.objects.bulk_create(
        Hold(scan_id=pk, reader_id=reader_id, state=State.ASSIGNED, assigned=True)
        for pk in given
        for reader_id in sorted(wanted - done[pk])
    )
    return given


def release(holds: QuerySet[Hold]) -> None:
    """Free these places, unless their readers have finished."""
    holds.exclude(state=State.DONE).delete()


@dataclass(frozen=True)
class ScanState:
    """What the status and the holds of one scan follow from."""

    project: Project
    standings: list[Standing]
    truths: Mapping[int, ReadingLayer]
    excluded: bool

    @cached_property
    def people(self) -> list[Standing]:
        return [each for each in self.standings if each.by_person]

    @cached_property
    def has_all_opinions(self) -> bool:
        return len(opinions_among(self.people)) >= self.project.readers_per_scan

    @cached_property
    def layers_left(self) -> set[int]:
        """The main layers that lack a truth which is finished, and reviewed for all its labels."""
        finished = {layer_id for layer_id, part in self.truths.items() if part.is_finished}
        return {layer.id for layer in main_layers(self.project.layers)} - finished

    @cached_property
    def status(self) -> Scan.Status:
        if self.excluded:
            return Scan.Status.EXCLUDED
        if self.awaits_reviewer() if needs_decision(self.project) else self.would_replace_approved():
            return Scan.Status.IN_REVIEW
        if not self.layers_left and not self.awaits_second_opinion():
            return Scan.Status.FINISHED
        begun = any(each.reading.source != Reading.Source.IMPORTED for each in self.standings)
        return Scan.Status.IN_PROGRESS if begun else Scan.Status.NEW

    @cached_property
    def approvals(self) -> list[float]:
        """When the truths of main layers were approved."""
        main = [self.truths.get(layer.id) for layer in main_layers(self.project.layers)]
        times = (each.approved_at(part) for each in self.standings for part in each.parts if part in main)
        return [at.timestamp() for at in times if at]

    def awaits_second_opinion(self) -> bool:
        blinded = self.project.readers_per_scan > 1
        return blinded and bool(self.people) and not self.approvals and not self.has_all_opinions

    def awaits_reviewer(self) -> bool:
        last = max(self.approvals, default=0)
        waiting = [each for each in self.people if (at := each.waiting_since) and at.timestamp() > last]
        if self.approvals and not self.layers_left:
            return bool(waiting)
        if waiting and self.project.readers_per_scan == 1:
            return True
        # A reading that was passed over can still be approved, once the truth that was preferred is reopened.
        ready = {part.layer_id for each in self.people if each.finished for part in each.parts if part.is_finished}
        return self.has_all_opinions and bool(waiting or ready & self.layers_left)

    def would_replace_approved(self) -> bool:
        """Whether a layer was handed in after another reading's was approved, which takes a reviewer even so."""
        approved = {
            part.layer_id: at
            for each in self.standings
            for part in each.parts
            if part is self.truths.get(part.layer_id) and (at := each.approved_at(part))
        }
        return any(
            part.finished_at > approved[part.layer_id]
            for each in self.people
            for part in (() if each.at_work else each.parts)
            if part.layer_id in approved and part.finished_at and not each.approved_at(part)
        )

    def awaits_lead(self) -> bool:
        """All that is left is a label or a layer added since, which a lead sends back or declares absent."""
        drawn = {part.layer_id for each in self.standings for part in each.parts}
        finished = {layer_id for layer_id, part in self.truths.items() if part.finished}
        return self.layers_left & drawn <= finished and not any(each.at_work for each in self.people)

    def places_done(self) -> list[int | None]:
        """The readers whose finished readings fill a place. If all have finished and the scan is not, none does."""
        if self.status != Scan.Status.IN_PROGRESS or (self.has_all_opinions and not self.awaits_lead()):
            return []
        return [each.reading.reader_id for each in opinions_among(self.people)]

    def state_after(self, hold: Hold, standing: Standing | None, acted: bool) -> str | None:
        """The next state of a hold that is not done, or None if it ends. `acted` is of the hold's own reader."""
        if hold.state == State.RESERVED and not acted:
            standing = None  # An earlier draft keeps no scan until it is worked on again.
        if standing and standing.returned:
            return State.RETURNED
        if self.status == Scan.Status.FINISHED:
            return None
        if standing and standing.at_work:
            return State.READING
        if hold.state not in BEGUN:
            return None if self.status == Scan.Status.IN_REVIEW else hold.state
        if standing is None or standing.finished:
            return None
        if self.project.readers_per_scan > 1 or (self.project.needs_review and standing.waiting_since):
            return State.READING
        if hold.assigned:
            return State.ASSIGNED
        return State.RESERVED if acted else None

    def states(self, holds: Sequence[Hold], acting: Collection[int]) -> dict[int | None, str]:
        """By reader, the state of each hold from now on. `holds` are those in force, oldest first."""
        places, done = self.project.readers_per_scan, self.places_done()
        by_reader = {each.reading.reader_id: each for each in self.people}
        acted = [each for each in self.people if each.reading.pk in acting]
        kept: dict[int | None, str] = {}
        for hold in holds:
            standing = by_reader.get(hold.reader_id)
            if hold.state != State.DONE and (state := self.state_after(hold, standing, standing in acted)):
                kept[hold.reader_id] = state
        for each in acted:
            blind = places == 1 or each.reading.copied_from_id is None
            free = len(kept) + len(done) < places and self.status != Scan.Status.FINISHED
            if each.returned or (each.at_work and blind and free):
                kept[each.reading.reader_id] = State.RETURNED if each.returned else State.READING
        ranked = sorted(kept.items(), key=lambda item: PRECEDENCE.index(item[1]))[:places]
        # Work that has begun goes on even if others' finished readings have filled its place.
        left = [(reader, state) for n, (reader, state) in enumerate(ranked) if state in BEGUN or n < places - len(done)]
        return dict(left) | dict.fromkeys(done, State.DONE)


def settle_holds(
    project: Project, scans: QuerySet[Scan], states: Mapping[int, ScanState], acting: Collection[int]
) -> None:
    """`acting` are the ids of the readings that have just been saved, finished, reopened or returned."""
    stored: dict[int, list[Hold]] = defaultdict(list)
    valid = Exists(in_force(project).filter(pk=OuterRef("pk")))
    lapsed = set()
    for row in Hold.objects.filter(scan__in=scans).annotate(valid=valid).order_by("pk"):
        stored[row.scan_id].append(row)
        if not row.valid:
            lapsed.add(row.pk)
    moved, made = defaultdict(list), []
    for scan_id, scan in states.items():
        after = scan.states([hold for hold in stored[scan_id] if hold.pk not in lapsed], acting)
        for hold in stored[scan_id]:
            if (state := after.pop(hold.reader_id, None)) != hold.state:
                moved[state].append(hold.pk)
        made += [Hold(scan_id=scan_id, reader_id=reader, state=state) for reader, state in after.items() if reader]
    if ended := moved.pop(None, None):
        Hold.objects.filter(pk__in=ended).delete()
    for state, hold_ids in moved.items():
        expires_at = timezone.now() + RESERVATION if state == State.RESERVED else None
        Hold.objects.filter(pk__in=hold_ids).update(state=state, expires_at=expires_at)
    Hold.objects.bulk_create(made)

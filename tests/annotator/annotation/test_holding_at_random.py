"""Whatever a team does, in any order, every unfinished scan has someone to take it on and no work is lost."""

from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from annotator.accounts.models import User
from annotator.administration.settings_changes import change_settings
from annotator.annotation.choosing_truth import settle_scans
from annotator.annotation.finishing import finish_reading, reopen_reading, store_confirmed
from annotator.annotation.holding import UNFINISHED, holders, scans_open_to, team_of
from annotator.annotation.marks import read_marks
from annotator.annotation.models import Hold, Reading
from annotator.annotation.readings import copy_reading, open_reading
from annotator.annotation.standing import needs_decision, standings_by_scan
from annotator.jobs.models import Job
from annotator.projects.models import Project, Role
from annotator.projects.services import create_project
from annotator.review.consensus import build_consensus
from annotator.review.decisions import approve, ask_for_consensus, send_back
from annotator.teams.members import remove_member
from annotator.worklist.assigning import assign
from annotator.worklist.next_scan import next_scan
from imaging.errors import InputError
from imaging.layers import Label, Layer
from imaging.masks import confirm
from tests.teamwork import add_tiny_scans, band, save

LAYERS = ["liver", "tumour"]
READERS = st.sampled_from(["ann", "bob", "cat"])
MODES = st.sampled_from([(1, False), (1, True), (2, False)])
SOME_LAYERS = st.sampled_from([LAYERS, LAYERS[:1], LAYERS[1:]])


class Team(RuleBasedStateMachine):
    """One scan, three readers, and two people who only review. A step that is refused changes nothing."""

    def __init__(self):
        super().__init__()
        self.start = transaction.savepoint()
        self.drawn = {}

    def teardown(self):
        try:
            self.finish_the_scan()
        finally:
            transaction.savepoint_rollback(self.start)

    @property
    def project(self):
        return Project.objects.get()

    @property
    def scan(self):
        return self.project.scans.get()

    def person(self, name):
        """Someone who has left, or is deactivated, cannot reach the project."""
        if user := team_of(self.project).filter(username=name).first():
            return user
        raise InputError("Not in the team.")

    def reading_of(self, name):
        if reading := self.scan.readings.filter(reader__username=name).exclude(edited_at=None).first():
            return reading
        raise InputError("Not begun.")

    def holds(self):
        return dict(holders(self.project).values_list("reader__username", "state"))

    @initialize(mode=MODES)
    def choose_mode(self, mode):
        change_settings(self.project, {"readers_per_scan": mode[0], "needs_review": mode[1]})

    @rule(mode=MODES)
    def change_mode(self, mode):
        self.choose_mode(mode)

    @rule()
    def look(self):
        before, lead = self.holds(), self.person("lead")
        open_reading(self.scan, lead)
        assert next_scan(self.project, lead, after=self.scan.pk, ahead=True) is None
        assert self.holds() == before

    @rule(name=READERS)
    def ask(self, name):
        with suppress(InputError):
            assert bool(next_scan(self.project, self.person(name))) <= (name in self.holds())

    @rule()
    def wait(self):
        Hold.objects.exclude(expires_at=None).update(expires_at=timezone.now() - timedelta(seconds=1))

    @rule(name=READERS, layers=SOME_LAYERS, then_finish=st.booleans())
    def draw(self, name, layers, then_finish):
        with suppress(InputError):
            reading = open_reading(self.scan, self.person(name))
            if reading.status == Reading.Status.OPEN:
                for layer in layers:
                    mask = band(0, 1 + reading.head % 16)
                    save(reading, layer, mask)
                    self.drawn[reading.pk, layer] = mask
                if then_finish:
                    self.finish(name, layers)

    @rule(name=READERS)
    def read(self, name):
        self.draw(name, LAYERS, then_finish=True)

    @rule(name=READERS, layers=SOME_LAYERS)
    def finish(self, name, layers):
        with suppress(InputError):
            self.person(name)
            named = [] if layers == LAYERS else [*map(self.project.layer, layers)]
            finish_reading(self.reading_of(name), layers=named)

    @rule(name=READERS, layers=SOME_LAYERS)
    def reopen(self, name, layers):
        with suppress(InputError):
            self.person(name)
            reopen_reading(self.reading_of(name), [*map(self.project.layer, layers)])

    @rule(name=READERS, original=READERS)
    def copy(self, name, original):
        with suppress(InputError):
            if self.project.readers_per_scan == 1:
                copy_reading(self.reading_of(original), self.person(name))

    @rule(layers=SOME_LAYERS)
    def import_masks(self, layers):
        store_confirmed(self.scan, dict.fromkeys(layers, band(4, 8)), source=Reading.Source.IMPORTED)

    @rule(names=st.sets(READERS, max_size=2))
    def assign(self, names):
        with suppress(InputError):
            ids = list(User.objects.filter(username__in=names).values_list("pk", flat=True))
            assign(self.project, self.project.scans.all(), ids)
            assert set(self.holds()) <= names
            assert bool(self.holds()) == bool(names)

    @rule(name=READERS)
    def send_back(self, name):
        with suppress(InputError):
            reading = self.reading_of(name)
            send_back(reading, self.person("lead"), revision=reading.head, note="Again")
            assert next_scan(self.project, self.person(name)) == self.scan.pk

    @rule(name=READERS, end_readings=st.booleans())
    def approve(self, name, end_readings):
        with suppress(InputError):
            reading, others = self.reading_of(name), set(self.holds()) - {name}
            approve(reading, self.person("lead"), revision=reading.head, end_readings=end_readings)
            assert end_readings or not others or self.scan.status != "finished"

    @rule()
    def merge(self):
        with suppress(InputError):
            job = ask_for_consensus(self.scan, self.person("lead"), method="majority", end_readings=True)
            build_consensus(Job.objects.get(pk=job.pk), lambda *_: None)

    @rule(name=READERS)
    def remove_or_add(self, name):
        if membership := self.project.memberships.filter(user__username=name).first():
            remove_member(membership)
        else:
            self.project.memberships.create(user=User.objects.get(username=name), role=Role.READER)
        assert name not in self.holds()

    @rule(name=READERS)
    def deactivate_or_reactivate(self, name):
        user = User.objects.get(username=name)
        user.is_active = not user.is_active
        user.save()

    @invariant()
    def no_more_holders_than_places_and_all_can_work(self):
        holds = self.holds()
        assert len(holds) <= self.project.readers_per_scan
        assert len(holds) == User.objects.filter(username__in=holds, is_active=True, memberships__role=1).count()

    @invariant()
    def an_unfinished_scan_is_held_or_offered(self):
        if self.scan.status in UNFINISHED:
            project = self.project
            assert all(scans_open_to(project, self.person(name)).exists() for name in self.holds() or ["lead"])

    @invariant()
    def nobodys_work_is_lost(self):
        for (reading_id, layer), mask in self.drawn.items():
            reading = Reading.objects.get(pk=reading_id)
            assert (read_marks(reading, reading.scan.project.layer(layer)) == confirm(mask)).all()

    @invariant()
    def settling_again_changes_nothing(self):
        before, point = (self.scan.status, self.holds()), transaction.savepoint()
        settle_scans(self.project, self.project.scans.all())
        assert (self.scan.status, self.holds()) == before
        transaction.savepoint_rollback(point)

    @invariant()
    def no_truth_is_returned_or_lacks_the_approval_it_needs(self):
        for standing in standings_by_scan(self.project.scans.all())[self.scan.pk]:
            for part in standing.parts:
                needs_approval = standing.by_person and needs_decision(self.project)
                assert not part.is_truth or not standing.returned
                assert not part.is_truth or not needs_approval or standing.approved_at(part)

    def finish_the_scan(self):
        """People who only do what the worklist and the Review page ask of them get there."""
        for _ in range(8):
            if self.scan.status == "finished":
                return
            if self.scan.status == "in_review":
                for standing in standings_by_scan(self.project.scans.all())[self.scan.pk]:
                    if standing.by_person and not standing.at_work:
                        reading = self.scan.readings.get(pk=standing.reading.pk)
                        reviewer = self.person("rita" if reading.reader.username == "lead" else "lead")
                        approve(reading, reviewer, revision=reading.head, end_readings=True)
            for user in team_of(self.project).order_by("username"):
                if self.scan.status in UNFINISHED and next_scan(self.project, user):
                    reading = open_reading(self.scan, user)
                    done = set(reading.layers.filter(confirmed_slices=2).values_list("layer__name", flat=True))
                    for layer in sorted(set(LAYERS) - done):
                        save(reading, layer, band(0, 3))
                    finish_reading(reading)
        pytest.fail(f"The scan stays {self.scan.status}.")


def test_any_sequence_of_teamwork_leaves_a_scan_that_can_be_finished(lead):
    project = create_project("Liver", [Layer(name, (Label(1, name, "#ff0000"),)) for name in LAYERS], lead=lead)
    add_tiny_scans(project, 1)
    for name in ("ann", "bob", "cat", "rita"):
        role = Role.REVIEWER if name == "rita" else Role.READER
        project.memberships.create(user=User.objects.create(username=name), role=role)

    options = settings(max_examples=12, stateful_step_count=20, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(Team, settings=options)

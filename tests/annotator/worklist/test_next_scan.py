from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from annotator.annotation.models import Hold
from annotator.annotation.readings import open_reading
from annotator.projects.models import Role
from annotator.scans.models import Split
from annotator.worklist.assigning import assign
from annotator.worklist.next_scan import next_scan, split_due
from tests.factories import make_user
from tests.teamwork import add_tiny_scans, read


@pytest.fixture
def ann(project):
    return make_user("ann", project, Role.READER)


def test_asking_again_gives_the_same_scan_and_another_reader_gets_another(project, lead, ann):
    first, second, third = add_tiny_scans(project, 3)

    assert [next_scan(project, lead) for _ in range(2)] == [first.pk] * 2
    assert [next_scan(project, lead, after=first.pk) for _ in range(2)] == [second.pk] * 2
    assert next_scan(project, ann) == third.pk
    assert next_scan(project, ann, after=third.pk) is None


def test_readers_who_ask_at_the_same_moment_get_different_scans(transactional_db, project):
    add_tiny_scans(project, 6)
    readers = [make_user(f"reader{n}", project, Role.READER) for n in range(8)]

    def ask(reader):
        try:
            return next_scan(project, reader)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        given = [scan for scan in pool.map(ask, readers) if scan]

    assert len(given) == len(set(given)) == 6


def test_a_blinded_scan_gets_exactly_its_number_of_readers(project, lead, ann):
    project.readers_per_scan = 2
    project.save()
    first, second = add_tiny_scans(project, 2)
    read(first, lead)

    assert next_scan(project, ann) == first.pk
    assert next_scan(project, make_user("bob", project, Role.READER)) == second.pk
    assert next_scan(project, lead) == second.pk


def test_a_reservation_lapses_but_begun_work_keeps_its_scan(project, lead, ann):
    begun, reserved = add_tiny_scans(project, 2)
    read(begun, lead, finish=False)
    next_scan(project, lead, after=begun.pk)
    Hold.objects.filter(state="reserved").update(expires_at=timezone.now() - timedelta(seconds=1))

    assert next_scan(project, ann) == reserved.pk
    assert next_scan(project, ann, after=reserved.pk) is None
    assert next_scan(project, lead) == begun.pk


def test_work_left_by_a_former_member_goes_back_to_the_pool(project, lead, ann):
    (scan,) = add_tiny_scans(project, 1)
    read(scan, ann, finish=False)
    ann.memberships.all().delete()

    assert next_scan(project, lead) == scan.pk


def test_an_assigned_scan_comes_first_and_goes_to_nobody_else(project, lead, ann):
    free, assigned = add_tiny_scans(project, 2)
    assign(project, project.scans.filter(pk=assigned.pk), [ann.pk])

    assert next_scan(project, ann) == assigned.pk
    assert next_scan(project, lead, after=free.pk) is None


def test_skipping_moves_on_rather_than_back(project, lead):
    scans = add_tiny_scans(project, 3)
    visited = [None]
    for _ in scans:
        visited.append(next_scan(project, lead, after=visited[-1]))
        open_reading(project.scans.get(pk=visited[-1]), lead)

    assert visited[1:] == [scan.pk for scan in scans]


def test_held_out_scans_come_early_but_not_before_the_first_training_scan(project, lead):
    for split, count in [(Split.TEST, 1), (Split.VALIDATION, 1), (Split.TRAIN, 3)]:
        add_tiny_scans(project, count, split)
    order = []
    while scan := project.scans.filter(pk=next_scan(project, lead)).first():
        order.append(scan.patient.split)
        read(scan, lead)

    assert order == ["train", "validation", "test", "train", "train"]


def test_held_out_scans_never_crowd_out_training_in_a_large_project():
    taken = Counter()
    for _ in range(400):
        taken[split_due(taken)] += 1

    assert taken == {"train": 300, "validation": 60, "test": 40}

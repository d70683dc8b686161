import pytest

from annotator.administration.settings_changes import change_settings
from annotator.annotation.finishing import finish_reading, reopen_reading, store_confirmed
from annotator.annotation.models import Reading
from annotator.annotation.readings import copy_reading
from annotator.review.decisions import approve, send_back
from annotator.worklist.next_scan import next_scan
from imaging.errors import InputError
from imaging.layers import LESIONS
from tests.teamwork import add_tiny_scans, band, read, truth_reading


def state(scan):
    scan.refresh_from_db()
    return scan.status, truth_reading(scan)


def test_without_review_confirmed_work_counts_at_once_and_the_last_finished_wins(scan, readers):
    first = read(scan, readers[0], finish=False)
    assert state(scan) == ("in_progress", first)
    finish_reading(first)
    second = read(scan, readers[1], finish=False)
    assert state(scan) == ("finished", first)
    finish_reading(second)
    assert state(scan) == ("finished", second)
    finish_reading(first)  # Its request, sent again.
    assert state(scan) == ("finished", second)


def test_with_review_a_reading_counts_only_while_its_approved_revision_stands(project, scan, lead, readers):
    change_settings(project, {"needs_review": True})
    reading = read(scan, readers[0])
    assert state(scan) == ("in_review", None)
    approve(reading, lead, revision=reading.head)
    assert state(scan) == ("finished", reading)

    reopen_reading(reading)
    read(scan, readers[0], band(0, 4))

    assert state(scan) == ("in_review", None)


@pytest.mark.parametrize("needs_review", [True, False])
def test_a_returned_reading_is_not_truth_and_is_its_readers_next_scan(project, lead, readers, needs_review):
    change_settings(project, {"needs_review": needs_review})
    _, scan = add_tiny_scans(project, 2)
    reading = read(scan, readers[0])
    next_scan(project, readers[0])

    send_back(reading, lead, revision=reading.head, note="The apex is missing.")

    assert state(scan) == ("in_progress", None)
    assert next_scan(project, readers[0]) == scan.pk
    finish_reading(reading)
    assert state(scan) == (("in_review", None) if needs_review else ("finished", reading))


def test_nothing_is_approved_unseen_or_returned_unexplained(scan, lead, readers):
    reading = read(scan, readers[0])

    with pytest.raises(InputError, match="changed since"):
        approve(reading, lead, revision=reading.head - 1)
    with pytest.raises(InputError, match="what needs changing"):
        send_back(reading, lead, revision=reading.head)


def test_a_blinded_scan_waits_for_all_its_readers_and_then_for_a_decision(project, scan, lead, readers):
    change_settings(project, {"readers_per_scan": 2})
    first = read(scan, readers[0])
    finish_reading(copy_reading(first, lead))
    assert state(scan) == ("in_progress", None)
    read(scan, readers[1])
    assert state(scan) == ("in_review", None)
    approve(first, lead, revision=first.head)
    assert state(scan) == ("finished", first)
    read(scan, readers[2])
    assert state(scan) == ("in_review", first)


def test_an_imported_mask_needs_no_approval_and_stands_until_a_correction_gets_one(project, scan, lead, readers):
    change_settings(project, {"needs_review": True})
    imported = store_confirmed(project.scans.get(), {LESIONS: band(0, 4)}, source=Reading.Source.IMPORTED)
    assert state(scan) == ("finished", imported)
    correction = read(scan, readers[0], finish=False)
    assert state(scan) == ("finished", imported)
    finish_reading(correction)
    assert state(scan) == ("in_review", imported)
    approve(correction, lead, revision=correction.head)
    assert state(scan) == ("finished", correction)


@pytest.mark.parametrize("read_before", [True, False])
def test_only_an_approval_replaces_an_approved_reading_even_with_review_off(project, scan, lead, readers, read_before):
    change_settings(project, {"needs_review": True})
    first = read(scan, readers[0])
    approve(first, lead, revision=first.head)
    if read_before:
        later = read(scan, readers[1], band(0, 4))
    change_settings(project, {"needs_review": False})
    if not read_before:
        assert state(scan) == ("finished", first)
        later = read(scan, readers[1], band(0, 4))

    assert state(scan) == ("in_review", first)
    later = Reading.objects.get(pk=later.pk)
    approve(later, lead, revision=later.head)
    assert state(scan) == ("finished", later)

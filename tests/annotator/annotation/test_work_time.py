import uuid
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.annotation.readings import open_reading
from annotator.annotation.work_time import record_work, uncovered_seconds
from imaging.errors import InputError
from tests.factories import add_scan, make_user

spans = st.lists(st.integers(0, 30), min_size=2, max_size=2).map(sorted)


def at(seconds):
    return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def report(reading, span, start, end, **counts):
    record_work(reading, reading.reader, span_id=uuid.UUID(int=span), started_at=at(start), ended_at=at(end), **counts)
    reading.refresh_from_db()


@given(spans, st.lists(spans, max_size=5))
def test_uncovered_time_is_the_seconds_in_no_other_span(span, others):
    expected = set(range(*span)).difference(*(range(*other) for other in others))

    assert uncovered_seconds(at(span[0]), at(span[1]), [(at(a), at(b)) for a, b in others]) == len(expected)


def test_two_growing_spans_count_once_however_their_reports_arrive(project, reading, lead):
    other = open_reading(add_scan(project, name="other"), lead)

    report(reading, 1, 0, 10, strokes=1)
    report(other, 2, 5, 20)
    report(reading, 1, 0, 30, strokes=4)
    report(reading, 1, 0, 10, strokes=1)
    report(other, 2, 5, 35)

    assert (reading.work_seconds, other.work_seconds) == (20, 15)
    assert reading.work.get().strokes == 4


def test_each_reader_has_their_own_time_in_the_iteration_of_the_moment(project, scan, reading):
    colleague = open_reading(scan, make_user("colleague"))
    report(reading, 1, 0, 10)
    type(project).objects.update(iteration=3)
    colleague = type(colleague).objects.get(pk=colleague.pk)

    report(colleague, 2, 0, 10)

    assert [(each.work_seconds, each.work.get().iteration) for each in (reading, colleague)] == [(10, 0), (10, 3)]


@pytest.mark.parametrize("end", [-1, 3601])
def test_an_impossible_span_is_refused(reading, end):
    with pytest.raises(InputError, match="from 0 to 3600 seconds"):
        report(reading, 1, 0, end)

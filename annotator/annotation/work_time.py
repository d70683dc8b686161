"""Active contouring time. A moment counts once for a reader, however many tabs or scans report it."""

import uuid
from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import F

from annotator.accounts.models import User
from annotator.annotation.models import Reading, WorkSpan
from imaging.errors import InputError

MAX_SPAN_SECONDS = 3600


def uncovered_seconds(start: datetime, end: datetime, others: Iterable[tuple[datetime, datetime]]) -> float:
    """How much of the time from `start` to `end` lies in none of the `others`."""
    seconds = 0.0
    for other_start, other_end in [*sorted(others), (end, end)]:
        seconds += max(0.0, (min(other_start, end) - start).total_seconds())
        start = max(start, other_end)
    return seconds


@transaction.atomic
def record_work(
    reading: Reading,
    reader: User,
    *,
    span_id: uuid.UUID,
    started_at: datetime,
    ended_at: datetime,
    strokes: int = 0,
    clicks: int = 0,
    contour_mm: float = 0,
) -> None:
    """Record a span of work, or how far it has grown. Reports may be repeated, and may arrive in any order."""
    if not 0 <= (ended_at - started_at).total_seconds() <= MAX_SPAN_SECONDS:
        raise InputError(f"A span of work lasts from 0 to {MAX_SPAN_SECONDS} seconds.")
    User.objects.select_for_update(no_key=True).get(pk=reader.pk)
    empty = {
        "started_at": started_at,
        "ended_at": started_at,
        "seconds": 0,
        "iteration": reading.scan.project.iteration,
    }
    span, _ = WorkSpan.objects.get_or_create(pk=span_id, defaults={"reading": reading, "reader": reader, **empty})
    if (span.reading_id, span.started_at) != (reading.pk, started_at):
        raise InputError("That id belongs to another span of work.")
    if ended_at > span.ended_at:
        others = WorkSpan.objects.filter(reader=reader, ended_at__gt=span.ended_at, started_at__lt=ended_at)
        seconds = uncovered_seconds(span.ended_at, ended_at, others.values_list("started_at", "ended_at"))
        span.ended_at, span.seconds = ended_at, span.seconds + seconds
        Reading.objects.filter(pk=reading.pk).update(work_seconds=F("work_seconds") + seconds)
    span.strokes, span.clicks = max(span.strokes, strokes), max(span.clicks, clicks)
    span.contour_mm = max(span.contour_mm, contour_mm)
    span.save()

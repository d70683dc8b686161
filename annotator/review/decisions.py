"""Approving and returning readings."""

from django.db import transaction

from annotator.accounts.models import User
from annotator.annotation.choosing_truth import lock_scan, settle
from annotator.annotation.finishing import reopen_reading
from annotator.annotation.models import Decision, Reading
from imaging.errors import InputError


def record(reading: Reading, verdict: Decision.Verdict, reviewer: User, revision: int, note: str) -> Decision:
    """`revision` is the one the reviewer has looked at, so that nothing is approved unseen."""
    lock_scan(reading.scan)
    reading.refresh_from_db(fields=["head", "status"])
    if reading.status != Reading.Status.FINISHED:
        raise InputError("Only a finished reading can be approved or returned.")
    if reading.head != revision:
        raise InputError("The reading has changed since you opened it. Reload, and look at it again.")
    return reading.decisions.create(verdict=verdict, reviewer=reviewer, revision=revision, note=note)


@transaction.atomic
def approve(reading: Reading, reviewer: User, *, revision: int, note: str = "") -> Decision:
    """Make the reading its scan's ground truth."""
    decision = record(reading, Decision.Verdict.APPROVED, reviewer, revision, note)
    settle(reading.scan)
    return decision


@transaction.atomic
def send_back(reading: Reading, reviewer: User, *, revision: int, note: str = "") -> Decision:
    """Reopen the reading, which puts it first in its reader's worklist."""
    if reading.reader_id is None:
        raise InputError("This mask has no reader to return it to. Correct a copy of it instead.")
    if not note and not reading.comments.filter(resolved=False).exists():
        raise InputError("Say what needs changing, in a note or a pinned comment.")
    decision = record(reading, Decision.Verdict.RETURNED, reviewer, revision, note)
    reopen_reading(reading)
    return decision

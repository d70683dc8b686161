"""Appending to a reading."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from annotator.accounts.models import User
from annotator.annotation.models import Reading, Revision, SliceVersion
from annotator.annotation.truth import lock_scan, settle
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.masks import CONFIRMED, UNSURE, labels_of, unpack_slice


@dataclass(frozen=True)
class SliceEdit:
    """The whole new content of one slice of one layer, packed."""

    layer: str
    index: int
    marks: bytes
    edited: bool = False


def checked_version(scan: Scan, edit: SliceEdit) -> SliceVersion:
    layer = scan.project.layer(edit.layer)
    if not 0 <= edit.index < scan.slices:
        raise InputError(f"The scan has no slice {edit.index}; it has {scan.slices}.")
    marks = unpack_slice(edit.marks, scan.grid.shape[1:])
    labels = labels_of(marks)
    if unknown := set(np.flatnonzero(np.bincount(labels[labels != 0])).tolist()) - {*layer.values, UNSURE}:
        raise InputError(f"The layer {layer.name} has no label {min(unknown)}.")
    return SliceVersion(
        layer=edit.layer,
        index=edit.index,
        marks=edit.marks,
        edited=edit.edited,
        any_confirmed=bool(marks.max() >= CONFIRMED),
        all_confirmed=bool(marks.min() >= CONFIRMED),
    )


@transaction.atomic
def record_seen(reading: Reading, seen: Iterable[int], to_revisit: Iterable[int], *, based_on: int) -> None:
    """Add to the slices that have been on screen, and say which of those the reader must still look at again.

    A screen that was not `based_on` the head showed other masks than the reading holds, so it settles nothing.
    """
    lock_scan(reading.scan)
    reading.refresh_from_db(fields=["head", "seen", "to_revisit"])
    shown, before = {index for index in seen if 0 <= index < reading.scan.slices}, set(reading.seen)
    if based_on == reading.head:
        again = (set(reading.to_revisit) - shown) | (set(to_revisit) & (shown | before))
    else:
        again = set(reading.to_revisit) | (shown - before)
    reading.seen, reading.to_revisit = sorted(shown | before), sorted(again)
    reading.save(update_fields=["seen", "to_revisit"])


def save_revision(
    reading: Reading,
    edits: Sequence[SliceEdit],
    *,
    based_on: int,
    seen: Iterable[int] = (),
    to_revisit: Iterable[int] = (),
    author: User | None = None,
    request_id: uuid.UUID | None = None,
    note: str = "",
) -> Revision:
    """Append a revision, and bring `reading` up to date.

    A save that is not `based_on` the head, or comes after the reading was finished, is kept but not applied. A
    `request_id` seen before returns that earlier revision. `seen` adds to the slices that have been on screen, which
    alone can be confirmed; see `record_seen`.
    """
    scan = reading.scan
    if len({(edit.layer, edit.index) for edit in edits}) < len(edits):
        raise InputError("A save holds each slice of a layer once.")
    versions = [checked_version(scan, edit) for edit in edits]
    with transaction.atomic():
        lock_scan(scan)
        reading.refresh_from_db(fields=["head", "status", "edited_at"])
        if repeated := reading.revisions.filter(request_id=request_id or uuid.uuid4()).first():
            return repeated
        record_seen(reading, seen, to_revisit, based_on=based_on)
        if unseen := {version.index for version in versions if version.any_confirmed} - set(reading.seen):
            raise InputError(f"Slice {min(unseen) + 1} has not been on screen, so it cannot be confirmed.")
        revision = reading.revisions.create(
            number=reading.revisions.aggregate(last=Max("number", default=0))["last"] + 1,
            based_on=based_on,
            applied=based_on == reading.head and reading.status == Reading.Status.OPEN,
            request_id=request_id or uuid.uuid4(),
            author=author,
            note=note,
        )
        append_slices(reading, revision, versions)
        if revision.applied:
            advance(reading, revision, worked=bool(versions))
        return revision


def append_slices(reading: Reading, revision: Revision, versions: Sequence[SliceVersion]) -> None:
    replaced = defaultdict(list)
    for version in versions:
        version.reading, version.revision, version.current = reading, revision, revision.applied
        if revision.applied:
            replaced[version.layer].append(version.index)
    for layer, indices in replaced.items():
        reading.slices.filter(current=True, layer=layer, index__in=indices).update(current=False)
    SliceVersion.objects.bulk_create(versions, batch_size=200)


def advance(reading: Reading, revision: Revision, *, worked: bool) -> None:
    reading.head = revision.number
    reading.save(update_fields=["head"])
    if worked:
        confirmed = reading.slices.filter(current=True, all_confirmed=True)
        reading.confirmed_slices = confirmed.values("index").distinct().count()
        reading.edited_at = timezone.now()
        reading.save(update_fields=["confirmed_slices", "edited_at"])
        settle(reading.scan)

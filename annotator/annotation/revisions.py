"""Appending to a reading."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from annotator.accounts.models import User
from annotator.annotation.choosing_truth import lock_scan, settle
from annotator.annotation.confirmation import recount
from annotator.annotation.models import Reading, Revision, SliceVersion
from annotator.annotation.offered_labels import offered_text
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.masks import CONFIRMED, UNSURE, labels_of, unpack_slice

# By layer name, the label values that a reader's page offered. None stands for today's.
PageLabels = Mapping[str, Collection[int]] | None


@dataclass(frozen=True)
class SliceEdit:
    """The whole new content of one slice of one layer, packed."""

    layer: str
    index: int
    marks: bytes
    edited: bool = False


def checked_version(scan: Scan, edit: SliceEdit, known: Collection[int] | None = None) -> SliceVersion:
    """A page that has been open for a while may still send a layer or a label that has been retired. That is kept."""
    layer = scan.project.layer(edit.layer, retired_too=True)
    if not 0 <= edit.index < scan.slices:
        raise InputError(f"The scan has no slice {edit.index}; it has {scan.slices}.")
    marks = unpack_slice(edit.marks, scan.grid.shape[1:])
    labels, allowed = labels_of(marks), {*layer.values, *dict(layer.former_values), UNSURE}
    if unknown := set(np.flatnonzero(np.bincount(labels[labels != 0])).tolist()) - allowed:
        raise InputError(f"The layer {layer.name} has no label {min(unknown)}.")
    return SliceVersion(
        layer_id=layer.id,
        offered=offered_text(layer, known),
        index=edit.index,
        marks=edit.marks,
        edited=edit.edited,
        any_confirmed=bool(marks.max() >= CONFIRMED),
        all_confirmed=bool(marks.min() >= CONFIRMED),
    )


def offers_every_label(project: Project, labels: PageLabels) -> bool:
    if labels is None:
        return True
    offered = {project.layer(name, retired_too=True).id: set(values) for name, values in labels.items()}
    return all(set(layer.values) <= offered.get(layer.id, set()) for layer in project.layers)


@transaction.atomic
def record_seen(
    reading: Reading, seen: Iterable[int], to_revisit: Iterable[int], *, based_on: int, labels: PageLabels = None
) -> None:
    """Add to the slices that have been on screen, and say which of those the reader must still look at again.

    A screen that was not `based_on` the head showed other masks than the reading holds, so it settles nothing. Nor does
    one whose `labels` lacked a layer or a label of today's.
    """
    lock_scan(reading.scan)
    reading.refresh_from_db(fields=["head", "seen", "to_revisit"])
    shown, before = {index for index in seen if 0 <= index < reading.scan.slices}, set(reading.seen)
    if based_on == reading.head and offers_every_label(reading.scan.project, labels):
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
    labels: PageLabels = None,
    note: str = "",
) -> Revision:
    """Append a revision, and bring `reading` up to date.

    A save that is not `based_on` the head, or comes after the reading was finished, is kept but not applied. A
    `request_id` seen before returns that earlier revision. `seen` adds to the slices that have been on screen, which
    alone can be confirmed; see `record_seen`.
    """
    scan = reading.scan
    versions = [checked_version(scan, edit, (labels or {}).get(edit.layer)) for edit in edits]
    if len({(version.layer_id, version.index) for version in versions}) < len(versions):
        raise InputError("A save holds each slice of a layer once.")
    with transaction.atomic():
        lock_scan(scan)
        reading.refresh_from_db(fields=["head", "status", "edited_at"])
        if repeated := reading.revisions.filter(request_id=request_id or uuid.uuid4()).first():
            return repeated
        record_seen(reading, seen, to_revisit, based_on=based_on, labels=labels)
        require_seen(reading, versions)
        applied = based_on == reading.head and reading.status == Reading.Status.OPEN
        details: dict[str, Any] = {
            "based_on": based_on,
            "request_id": request_id or uuid.uuid4(),
            "author": author,
            "note": note,
        }
        return append_revision(reading, versions, applied=applied, **details)


def require_seen(reading: Reading, versions: Sequence[SliceVersion]) -> None:
    """A slice that came confirmed from another reading may be changed off screen, and that undone, but no more."""
    seen, shape = set(reading.seen), reading.scan.grid.shape[1:]
    for version in sorted(versions, key=lambda each: each.index):
        if not version.any_confirmed or version.index in seen:
            continue
        layer = reading.scan.project.layer_by_id(version.layer_id)
        marks = layer.relabelled(unpack_slice(bytes(version.marks), shape))
        earlier = reading.slices.filter(layer=layer.id, index=version.index, revision__applied=True, any_confirmed=True)
        for packed, offered in earlier.order_by("-pk").values_list("marks", "offered"):
            if ((marks < CONFIRMED) | (marks == layer.relabelled(unpack_slice(bytes(packed), shape)))).all():
                version.offered = offered
                break
        else:
            raise InputError(f"Slice {version.index + 1} has not been on screen, so it cannot be confirmed.")


def append_revision(
    reading: Reading, versions: Sequence[SliceVersion], *, applied: bool = True, own: bool = True, **details: Any
) -> Revision:
    """The caller holds the scan's lock, and has checked the `versions`. Unless `own`, they are inherited."""
    number = reading.revisions.aggregate(last=Max("number", default=0))["last"] + 1
    revision = reading.revisions.create(number=number, applied=applied, **{"based_on": reading.head, **details})
    replaced = defaultdict(list)
    for version in versions:
        version.reading, version.revision, version.current = reading, revision, applied
        if applied:
            replaced[version.layer_id].append(version.index)
    for layer_id, indices in replaced.items():
        reading.slices.filter(current=True, layer=layer_id, index__in=indices).update(current=False)
    SliceVersion.objects.bulk_create(versions, batch_size=200)
    if not applied:
        return revision
    worked = bool(versions) and own
    reading.head, reading.edited_at = number, timezone.now() if worked else reading.edited_at
    reading.save(update_fields=["head", "edited_at"])
    for layer_id in replaced:
        changes = {"revision": number, "own": own, "finished": False}
        if not reading.layers.filter(layer=layer_id).update(**changes):
            reading.layers.create(layer_id=layer_id, scan=reading.scan, **changes)
        recount(Reading.objects.filter(pk=reading.pk), reading.scan.project.layer_by_id(layer_id))
    if worked:
        settle(reading.scan)
    return revision

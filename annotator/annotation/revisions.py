"""Appending to a reading."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone

from annotator.accounts.models import User
from annotator.annotation.choosing_truth import lock_row, settle
from annotator.annotation.confirmation import COUNTS, confirmed_by_offer, count
from annotator.annotation.holding import is_held_by
from annotator.annotation.marks import ShownSlice, as_shown, saved_slices, shown_slices
from annotator.annotation.merging import MergeConflict, Side, SliceState, common_base, merge_slice
from annotator.annotation.models import Reading, ReadingLayer, Revision, SliceVersion
from annotator.annotation.offered_labels import offered_text
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit, repeated
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.masks import CONFIRMED, UNSURE, labels_of, pack_slice, unpack_slice

SEEN = ("seen", "to_revisit")
CHANGING = ("head", "status", "edited_at", "finished_at", *SEEN)
# By layer name, the label values that a reader's page offered. None stands for today's.
PageLabels = Mapping[str, Collection[int]] | None


@dataclass(frozen=True)
class SliceEdit:
    """The whole new content of one slice of one layer, packed. With what it held `before`, it can be merged."""

    layer: str
    index: int
    marks: bytes
    edited: bool = False
    before: ShownSlice | None = None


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


def lock_reading(reading: Reading) -> None:
    """Like `lock_scan`, and brings the reading up to date too, in the same two queries."""
    project = reading.scan.project
    lock_row(reading.scan)
    now = Reading.objects.values(*CHANGING, "scan__project__layers_revision").get(pk=reading.pk)
    for name in CHANGING:
        setattr(reading, name, now[name])
    if now["scan__project__layers_revision"] != project.layers_revision:
        project.refresh_from_db()


def note_seen(
    reading: Reading, seen: Iterable[int], to_revisit: Iterable[int], *, based_on: int, labels: PageLabels
) -> None:
    shown, before = {index for index in seen if 0 <= index < reading.scan.slices}, set(reading.seen)
    if based_on == reading.head and offers_every_label(reading.scan.project, labels):
        again = (set(reading.to_revisit) - shown) | (set(to_revisit) & (shown | before))
    else:
        again = set(reading.to_revisit) | (shown - before)
    reading.seen, reading.to_revisit = sorted(shown | before), sorted(again)


@transaction.atomic
def record_seen(
    reading: Reading, seen: Iterable[int], to_revisit: Iterable[int], *, based_on: int, labels: PageLabels = None
) -> None:
    """Add to the slices that have been on screen, and say which of those the reader must still look at again.

    A screen that was not `based_on` the head showed other masks than the reading holds, so it settles nothing. Nor does
    one whose `labels` lacked a layer or a label of today's.
    """
    lock_reading(reading)
    note_seen(reading, seen, to_revisit, based_on=based_on, labels=labels)
    reading.save(update_fields=SEEN)


def save_revision(
    reading: Reading,
    edits: Sequence[SliceEdit],
    *,
    based_on: int,
    follows: uuid.UUID | None = None,
    prefer: Side | None = None,
    seen: Iterable[int] = (),
    to_revisit: Iterable[int] = (),
    hidden: Mapping[str, Collection[int]] | None = None,
    author: User | None = None,
    request_id: uuid.UUID | None = None,
    labels: PageLabels = None,
    note: str = "",
) -> Revision:
    """Append a revision, and bring `reading` up to date.

    A save that is not `based_on` the head is merged; see `merge_slice`. One that cannot be, or that meets finished
    work, is kept but not applied, and so is any that `follows` it. A `request_id` seen before returns that earlier
    revision. `seen` adds to the slices that have been on screen, which alone can be confirmed, and in a layer only
    unless it was `hidden` there; see `record_seen`.
    """
    request_id = request_id or uuid.uuid4()
    versions = [checked_version(reading.scan, edit, (labels or {}).get(edit.layer)) for edit in edits]
    if len({(version.layer_id, version.index) for version in versions}) < len(versions):
        raise InputError("A save holds each slice of a layer once.")
    with transaction.atomic():
        lock_reading(reading)
        known = reading.revisions.filter(Q(request_id__in=[request_id, follows]) | Q(number__gte=reading.head))
        by_request = {revision.request_id: revision for revision in known}
        if request_id in by_request:
            nothing_to_audit()
            return by_request[request_id]
        if previous := follows and by_request.get(follows):
            based_on = previous.based_on if previous.merged else previous.number
        note_seen(reading, seen, to_revisit, based_on=based_on, labels=labels)
        require_seen(reading, versions, hidden or {})
        number = max((each.number for each in by_request.values()), default=0) + 1
        revision = Revision(reading=reading, number=number, based_on=based_on, request_id=request_id, note=note)
        revision.author, parts = author, layers_of_scan(reading)
        revision.applied = (not previous or previous.applied) and not meets_finished(reading, edits, parts)
        if revision.applied and based_on != reading.head:
            try:
                versions, revision.merged = merged_versions(reading, edits, versions, based_on, prefer), True
            except MergeConflict:
                revision.applied = False
        write_revision(revision, versions, parts, also=SEEN)
        audit_save(reading, revision)
        return revision


def audit_save(reading: Reading, revision: Revision) -> None:
    """A reader saves several times a second, and the reading's history has every save."""
    if not revision.applied:
        audit(Action.FAILED, f"Revision {revision.number} of reading {reading.pk} was set aside", scan=reading.scan)
    elif not repeated("saved", reading.pk):
        audit(Action.CHANGED, f"Saved reading {reading.pk}, from revision {revision.number} on", scan=reading.scan)


def meets_finished(reading: Reading, edits: Sequence[SliceEdit], parts: Sequence[ReadingLayer]) -> bool:
    """Finishing makes no revision, so an edit that is to be merged may not know of it. Any other reopens its layer."""
    finished = {part.layer_id for part in parts if part.reading_id == reading.pk and part.finished and part.own}
    merging = {reading.scan.project.layer(edit.layer, retired_too=True).id for edit in edits if edit.before}
    return reading.status != Reading.Status.OPEN or bool(finished & merging)


def merged_versions(
    reading: Reading, edits: Sequence[SliceEdit], versions: Sequence[SliceVersion], based_on: int, prefer: Side | None
) -> list[SliceVersion]:
    """The `versions` of the `edits`, each merged with what has been saved in its slice since, if anything has."""
    if based_on > reading.head or not (prefer or all(edit.before for edit in edits)):
        raise MergeConflict
    scan, merged = reading.scan, {(version.layer_id, version.index): version for version in versions}
    sent = dict(zip(merged, edits, strict=True))
    revisit = set(reading.to_revisit)

    def state_of(layer: Layer, content: ShownSlice | SliceEdit) -> SliceState:
        return SliceState(layer.relabelled(unpack_slice(content.marks, scan.grid.shape[1:])), content.edited)

    for layer in map(scan.project.layer_by_id, {version.layer_id for version in versions}):
        indices = [index for layer_id, index in sent if layer_id == layer.id]
        newer = saved_slices(reading, layer).filter(index__in=indices, revision__number__gt=based_on)
        forks = merged_unseen(reading, layer, indices, based_on)
        for index, theirs in as_shown(reading, layer, newer).items():
            edit, offered = sent[layer.id, index], merged[layer.id, index].offered
            base, mine = state_of(layer, edit.before) if edit.before else None, state_of(layer, edit)
            if base and index in forks:
                base = common_base(base, mine, *(state_of(layer, each) for each in forks[index]))
            result = merge_slice(base, mine, state_of(layer, theirs), prefer)
            version = checked_version(scan, SliceEdit(edit.layer, index, pack_slice(result.marks), result.edited))
            version.offered, merged[layer.id, index] = offered, version
            revisit |= {index} & set(reading.seen)
    reading.to_revisit = sorted(revisit)
    return list(merged.values())


def merged_unseen(
    reading: Reading, layer: Layer, indices: Sequence[int], based_on: int
) -> dict[int, tuple[ShownSlice, ShownSlice]]:
    """The slices in which earlier saves `based_on` that revision were merged with others': as then, and as theirs."""
    since = reading.slices.filter(layer=layer.id, revision__applied=True, revision__number__gt=based_on)
    senders = Q(revision__merged=True, revision__based_on=based_on)
    theirs = since.filter(index__in=since.filter(senders, index__in=indices).values("index")).exclude(senders)
    latest = as_shown(reading, layer, since.filter(pk__in=theirs.values("index").annotate(n=Max("pk")).values("n")))
    if not latest:
        return {}
    then = shown_slices(reading, layer, at=based_on)
    blank = ShownSlice(pack_slice(np.zeros(reading.scan.grid.shape[1:], dtype=np.uint8)))
    return {index: (then.get(index, blank), content) for index, content in latest.items()}


def require_seen(reading: Reading, versions: Sequence[SliceVersion], hidden: Mapping[str, Collection[int]]) -> None:
    """A slice that came confirmed from another reading may be changed off screen, and that undone, but no more."""
    seen, shape = set(reading.seen), reading.scan.grid.shape[1:]
    unseen = {(reading.scan.project.layer(name, retired_too=True).id, i) for name in hidden for i in hidden[name]}
    for version in sorted(versions, key=lambda each: each.index):
        if not version.any_confirmed or (version.index in seen and (version.layer_id, version.index) not in unseen):
            continue
        layer = reading.scan.project.layer_by_id(version.layer_id)
        marks = layer.relabelled(unpack_slice(bytes(version.marks), shape))
        earlier = reading.slices.filter(layer=layer.id, index=version.index, revision__applied=True, any_confirmed=True)
        for packed, offered in earlier.order_by("-pk").values_list("marks", "offered"):
            if ((marks < CONFIRMED) | (marks == layer.relabelled(unpack_slice(bytes(packed), shape)))).all():
                version.offered = offered
                break
        else:
            where = f"Slice {version.index + 1} has not been on screen with the layer {layer.name}"
            raise InputError(f"{where}, so it cannot be confirmed.")


def append_revision(
    reading: Reading, versions: Sequence[SliceVersion], *, own: bool = True, **details: Any
) -> Revision:
    """The caller holds the scan's lock, and has checked the `versions`. Unless `own`, they are inherited."""
    number = reading.revisions.aggregate(last=Max("number", default=0))["last"] + 1
    revision = Revision(reading=reading, number=number, based_on=reading.head, applied=True, **details)
    write_revision(revision, versions, layers_of_scan(reading), own=own)
    return revision


def layers_of_scan(reading: Reading) -> list[ReadingLayer]:
    """Those of all its readings, each saying whether the scan is `held` by this one's reader."""
    return list(ReadingLayer.objects.filter(scan=reading.scan_id).annotate(held=is_held_by(reading)))


def write_revision(
    revision: Revision,
    versions: Sequence[SliceVersion],
    parts: Sequence[ReadingLayer],
    *,
    own: bool = True,
    also: Sequence[str] = (),
) -> None:
    """`parts` come from `layers_of_scan`. `also` names other fields of the reading to write with its head."""
    reading, replaced = revision.reading, defaultdict(list)
    revision.save()
    for version in versions:
        version.reading, version.revision, version.current = reading, revision, revision.applied
        if revision.applied:
            replaced[version.layer_id].append(version.index)
    if replaced:
        places = Q(*(Q(layer=layer, index__in=indices) for layer, indices in replaced.items()), _connector=Q.OR)
        SliceVersion.objects.filter(places, reading=reading, current=True).update(current=False)
    SliceVersion.objects.bulk_create(versions, batch_size=200)
    begun, worked = reading.edited_at, bool(replaced) and own
    reading.head = revision.number if revision.applied else reading.head
    reading.edited_at = timezone.now() if worked else begun
    reading.save(update_fields=["head", "edited_at", *also])
    standing_may_change = bool(replaced) and update_layers(reading, list(replaced), parts, own=own)
    if worked and (standing_may_change or not begun or reading.finished_at):
        settle(reading.scan, reading)


def update_layers(reading: Reading, layer_ids: Sequence[int], of_scan: Sequence[ReadingLayer], *, own: bool) -> bool:
    """Recount the layers that the head changed. Returns whether that could change a truth, or who holds the scan.

    It cannot while the reading is the scan's only one, its reader holds it, and these layers were under way already.
    """
    scan = reading.scan
    parts = {part.layer_id: part for part in of_scan if part.reading_id == reading.pk}
    confirmed = confirmed_by_offer(reading=reading, layer__in=layer_ids)
    matters = len(parts) < len(of_scan) or not all(part.held for part in of_scan)  # type: ignore[attr-defined]
    for layer_id in layer_ids:
        part = parts.get(layer_id) or ReadingLayer(reading=reading, layer_id=layer_id)
        before = (part.own, part.finished, part.any_confirmed)
        part.scan, part.revision, part.own, part.finished = scan, reading.head, own, False
        count(part, scan.project.layer_by_id(layer_id), confirmed[reading.pk, layer_id])
        part.save(update_fields=["revision", "own", "finished", *COUNTS] if part.pk else None)
        matters |= before != (part.own, part.finished, part.any_confirmed)
    return matters

"""Starting, finishing and reopening readings."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.annotation.truth import lock_scan, settle
from annotator.jobs.kinds import PROPOSE, SCORE
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue_once
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.masks import IGNORE, Mask, confirm, pack_slice


def ai_layers_of(scan: Scan) -> list[str]:
    blinded = scan.project.readers_per_scan > 1
    return [] if blinded and not scan.project.share_proposal_when_blinded else scan.ai_layers


@transaction.atomic
def open_reading(scan: Scan, reader: User | None, source: Reading.Source = Reading.Source.PERSON) -> Reading:
    """The reader's reading of the scan. Until work on it begins, it follows the newest proposals."""
    lock_scan(scan)
    reading, created = scan.readings.get_or_create(reader=reader, source=source)
    if reading.edited_at is None:
        reading.ai_layers, reading.iteration = ai_layers_of(scan), scan.project.iteration
        reading.save(update_fields=["ai_layers", "iteration"])
        newest = set(scan.proposals.filter(current=True, layer__in=reading.ai_layers))
        if newest != set(reading.proposals.all()):
            reading.proposals.set(newest)
            if not created:
                # The head moves so that a tab still showing the old proposal meets a conflict.
                save_revision(reading, [], based_on=reading.head, to_revisit=reading.seen, note="New proposal")
    return reading


def proposal_pending(reading: Reading) -> bool:
    """Whether a layer's first proposal is on its way."""
    missing = set(reading.ai_layers) - set(reading.scan.proposals.values_list("layer", flat=True))
    return bool(missing) and Job.objects.filter(project=reading.scan.project).of_kind(PROPOSE).unfinished().exists()


@transaction.atomic
def copy_reading(original: Reading, reader: User) -> Reading:
    """Start the reader's reading from another's marks, in order to correct them. The original stays as it is."""
    if original.reader_id == reader.pk:
        raise InputError("This reading is your own already.")
    reading = open_reading(original.scan, reader)
    if reading.edited_at:
        raise InputError("You have begun your own reading of this scan.")
    reading.copied_from = original
    reading.ai_layers = sorted({*reading.ai_layers, *original.ai_layers})
    reading.save(update_fields=["copied_from", "ai_layers"])
    kept = list(original.proposals.all())
    reading.proposals.set([*kept, *reading.proposals.exclude(layer__in=[proposal.layer for proposal in kept])])
    edits = [SliceEdit(s.layer, s.index, bytes(s.marks), s.edited) for s in original.slices.filter(current=True)]
    # What the original's reader saw lets its confirmations be copied, but is no look by this reader.
    unviewed = [*original.seen, *reading.seen]
    save_revision(
        reading, edits, based_on=reading.head, seen=original.seen, to_revisit=unviewed, author=reader, note="Copied"
    )
    return reading


def unconfirmed_slices(reading: Reading) -> list[int]:
    """The slices asked for that are not yet wholly confirmed in every layer."""
    whole = reading.slices.filter(current=True, all_confirmed=True).values("index").annotate(layers=Count("pk"))
    done = set(whole.filter(layers=len(reading.scan.project.layers)).values_list("index", flat=True))
    return [index for index in reading.scan.asked_slices if index not in done]


def set_status(reading: Reading, status: Reading.Status) -> None:
    reading.status = status
    reading.save(update_fields=["status"])
    if status == Reading.Status.FINISHED:
        reading.finished_at, reading.protocol = timezone.now(), reading.scan.project.protocols.first()
        reading.save(update_fields=["finished_at", "protocol"])
        if reading.proposals.exists():
            # After the commit, so that the scan's lock and the project's never nest.
            transaction.on_commit(partial(enqueue_once, SCORE, reading.scan.project))
    settle(reading.scan)


@transaction.atomic
def finish_reading(reading: Reading, *, based_on: int | None = None) -> None:
    """`based_on` is the revision that the reader has before them, which must be the latest."""
    lock_scan(reading.scan)
    reading.refresh_from_db(fields=["head", "status"])
    if based_on not in (None, reading.head):
        raise InputError("This scan has been changed in another tab. Reload to see it before finishing.")
    if left := unconfirmed_slices(reading):
        raise InputError(f"{len(left)} slices are not confirmed yet, starting with slice {left[0] + 1}.")
    # A request sent again must not make this the reading that was finished last.
    if reading.status != Reading.Status.FINISHED:
        set_status(reading, Reading.Status.FINISHED)


@transaction.atomic
def reopen_reading(reading: Reading) -> None:
    lock_scan(reading.scan)
    set_status(reading, Reading.Status.OPEN)


def store_confirmed(scan: Scan, masks: Mapping[str, Mask], *, source: Reading.Source, note: str = "") -> Reading:
    """Record whole masks, in the standard layout, as a finished reading that belongs to no person.

    A scan has one such reading of each source; storing again appends the slices that differ. IGNORE counts as unsure,
    but a slice that holds nothing else stays unconfirmed.
    """
    edits = [
        SliceEdit(layer, index, pack_slice(confirm(voxels)))
        for layer, mask in masks.items()
        for index, voxels in enumerate(mask)
    ]
    unread = pack_slice(np.full(scan.grid.shape[1:], IGNORE, dtype=np.uint8))
    with transaction.atomic():
        lock_scan(scan)
        reading, _ = scan.readings.get_or_create(
            reader=None, source=source, defaults={"iteration": scan.project.iteration}
        )
        stored = {(s.layer, s.index): bytes(s.marks) for s in reading.slices.filter(current=True)}
        if edits := [edit for edit in edits if stored.get((edit.layer, edit.index), unread) != edit.marks]:
            reopen_reading(reading)
            save_revision(reading, edits, based_on=reading.head, seen=range(scan.slices), note=note)
            set_status(reading, Reading.Status.FINISHED)
        return reading


@transaction.atomic
def set_exclusion(scan: Scan, reason: str) -> None:
    """Keep a scan out of training, measurements and exports; an empty reason takes it back."""
    scan.exclusion_reason = reason
    scan.save(update_fields=["exclusion_reason"])
    settle(scan)

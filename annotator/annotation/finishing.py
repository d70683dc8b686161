"""Finishing and reopening a reading, or some of its layers."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby

import numpy as np
from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from annotator.annotation.choosing_truth import lock_scan, settle
from annotator.annotation.confirmation import unconfirmed_slices
from annotator.annotation.holding import holders, names_holding
from annotator.annotation.marks import saved_slices
from annotator.annotation.models import Reading, SliceVersion
from annotator.annotation.revisions import SliceEdit, append_revision, checked_version
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.jobs.kinds import SCORE
from annotator.jobs.queueing import enqueue_once
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.layers import Layer, main_layers
from imaging.masks import IGNORE, Mask, confirm, pack_slice


def in_words(reading: Reading, layers: Sequence[Layer] = ()) -> str:
    """For the audit log, as in "lungs in ann's reading 7"."""
    whose = f"{reading.reader}'s" if reading.reader else f"the {reading.source}"
    within = f"{', '.join(layer.name for layer in layers)} in " if layers else ""
    return f"{within}{whose} reading {reading.pk}"


def is_finished_elsewhere(reading: Reading) -> bool:
    """Whether finishing it would compete with the truth of a finished scan."""
    scan, settled = reading.scan, reading.layers.filter(Q(finished=True) | Q(own=False) | Q(is_truth=True))
    main = {layer.id for layer in main_layers(scan.project.layers)}
    return scan.status == Scan.Status.FINISHED and bool(main - set(settled.values_list("layer", flat=True)))


def mark_finished(reading: Reading, layers: Sequence[Layer], *, claim: bool = False) -> None:
    """A layer that is unchanged since it was last finished takes no other reading's truth, unless it `claim`s it."""
    parts = reading.layers.filter(layer__in=[layer.id for layer in layers], own=True)
    renewed = parts if claim else parts.exclude(finished_revision=F("revision"))
    renewed.update(finished_at=timezone.now(), finished_revision=F("revision"))
    parts.update(finished=True)


def close_reading(reading: Reading) -> None:
    reading.status, reading.finished_at = Reading.Status.FINISHED, timezone.now()
    reading.protocol = reading.scan.project.protocols.first()
    reading.save(update_fields=["status", "finished_at", "protocol"])
    if reading.proposals.exists():
        # After the commit, so that the scan's lock and the project's never nest.
        transaction.on_commit(partial(enqueue_once, SCORE, reading.scan.project))


@transaction.atomic
def finish_reading(reading: Reading, *, based_on: int | None = None, layers: Sequence[Layer] = ()) -> None:
    """Finish these layers, by default all. The reading is finished once no main layer is left.

    `based_on` is the revision that the reader has before them, which must be the latest.
    """
    scan = reading.scan
    lock_scan(scan)
    reading.refresh_from_db(fields=["head", "status"])
    if based_on not in (None, reading.head):
        raise InputError("This scan has been changed in another tab. Reload to see it before finishing.")
    parts = list(reading.layers.all())
    wanted = layers or scan.project.layers
    for layer in wanted:
        if left := unconfirmed_slices(scan, parts, [layer]):
            where = f"in the layer {layer.name}, starting with slice {left[0] + 1}"
            raise InputError(f"{len(left)} slices are not confirmed yet {where}.")
    # A request sent again must not make this the reading that was finished last.
    done = {part.layer_id for part in parts if part.finished}
    newly = [layer for layer in wanted if layer.id not in done]
    mark_finished(reading, newly, claim=bool(layers))
    if holders(scan.project).filter(scan=scan, reader=reading.reader_id).exists():
        # Whoever holds the scan takes over what another has reopened and left.
        reopened = scan.reading_layers.filter(is_truth=True, finished=False).values_list("layer", flat=True)
        mark_finished(reading, [layer for layer in wanted if layer.id in reopened], claim=True)
    done |= {layer.id for layer in wanted} | {part.layer_id for part in parts if not part.own}
    main = main_layers(scan.project.layers)
    nothing_left = all(layer.id in done for layer in main) and not unconfirmed_slices(scan, parts, main)
    if reading.status == Reading.Status.FINISHED:
        nothing_to_audit()
        return settle(scan, reading)
    if nothing_left:
        close_reading(reading)
    finished, effects = in_words(reading, () if nothing_left else layers), settle_and_tell(reading)
    audit(Action.CHANGED, f"Finished {finished} at revision {reading.head}{effects}", scan=scan)


def settle_and_tell(reading: Reading) -> str:
    """Settle its scan, and say for the audit log what others lost by that, as in ", which took the scan from bob"."""
    scan, others = reading.scan, names_holding(reading.scan, besides=reading.reader_id)
    truths = scan.reading_layers.filter(is_truth=True, finished=True, layer__retired=False).exclude(reading=reading)
    before = list(truths.values_list("pk", flat=True))
    settle(scan, reading)
    effects = []
    if others and (ended := sorted(set(others) - set(names_holding(scan)))):
        effects.append(f"took the scan from {' and '.join(ended)}")
    replaced = scan.reading_layers.filter(pk__in=before, is_truth=False).select_related("reading__reader")
    for other, parts in groupby(replaced.order_by("reading", "layer"), lambda part: part.reading):
        layers = [scan.project.layer_by_id(part.layer_id) for part in parts]
        effects.append(f"replaced {in_words(other, layers)} as the truth")
    return f", which {' and '.join(effects)}" if effects else ""


@transaction.atomic
def reopen_reading(reading: Reading, layers: Sequence[Layer] = ()) -> None:
    """Reopen these layers, by default all. The others stay finished."""
    audit(Action.CHANGED, f"Reopened {in_words(reading, layers)}", scan=reading.scan)
    mark_open(reading, layers)


def mark_open(reading: Reading, layers: Sequence[Layer] = (), *, acting: bool = True) -> None:
    """Unless `acting`, its reader takes no place by it."""
    lock_scan(reading.scan)
    parts = reading.layers.filter(layer__in=[layer.id for layer in layers]) if layers else reading.layers.all()
    parts.update(finished=False)
    reading.status = Reading.Status.OPEN
    reading.save(update_fields=["status"])
    settle(reading.scan, reading if acting else None)


def differing(reading: Reading, layer: Layer, versions: Sequence[SliceVersion], unread: bytes) -> list[SliceVersion]:
    """The same mask again says nothing about a label added since, whereas a new one speaks for all its slices."""
    stored = {each.index: (bytes(each.marks), each.offered) for each in saved_slices(reading, layer)}
    pairs = [(new, stored.get(new.index, (unread, new.offered))) for new in versions if new.layer_id == layer.id]
    if all(new.marks == marks for new, (marks, _) in pairs):
        return []
    return [new for new, old in pairs if (new.marks, new.offered) != old]


def as_marks(truth: Mask, ignore_is_unsure: bool) -> Mask:
    return confirm(truth) if ignore_is_unsure else np.where(truth == IGNORE, np.uint8(0), confirm(truth))


def store_confirmed(
    scan: Scan,
    masks: Mapping[str, Mask],
    *,
    source: Reading.Source,
    note: str = "",
    claim: bool = False,
    complete: Mapping[str, bool] | None = None,
) -> Reading:
    """Record whole masks, in the standard layout, as a finished reading that belongs to no person.

    A scan has one such reading of each source; storing again appends the slices that differ, and if none do, changes
    no truth unless it is to `claim` it. IGNORE counts as unsure, but a slice that holds nothing else stays unconfirmed,
    and leaves its layer unfinished. Where it is known whether a layer is `complete`, that decides instead: IGNORE is
    unsure throughout a complete one, and unconfirmed in any other, which stays unfinished.
    """
    complete = complete or {}
    layers = [scan.project.layer(name) for name in masks]
    versions = [
        checked_version(
            scan, SliceEdit(layer.name, index, pack_slice(as_marks(voxels, complete.get(layer.name, True))))
        )
        for layer, mask in zip(layers, masks.values(), strict=True)
        for index, voxels in enumerate(mask)
    ]
    unread = pack_slice(np.full(scan.grid.shape[1:], IGNORE, dtype=np.uint8))
    for version in versions:
        if version.marks == unread and scan.project.layer_by_id(version.layer_id).name not in complete:
            version.any_confirmed = version.all_confirmed = False
    with transaction.atomic():
        lock_scan(scan)
        reading, _ = scan.readings.get_or_create(
            reader=None, source=source, defaults={"iteration": scan.project.iteration}
        )
        changed = [each for layer in layers for each in differing(reading, layer, versions, unread)]
        if changed:
            append_revision(reading, changed, note=note)
            close_reading(reading)
        parts = list(reading.layers.all())
        whole = [each for each in layers if complete.get(each.name, not unconfirmed_slices(scan, parts, [each]))]
        mark_finished(reading, whole, claim=claim)
        settle(scan)
        return reading


@transaction.atomic
def set_exclusion(scan: Scan, reason: str) -> None:
    """Keep a scan out of training, measurements and exports; an empty reason takes it back."""
    if reason == scan.exclusion_reason:
        return nothing_to_audit()
    excluded = "Changed the reason for excluding the scan" if scan.exclusion_reason else "Excluded the scan"
    audit(Action.CHANGED, excluded if reason else "Took the excluded scan back", scan=scan)
    scan.exclusion_reason = reason
    scan.save(update_fields=["exclusion_reason"])
    settle(scan)

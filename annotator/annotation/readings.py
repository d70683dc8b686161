"""Starting a reading: from proposals, from the layers that others have finished, or as a copy."""

from collections.abc import Mapping

import numpy as np
from django.db import transaction
from django.db.models import Q

from annotator.accounts.models import User
from annotator.annotation.assistance import ai_layers_of
from annotator.annotation.awaiting import proposing_job, start_awaiting
from annotator.annotation.choosing_truth import lock_scan
from annotator.annotation.confirmation import recount
from annotator.annotation.finishing import in_words, reopen_reading
from annotator.annotation.holding import holders
from annotator.annotation.marks import saved_slices, shown_slices
from annotator.annotation.models import Reading, ReadingLayer, SliceVersion
from annotator.annotation.revisions import append_revision, record_seen
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.layers import Layer, main_layers
from imaging.masks import pack_slice


@transaction.atomic
def open_reading(scan: Scan, reader: User | None, source: Reading.Source = Reading.Source.PERSON) -> Reading:
    """The reader's reading of the scan. Until work on it begins, it follows the newest proposals and truth."""
    lock_scan(scan)
    scan.refresh_from_db(fields=["status"])
    reading, created = scan.readings.get_or_create(reader=reader, source=source)
    allowed = {layer.id for layer in ai_layers_of(scan)}
    newly_helped = allowed - set(reading.ai_layer_ids)
    if reading.edited_at:
        # A layer that was added since gets the help that it would have had.
        untouched = allowed - set(reading.layers.values_list("layer", flat=True))
        reading.ai_layer_ids = sorted({*reading.ai_layer_ids, *untouched})
        reading.save(update_fields=["ai_layer_ids"])
        start_awaiting(reading, newly_helped)
        if reading.status == Reading.Status.FINISHED and holders(scan.project).filter(scan=scan, reader=reader):
            take_up_again(reading)
        return reading
    finished = finished_elsewhere(scan) if reader else {}
    reading.ai_layer_ids = sorted(allowed | {layer.id for layer, part in finished.items() if part.assisted})
    reading.iteration = scan.project.iteration
    reading.save(update_fields=["ai_layer_ids", "iteration"])
    newest = set(scan.proposals.filter(current=True, layer__in=allowed))
    if newest != set(reading.proposals.all()):
        reading.proposals.set(newest)
        if not created:
            # The head moves so that a tab still showing the old proposal meets a conflict.
            record_seen(reading, (), reading.seen, based_on=reading.head)
            append_revision(reading, [], note="New proposal")
    inherit(reading, finished)
    start_awaiting(reading, newly_helped)
    return reading


def finished_elsewhere(scan: Scan) -> dict[Layer, ReadingLayer]:
    """The truths that a new reading starts from, so that nobody draws again, or replaces, what is done.

    A blinded or unaided reading gets none, and a second opinion on a finished scan only the auxiliary layers.
    """
    if scan.project.readers_per_scan > 1 or scan.unassisted:
        return {}
    done = Q(finished=True) | Q(reading__source=Reading.Source.IMPORTED)
    parts = {part.layer_id: part for part in scan.reading_layers.filter(done, is_truth=True).select_related("reading")}
    afresh = main_layers(scan.project.layers) if scan.status == Scan.Status.FINISHED else []
    return {layer: parts[layer.id] for layer in scan.project.layers if layer.id in parts and layer not in afresh}


def take_up_again(reading: Reading) -> None:
    """Reopen what the scan lacks, for a reader who had finished and has been given it again."""
    scan = reading.scan
    finished = {part.layer_id for part in scan.reading_layers.filter(is_truth=True) if part.is_finished}
    lacking = [layer for layer in main_layers(scan.project.layers) if layer.id not in finished]
    inherited, sources = reading.layers.filter(own=False).values_list("layer", flat=True), finished_elsewhere(scan)
    for layer in [layer for layer in lacking if layer.id in inherited]:
        start_layer_from(reading, layer, sources.get(layer))
    reopen_reading(reading, lacking)


def inherit(reading: Reading, sources: Mapping[Layer, ReadingLayer]) -> None:
    """Show other readings' layers in this one. They compete for the truth only once its reader changes them."""
    before = {part.layer_id: part.inherited for part in reading.layers.all()}
    for layer in reading.scan.project.layers:
        if pin_of(sources.get(layer)) != before.get(layer.id, []):
            start_layer_from(reading, layer, sources.get(layer))


def pin_of(source: ReadingLayer | None) -> list[int]:
    return [source.reading_id, source.revision] if source else []


def start_layer_from(reading: Reading, layer: Layer, source: ReadingLayer | None) -> None:
    """Without a `source`, from the proposal. What the layer held stays in the history."""
    versions = proposed_again(reading, layer) | (copies_of(source.reading, layer) if source else {})
    record_seen(reading, (), reading.seen, based_on=reading.head)
    append_revision(reading, list(versions.values()), note=f"Took the ground truth of {layer.name}", own=False)
    reading.layers.filter(layer=layer.id).update(inherited=pin_of(source), absent=source.absent if source else [])
    recount(Reading.objects.filter(pk=reading.pk), layer)


def proposed_again(reading: Reading, layer: Layer) -> dict[int, SliceVersion]:
    """The proposal's version of each slice that was inherited earlier."""
    indices = list(saved_slices(reading, layer).values_list("index", flat=True))
    proposed = shown_slices(reading, layer, at=0) if indices else {}
    blank = pack_slice(np.zeros(reading.scan.grid.shape[1:], dtype=np.uint8))
    untouched = {"layer_id": layer.id, "edited": False, "any_confirmed": False, "all_confirmed": False, "offered": ""}
    return {i: SliceVersion(index=i, marks=proposed[i].marks if i in proposed else blank, **untouched) for i in indices}


def copies_of(original: Reading, layer: Layer) -> dict[int, SliceVersion]:
    kept = ("layer_id", "index", "marks", "edited", "any_confirmed", "all_confirmed", "offered")
    return {row["index"]: SliceVersion(**row) for row in saved_slices(original, layer).values(*kept)}


def proposal_pending(reading: Reading) -> bool:
    """Whether a layer's first proposal is on its way."""
    missing = {layer.id for layer in reading.scan.project.layers} & set(reading.ai_layer_ids)
    missing -= set(reading.scan.proposals.values_list("layer", flat=True))
    return bool(missing) and proposing_job(reading.scan.project) is not None


@transaction.atomic
def copy_reading(original: Reading, reader: User) -> Reading:
    """Start the reader's reading from another's marks, in order to correct them. The original stays as it is."""
    if original.reader_id == reader.pk:
        raise InputError("This reading is your own already.")
    reading = open_reading(original.scan, reader)
    if reading.edited_at:
        raise InputError("You have begun your own reading of this scan.")
    reading.copied_from = original
    reading.ai_layer_ids = sorted({*reading.ai_layer_ids, *original.ai_layer_ids})
    reading.save(update_fields=["copied_from", "ai_layer_ids"])
    kept = list(original.proposals.all())
    reading.proposals.set([*kept, *reading.proposals.exclude(layer__in=[proposal.layer_id for proposal in kept])])
    parts, layers = {part.layer_id: part for part in original.layers.all()}, original.scan.project.layers
    # Only the original's own layers are being corrected. Any other stays with the reading that holds its truth.
    copied = [layer for layer in layers if layer.id in parts and parts[layer.id].own]
    truths = {part.layer_id: part for part in original.scan.reading_layers.filter(is_truth=True)}
    inherit(reading, {layer: truths[layer.id] for layer in layers if layer.id in truths and layer not in copied})
    for layer in copied:
        fields = {"scan": original.scan, "absent": parts[layer.id].absent, "inherited": parts[layer.id].inherited}
        reading.layers.update_or_create(layer_id=layer.id, defaults=fields)
    versions = [
        version
        for layer in copied
        for version in (proposed_again(reading, layer) | copies_of(original, layer)).values()
    ]
    record_seen(reading, (), reading.seen, based_on=reading.head)
    append_revision(reading, versions, author=reader, note="Copied")
    audit(Action.CHANGED, f"Copied {in_words(original)} into {in_words(reading)}, to correct it", scan=reading.scan)
    return reading

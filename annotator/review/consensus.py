"""The job that merges a scan's readings into one, and approves it in the reviewer's name."""

from typing import Any

from django.db import transaction

from annotator.annotation.choosing_truth import lock_scan
from annotator.annotation.finishing import in_words, store_confirmed
from annotator.annotation.marks import read_truth
from annotator.annotation.models import Reading, ReadingLayer
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.jobs.models import Job
from annotator.review.agreement import opinions
from annotator.review.decisions import approve
from annotator.review.methods import CONSENSUS_METHODS
from annotator.scans.models import Scan
from imaging import consensus
from imaging.errors import InputError
from imaging.masks import IGNORE, Mask
from imaging.progress import Progress

MERGERS = {"majority": consensus.majority, "staple": consensus.staple}


def merging_in_words(method: str, readings: list[Reading], merged: Reading, masks: dict[str, Mask]) -> str:
    counts = []
    for name, mask in masks.items():
        unsure = int((mask == IGNORE).sum())
        counts.append(f"{name} with {int((mask != 0).sum()) - unsure:,} voxels marked and {unsure:,} unsure")
    result = f"{in_words(merged)} at revision {merged.head}: {', '.join(counts)}"
    return f"Merged {', '.join(map(in_words, readings))} by {CONSENSUS_METHODS[method].title} into {result}"


def build_consensus(job: Job, progress: Progress) -> dict[str, Any]:
    scan = Scan.objects.filter(pk=job.arguments["scan"]).first()
    readings = list(opinions().filter(scan=scan).select_related("reader", "scan"))
    method = job.arguments["method"]
    if scan is None or job.requested_by is None or len(readings) < CONSENSUS_METHODS[method].min_readers:
        raise InputError("The scan no longer has enough finished readings.")
    if ReadingLayer.objects.filter(reading__in=readings, layer__retired=False).exclude(unreviewed=[]).exists():
        raise InputError("A label was added after these readings. Send them back, or declare it absent, in Settings.")
    masks = {}
    for done, layer in enumerate(scan.project.layers):
        progress(done / len(scan.project.layers), f"Merging the {layer.name}")
        # A layer that a reader took over and left as it was would give its author a second vote.
        voters = [reading for reading in readings if not reading.layers.filter(layer=layer.id, own=False).exists()]
        drawn = [truth for reading in voters if (truth := read_truth(reading, layer, reading.head)) is not None]
        # A layer that too few of them drew has no consensus, and keeps whatever truth it has.
        if len(drawn) >= CONSENSUS_METHODS[method].min_readers:
            masks[layer.name] = MERGERS[method](drawn)
    note = f"{CONSENSUS_METHODS[method].title} of {', '.join(str(reading.reader) for reading in readings)}"[:200]
    with transaction.atomic():
        lock_scan(scan)
        if list(opinions().filter(scan=scan).values_list("pk", "head")) != [(r.pk, r.head) for r in readings]:
            raise InputError("A reading changed meanwhile. Try again.")
        merged = store_confirmed(scan, masks, source=Reading.Source.CONSENSUS, note=note)
        # What any of its readers drew with AI help flatters the model just as their own reading would.
        merged.ai_layer_ids = sorted({layer for reading in readings for layer in reading.ai_layer_ids})
        merged.save(update_fields=["ai_layer_ids"])
        if not merged.decisions.filter(revision=merged.head, note=note, created_at__gte=job.created_at).exists():
            audit(Action.CHANGED, merging_in_words(method, readings, merged, masks), scan=scan)
            ends = job.arguments.get("end_readings", False)
            approve(merged, job.requested_by, revision=merged.head, note=note, end_readings=ends)
    # Blinded readers see the Jobs page too, so it names nobody.
    summary = f"{CONSENSUS_METHODS[method].title} of {len(readings)} readings: now the ground truth."
    return {"summary": summary, "reading": merged.pk}

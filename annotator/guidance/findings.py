"""Describing a lesion in as few answers as possible."""

from collections.abc import Mapping

import numpy as np
from django.db import transaction
from numpy.typing import NDArray

from active_learning.concepts.findings import interview
from active_learning.concepts.lexicon import lexicon
from annotator.annotation.marks import shown_slices
from annotator.annotation.models import Reading
from annotator.audit.changes import changes_between
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.guidance.models import Finding
from annotator.guidance.sources import container_and_roi, engines_of, load_engine
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.masks import UNSURE, labels_of, unpack_slice

MOST_FINDINGS = 500


def require_open(reading: Reading) -> None:
    if reading.status != Reading.Status.OPEN:
        raise InputError("This reading is finished. Reopen it to change its findings.")


def describe_lesion(reading: Reading, layer: Layer, slice_index: int, row: int, column: int) -> Finding:
    """The finding of the saved lesion that holds a voxel: the one begun earlier, or a new one."""
    # Imported here, so that no page waits for SciPy or the compiled texture code.
    from active_learning.regions.lesions import lesion_features

    require_open(reading)
    scan, lesion = reading.scan, _lesion_at(reading, layer, slice_index, row, column)
    place = {"layer_id": layer.id, "slice_index": slice_index}
    begun = (each for each in reading.findings.filter(**place) if lesion[each.row, each.column])
    finding = next(begun, None) or Finding(reading=reading, row=row, column=column, **place)
    if finding.pk is None and reading.findings.count() >= MOST_FINDINGS:
        raise InputError(f"A reading may hold {MOST_FINDINGS} findings.")
    _, roi = container_and_roi(scan, layer)
    finding.features = lesion_features(scan.volume(at_once=True), roi, layer.recipe, slice_index, lesion).tolist()
    is_new = finding.pk is None
    _infer(finding)
    with transaction.atomic():
        finding.save()
        if is_new:
            audit(Action.CHANGED, f"Began finding {finding.pk}, in {layer.name} on slice {slice_index + 1}", scan=scan)
    nothing_to_audit()
    return finding


@transaction.atomic
def delete_finding(finding: Finding) -> None:
    require_open(finding.reading)
    audit(
        Action.DELETED, f"Deleted finding {finding.pk}, on slice {finding.slice_index + 1}", scan=finding.reading.scan
    )
    finding.delete()


def _lesion_at(reading: Reading, layer: Layer, slice_index: int, row: int, column: int) -> NDArray[np.bool_]:
    from skimage.segmentation import flood

    shape = reading.scan.grid.shape
    if not (np.less((slice_index, row, column), shape)).all():
        raise InputError("That point lies outside the scan.")
    packed = getattr(shown_slices(reading, layer).get(slice_index), "marks", None)
    labels = labels_of(unpack_slice(packed, shape[1:])) if packed else np.zeros(shape[1:], np.uint8)
    if labels[row, column] in (0, UNSURE):
        raise InputError(f"Nothing is drawn there in the layer {layer.name}. Click inside an outline.")
    return flood((labels != 0) & (labels != UNSURE), (row, column))


@transaction.atomic
def answer(finding: Finding, answers: Mapping[str, str | None]) -> Finding:
    """Record answers by concept; None takes one back."""
    require_open(finding.reading)
    layer = finding.reading.scan.project.layer_by_id(finding.layer_id)
    states = {concept.name: concept.states for concept in lexicon(layer.recipe).lesion}
    for name, state in answers.items():
        if name not in states:
            raise InputError(f"The lexicon has no concept {name!r}.")
        if state is not None and state not in states[name]:
            raise InputError(f"The answers for {name} are: {', '.join(states[name])}.")
    stored = Finding.objects.select_for_update().values_list("answered", flat=True).get(pk=finding.pk)
    finding.answered = {name: state for name, state in {**stored, **answers}.items() if state is not None}
    if changed := changes_between(stored, finding.answered):
        audit(Action.CHANGED, f"Changed finding {finding.pk}: {changed}", scan=finding.reading.scan)
    nothing_to_audit()
    _infer(finding)
    finding.save()
    return finding


def _infer(finding: Finding) -> None:
    """Where the reader gets no AI help with the layer, nothing is inferred and every question is asked."""
    reading = finding.reading
    layer = reading.scan.project.layer_by_id(finding.layer_id)
    features = np.array(finding.features, dtype=np.float32) if layer.id in reading.ai_layer_ids else None
    learned = engines_of(layer).last()
    observer = load_engine(learned.file).findings if learned else None
    outcome = interview(lexicon(layer.recipe).lesion, observer, features, finding.answered)
    finding.inferred = {
        name: {"state": state, "probability": round(probability, 3)}
        for name, (state, probability) in outcome.inferred.items()
    }
    finding.question = outcome.question or ""

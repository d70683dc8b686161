"""Comparing readers' confirmed work with a model's proposals. The engine learns from the differences."""

from collections.abc import Callable

import numpy as np

from active_learning.regions.appearance import look_of
from active_learning.regions.canvas import Canvas, Frame
from active_learning.regions.segmenter import predict
from active_learning.regions.tiles import Tiles
from active_learning.selection.error_data import LesionData, TileData, write_error_data
from active_learning.selection.exemplars import exemplars
from annotator.annotation.models import ReadingLayer
from annotator.annotation.truth import truth_mask, truths
from annotator.guidance.models import ErrorData
from annotator.guidance.sources import container_and_roi, scan_pipeline
from annotator.guidance.storing import digest, replace_for_scan
from annotator.iterations.in_use import learned_patients
from annotator.iterations.models import ModelVersion
from annotator.projects.models import Project
from annotator.scans.models import Scan, Split
from annotator.stored_rows import delete_with_files
from imaging.layers import Layer
from imaging.masks import IGNORE

MOST_SCANS = 60
# Up to this many confirmed slices are all used, even those that fall between the slices that ranking looks at.
FEW_SLICES = 50


def refresh_error_data(project: Project, layer: Layer, progress: Callable[[float], None]) -> None:
    """For the training scans that were worked on last. Held-out patients are never learned from."""
    found = truths(project, layer, Split.TRAIN).filter(scan__is_xray=False)
    parts = list(found.order_by("-reading__edited_at")[:MOST_SCANS])
    rows = ErrorData.objects.filter(layer=layer.id)
    delete_with_files(rows.exclude(reading__in=[part.reading_id for part in parts]))
    current = set(rows.values_list("basis", flat=True))
    for done, part in enumerate(parts):
        basis = digest(part.reading_id, part.revision, part.absent, project.layers_revision)
        if basis not in current and (scan := project.scans.filter(pk=part.scan_id).first()):
            progress(done / len(parts))
            _compare(scan, layer, part, basis)


def version_before_learning(scan: Scan, layer: Layer) -> ModelVersion | None:
    """The newest model that never trained on the patient. A later one would make too few errors on them."""
    versions = scan.project.model_versions.filter(layer=layer.id, accepted=True).exclude(patients=scan.patient_id)
    return next((each for each in versions.reverse() if not learned_patients(each).filter(pk=scan.patient_id)), None)


def _compare(scan: Scan, layer: Layer, part: ReadingLayer, basis: str) -> None:
    volume, truth, (container, roi) = scan.volume(), truth_mask(part, layer), container_and_roi(scan, layer)
    known = np.flatnonzero([(plane != IGNORE).any() for plane in truth])
    ranked = Frame.around(roi, volume).indices
    canvas = Canvas.of(volume, roi, layer.recipe, np.union1d(ranked, known) if len(known) <= FEW_SLICES else ranked)
    version, prediction = version_before_learning(scan, layer), None
    if version:
        prediction = predict(scan_pipeline(scan, layer, version, container), layer.name, volume, canvas)
    tiles = TileData.of(Tiles.of(prediction), truth) if prediction else None
    lesions, places = LesionData.of(canvas, truth, prediction), exemplars(canvas, truth)
    looks = np.array([look_of(canvas, *place) for place in places], dtype=np.float32).tobytes()
    row = ErrorData(
        scan=scan, layer_id=layer.id, reading_id=part.reading_id, basis=basis, model=version, places=places, looks=looks
    )
    replace_for_scan(row, lambda file: write_error_data(file, tiles, lesions))

"""Turning readers' confirmed work into lessons. It takes no click of theirs."""

from collections.abc import Callable

import numpy as np
from django.db.models import QuerySet

from active_learning.regions.appearance import look_of
from active_learning.regions.canvas import Canvas, Frame
from active_learning.regions.segmenter import predict
from active_learning.regions.tiles import Tiles
from active_learning.selection.error_data import LesionLesson, TileLesson, write_lessons
from active_learning.selection.exemplars import exemplars
from annotator.annotation.marks import read_truth
from annotator.annotation.models import Reading
from annotator.annotation.truth import truth_readings
from annotator.guidance.models import Lesson
from annotator.guidance.sources import lesion_versions, lungs_of
from annotator.guidance.storing import replace_for_scan
from annotator.iterations.in_use import load_model
from annotator.iterations.models import ModelVersion
from annotator.projects.models import Project
from annotator.scans.models import Scan, Split
from annotator.stored_rows import delete_with_files
from imaging.layers import LESIONS
from imaging.masks import IGNORE

MOST_LESSONS = 60
# So few confirmed slices are all looked at, even where they fall between the slices that are surveyed.
FEW_SLICES = 50


def teaching_readings(project: Project) -> QuerySet[Reading]:
    """The training scans worked on last. Held-out patients teach nothing, here as anywhere."""
    readings = truth_readings(project).filter(scan__patient__split=Split.TRAIN, scan__is_xray=False)
    confirmed = readings.filter(slices__layer=LESIONS, slices__current=True, slices__any_confirmed=True).values("pk")
    return readings.filter(pk__in=confirmed).order_by("-edited_at")[:MOST_LESSONS]


def refresh_lessons(project: Project, progress: Callable[[float], None]) -> None:
    readings = list(teaching_readings(project))
    lessons = Lesson.objects.filter(scan__project=project)
    delete_with_files(lessons.exclude(reading__in=readings))
    current = set(lessons.values_list("reading", "revision"))
    for done, reading in enumerate(readings):
        if (reading.pk, reading.head) not in current:
            progress(done / len(readings))
            write_lesson(reading)


def unaware_version(scan: Scan) -> ModelVersion | None:
    """The newest model that never trained on the patient. A later one would have their corrections by heart."""
    return lesion_versions(scan.project).filter(accepted=True).exclude(patients=scan.patient).last()


def write_lesson(reading: Reading) -> None:
    scan, truth = reading.scan, read_truth(reading, LESIONS, at=reading.head)
    if truth is None:  # Unconfirmed again meanwhile.
        return
    volume, lungs, layer = scan.volume(), lungs_of(scan), scan.project.layer(LESIONS)
    known = np.flatnonzero([(plane != IGNORE).any() for plane in truth])
    surveyed = Frame.around(lungs, volume).indices
    canvas = Canvas.of(volume, lungs, np.union1d(surveyed, known) if len(known) <= FEW_SLICES else surveyed)
    version, prediction = unaware_version(scan), None
    if version and (model := load_model(version)).values == layer.values:
        prediction = predict(model, layer, volume, canvas)
    tiles = TileLesson.of(Tiles.of(prediction), truth) if prediction else None
    lesions, places = LesionLesson.of(canvas, truth, prediction), exemplars(canvas, truth)
    looks = np.array([look_of(canvas, *place) for place in places], dtype=np.float32).tobytes()
    lesson = Lesson(scan=scan, reading=reading, revision=reading.head, places=places, looks=looks)
    lesson.model = version if prediction else None
    replace_for_scan(lesson, lambda file: write_lessons(file, tiles, lesions))

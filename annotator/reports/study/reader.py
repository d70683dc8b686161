"""A simulated reader, who finishes a scan by copying its reference masks."""

import numpy as np
from django.db import transaction

from active_learning.simulation.effort import Effort, effort_by_hand
from annotator.annotation.choosing_truth import settle
from annotator.annotation.finishing import close_reading, mark_finished
from annotator.annotation.marks import read_marks
from annotator.annotation.models import Reading
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.annotation.truth import truth_mask, truths
from annotator.reports.models import SimulatedEffort
from annotator.scans.models import Scan
from imaging.masks import IGNORE, confirm, labels_of, pack_slice


def read_simulated(scan: Scan, source: Scan) -> None:
    """Make the slices asked for equal the truth of `source`, and record the effort in counts, with no time."""
    reading, asked = open_reading(scan, None, Reading.Source.SIMULATED), scan.asked_slices
    edits, effort, unaided = [], Effort(), Effort()
    for layer in scan.project.layers:
        original = source.project.layer(layer.name)
        if (part := truths(source.project, original).filter(scan=source).first()) is None:
            continue
        truth, shown = truth_mask(part, original), labels_of(read_marks(reading, layer))
        effort += effort_by_hand(shown[asked], truth[asked], scan.grid.spacing_mm[1:])
        unaided += effort_by_hand(np.zeros_like(shown[asked]), truth[asked], scan.grid.spacing_mm[1:])
        edits += [
            SliceEdit(
                layer.name, index, pack_slice(confirm(truth[index])), not np.array_equal(shown[index], truth[index])
            )
            for index in asked
            if truth[index].min() != IGNORE
        ]
    with transaction.atomic():
        save_revision(reading, edits, based_on=reading.head, seen=asked, note="Simulated")
        SimulatedEffort.objects.create(
            reading=reading,
            slices=effort.slices,
            contour_mm=effort.contour_mm,
            unaided_slices=unaided.slices,
            unaided_contour_mm=unaided.contour_mm,
        )
        mark_finished(reading, scan.project.layers)
        close_reading(reading)
        settle(scan)

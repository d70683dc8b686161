"""A simulated reader, who finishes a scan by copying its reference masks."""

import numpy as np
from django.db import transaction
from django.utils import timezone

from active_learning.effort import Effort, effort_by_hand
from annotator.annotation.marks import read_marks, read_truth
from annotator.annotation.models import Reading
from annotator.annotation.readings import open_reading, set_status
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.scans.models import Scan
from imaging.masks import IGNORE, confirm, labels_of, pack_slice


def read_simulated(scan: Scan, reference: Reading) -> None:
    """Put right and confirm the slices asked for, and record the effort in counts, with no time."""
    reading, asked = open_reading(scan, None, Reading.Source.SIMULATED), scan.asked_slices
    edits, effort = [], Effort()
    for layer in scan.project.layers:
        if (truth := read_truth(reference, layer.name)) is None:
            continue
        shown = labels_of(read_marks(reading, layer.name))
        effort += effort_by_hand(shown[asked], truth[asked], scan.grid.spacing_mm[1:])
        edits += [
            SliceEdit(
                layer.name, index, pack_slice(confirm(truth[index])), not np.array_equal(shown[index], truth[index])
            )
            for index in asked
            if truth[index].min() != IGNORE
        ]
    now = timezone.now()
    with transaction.atomic():
        save_revision(reading, edits, based_on=reading.head, seen=asked, note="Simulated")
        # Putting one slice of one layer right counts as one stroke.
        counts = {"strokes": effort.slices, "contour_mm": effort.contour_mm}
        reading.work.create(iteration=reading.iteration, started_at=now, ended_at=now, seconds=0, **counts)
        set_status(reading, Reading.Status.FINISHED)

"""Measuring the burden of disease in a reading, or in a scan's ground truth."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from annotator.annotation.marks import read_marks
from annotator.annotation.models import Reading
from annotator.annotation.truth import truth_mask, truths
from annotator.diagnosis.models import Burden
from annotator.diagnosis.ordering import why_no_burden
from annotator.diagnosis.plots import burden_plots
from annotator.diagnosis.stamps import borrowed_lungs, current_burden, stamp_of, truth_stamps
from annotator.iterations.in_use import proposed_mask
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.burden.layers import chest_layers
from imaging.burden.measures import Chest
from imaging.burden.surface import surface_points
from imaging.errors import InputError
from imaging.layers import Layer, layer_with
from imaging.masks import IGNORE, Mask, labels_of, truth_of
from imaging.progress import Progress
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE

# A layer's labels, and whether every voxel of it is confirmed and sure.
Measurable = tuple[Mask, bool]


def as_seen(reading: Reading, layer: Layer) -> Measurable:
    marks = read_marks(reading, layer, reading.head)
    return labels_of(marks), all((truth_of(image) != IGNORE).all() for image in marks)


def as_truth(scan: Scan, layer: Layer) -> Measurable:
    """Where the lungs are not confirmed, the proposed ones stand in."""
    truth = truths(scan.project, layer).filter(scan=scan).first()
    mask = truth_mask(truth, layer) if truth else np.full(scan.grid.shape, IGNORE, dtype=np.uint8)
    whole = bool(mask.max() < IGNORE)
    if layer.recipe == LUNG_RECIPE and not whole:
        mask = np.where(mask == IGNORE, proposed_mask(scan, layer), mask)
    return mask, whole


def measured(scan: Scan, layers: Mapping[Layer, Measurable], *, draw: bool) -> dict[str, Any]:
    """The fields of a `Burden`."""
    chest = Chest(scan.volume(), list(layers), {layer.name: mask for layer, (mask, _) in layers.items()}, scan.measured)
    confirmed = {layer.recipe for layer, (_, whole) in layers.items() if whole}
    figures, surfaces = chest.figures(), None
    if draw and chest.has_size:
        surfaces = {part: surface_points(region, scan.grid).tolist() for part, region in chest.parts.items()}
    return {
        "scan": scan,
        "confirmed": LUNG_LESION_RECIPE in confirmed,
        "lungs_confirmed": LUNG_RECIPE in confirmed,
        "figures": figures,
        "surfaces": surfaces,
        "plots": burden_plots(figures["histogram"], surfaces, chest.bispectrum) if draw else "",
    }


def measure(reading: Reading) -> Burden:
    """Of the masks as the reader sees them, proposals included. The result says whether they were confirmed."""
    scan = reading.scan
    if reason := why_no_burden(scan.project):
        raise InputError(reason)
    if kept := current_burden(reading):
        return kept
    stamp, borrowed = stamp_of(reading), borrowed_lungs(reading)
    layers = {
        layer: as_truth(scan, layer) if layer == borrowed else as_seen(reading, layer)
        for layer in chest_layers(scan.project.layers)
    }
    return Burden.objects.update_or_create(
        reading=reading, defaults=measured(scan, layers, draw=True) | {"stamp": stamp}
    )[0]


def measure_truths(project: Project, progress: Progress) -> Iterator[Burden]:
    """Of every scan with confirmed lung lesions. Each layer is taken from the reading that holds its truth."""
    if not (lesions := layer_with(project.layers, LUNG_LESION_RECIPE)):
        return
    layers, scans = chest_layers(project.layers), project.scans.filter(pk__in=truths(project, lesions).values("scan"))
    stamps = truth_stamps(project, layers, scans)
    for done, scan in enumerate([scan for scan in scans.order_by("pk") if scan.pk in stamps]):
        progress(done / len(stamps), "Measuring the masks")
        burden = scan.burdens.filter(reading=None, stamp=stamps[scan.pk]).first()
        if burden is None:
            fields = measured(scan, {layer: as_truth(scan, layer) for layer in layers}, draw=False)
            burden, _ = scan.burdens.update_or_create(reading=None, defaults=fields | {"stamp": stamps[scan.pk]})
        yield burden


def run_measuring(job: Job, progress: Progress) -> dict[str, Any]:
    if not (reading := Reading.objects.filter(pk=job.arguments["reading_id"]).first()):
        raise InputError("The scan has been deleted.")
    measure(reading)
    return {"summary": "The masks are measured."}

"""Measuring the burden of disease in a reading, or in a scan's ground truth."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from annotator.annotation.marks import read_marks
from annotator.annotation.models import Reading
from annotator.annotation.truth import truth_mask, truths
from annotator.diagnosis.models import Burden
from annotator.diagnosis.plots import burden_plots
from annotator.diagnosis.stamps import borrowed_lungs, current_burden, stamp_of, truth_stamps
from annotator.iterations.in_use import proposed_mask
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.burden.layers import chest_layers, has_lung_lesions
from imaging.burden.measures import Chest
from imaging.burden.surface import surface_points
from imaging.burden.volumes import label_volumes_ml
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.masks import IGNORE, Mask, labels_of, truth_of
from imaging.progress import Progress
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE

# A layer's labels, and whether every voxel of it is confirmed and sure.
Measurable = tuple[Mask, bool]
NO_CHEST = {"confirmed": False, "lungs_confirmed": False, "figures": None, "surfaces": None, "plots": ""}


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


def measured(
    scan: Scan, layers: Iterable[Layer], read: Callable[[Layer], Measurable], *, of_chest: bool, draw: bool
) -> dict[str, Any]:
    """The fields of a `Burden`. Only the chest's measures need the voxels, or more than one mask at a time."""
    volumes, chest, needed = {}, {}, chest_layers(scan.project.layers) if of_chest else []
    for layer in dict.fromkeys([*layers, *needed]):
        mask, whole = read(layer)
        ml = label_volumes_ml(mask, layer, scan.grid) if scan.measured and scan.slices > 1 else []
        volumes[str(layer.id)] = {"confirmed": whole, "ml": dict(zip(map(str, layer.values), ml, strict=False))}
        if layer in needed:
            chest[layer] = mask, whole
    return {"scan": scan, "volumes": volumes} | (chest_measures(scan, chest, draw=draw) if chest else NO_CHEST)


def chest_measures(scan: Scan, layers: Mapping[Layer, Measurable], *, draw: bool) -> dict[str, Any]:
    chest = Chest(scan.volume(), list(layers), {layer.name: mask for layer, (mask, _) in layers.items()}, scan.measured)
    confirmed = {layer.recipe for layer, (_, whole) in layers.items() if whole}
    figures, surfaces = chest.figures(), None
    if draw and chest.has_size:
        surfaces = {part: surface_points(region, scan.grid).tolist() for part, region in chest.parts.items()}
    return {
        "confirmed": LUNG_LESION_RECIPE in confirmed,
        "lungs_confirmed": LUNG_RECIPE in confirmed,
        "figures": figures,
        "surfaces": surfaces,
        "plots": burden_plots(figures["histogram"], surfaces, chest.bispectrum) if draw else "",
    }


def measure(reading: Reading) -> Burden:
    """Of the masks as the reader sees them, proposals included. The result says whether they were confirmed."""
    scan = reading.scan
    if kept := current_burden(reading):
        return kept
    stamp, borrowed, layers = stamp_of(reading), borrowed_lungs(reading), scan.project.layers

    def read(layer: Layer) -> Measurable:
        return as_truth(scan, layer) if layer == borrowed else as_seen(reading, layer)

    fields = measured(scan, layers, read, of_chest=has_lung_lesions(layers), draw=True)
    return Burden.objects.update_or_create(reading=reading, defaults=fields | {"stamp": stamp})[0]


def measure_truths(project: Project, progress: Progress, only: Layer | None = None) -> Iterator[Burden]:
    """Of every scan with a ground truth, or `only` with that layer's. Each layer comes from its own truth."""
    scans, drawn = project.scans.filter(pk__in=truths(project, only).values("scan")), defaultdict(set)
    stamps = truth_stamps(project, project.layers, scans)
    for scan_id, layer_id in truths(project).values_list("scan", "layer"):
        drawn[scan_id].add(layer_id)
    for done, scan in enumerate([scan for scan in scans.order_by("pk") if scan.pk in stamps]):
        progress(done / len(stamps), "Measuring the masks")
        burden = scan.burdens.filter(reading=None, stamp=stamps[scan.pk]).first()
        if burden is None:
            layers = [layer for layer in project.layers if layer.id in drawn[scan.pk]]
            fields = measured(scan, layers, partial(as_truth, scan), of_chest=has_lung_lesions(layers), draw=False)
            burden, _ = scan.burdens.update_or_create(reading=None, defaults=fields | {"stamp": stamps[scan.pk]})
        yield burden


def run_measuring(job: Job, progress: Progress) -> dict[str, Any]:
    if not (reading := Reading.objects.filter(pk=job.arguments["reading_id"]).first()):
        raise InputError("The scan has been deleted.")
    measure(reading)
    return {"summary": "The masks are measured."}

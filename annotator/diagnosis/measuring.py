"""Measuring the burden of disease in a reading."""

from collections.abc import Iterator
from typing import Any

from annotator.annotation.marks import read_marks
from annotator.annotation.models import Reading
from annotator.annotation.proposals import proposal_mask
from annotator.annotation.truth import truth_readings
from annotator.diagnosis.models import Burden
from annotator.diagnosis.ordering import current_burden, stamp_of
from annotator.diagnosis.plots import burden_plots
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.burden.measures import Chest
from imaging.burden.severity import LOBES_LAYER
from imaging.burden.surface import surface_points
from imaging.errors import InputError
from imaging.layers import LESIONS, LUNGS
from imaging.masks import IGNORE, Mask, labels_of, truth_of
from imaging.progress import Progress
from models_zoo.classical import propose


def proposed_lungs(scan: Scan) -> Mask:
    """After an import from the command line, no worker may have proposed any yet."""
    if proposal := scan.proposals.filter(layer=LUNGS, current=True).first():
        return proposal_mask(proposal)
    return propose(scan.volume(), [scan.project.layer(LUNGS)])[LUNGS]


def measure(reading: Reading, *, draw: bool = False) -> Burden:
    """Of the masks as the reader sees them, proposals included. The result says whether they were confirmed."""
    if (kept := current_burden(reading)) and (kept.plots or not draw):
        return kept
    scan, stamp = reading.scan, stamp_of(reading)
    layers = [layer for layer in scan.project.layers if layer.name in (LUNGS, LESIONS, LOBES_LAYER)]
    masks = {layer.name: read_marks(reading, layer.name, reading.head) for layer in layers}
    confirmed = {name for name, marks in masks.items() if all((truth_of(image) != IGNORE).all() for image in marks)}
    masks = {name: labels_of(marks) for name, marks in masks.items()}
    # Lesion masks are often imported alone, and a percentage needs lungs.
    if reading.source == Reading.Source.IMPORTED and LUNGS in masks and not masks[LUNGS].any():
        masks[LUNGS], confirmed = proposed_lungs(scan), confirmed - {LUNGS}
    chest = Chest(scan.volume(), layers, masks, scan.measured)
    figures, surfaces = chest.figures(), None
    if draw and chest.has_size:
        surfaces = {name: surface_points(getattr(chest, name), scan.grid).tolist() for name in (LUNGS, LESIONS)}
    fields = {
        "stamp": stamp,
        "confirmed": LESIONS in confirmed,
        "lungs_confirmed": LUNGS in confirmed,
        "figures": figures,
        "surfaces": surfaces,
        "plots": burden_plots(figures["histogram"], surfaces, chest.bispectrum) if draw else "",
    }
    return Burden.objects.update_or_create(reading=reading, defaults=fields)[0]


def measure_truths(project: Project, progress: Progress) -> Iterator[Burden]:
    readings = list(truth_readings(project))
    for done, reading in enumerate(readings):
        progress(done / len(readings), "Measuring the masks")
        yield measure(reading)


def run_measuring(job: Job, progress: Progress) -> dict[str, Any]:
    if not (reading := Reading.objects.filter(pk=job.arguments["reading_id"]).first()):
        raise InputError("The scan has been deleted.")
    measure(reading, draw=True)
    return {"summary": "The masks are measured."}

"""The job that fills a demo project."""

from typing import Any

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.jobs.models import Job
from annotator.scans.models import Split
from annotator.scans.patients import patient_named
from annotator.scans.storing import checksum_of, store_scan
from fixtures.phantom import chest_phantom
from imaging.grid import Grid
from imaging.layers import LESIONS, LUNGS
from imaging.progress import Progress
from imaging.volume import Volume

SHAPE = (24, 256, 256)
SPLITS = [Split.TRAIN] * 6 + [Split.VALIDATION] * 2


def add_phantoms(job: Job, progress: Progress) -> dict[str, Any]:
    for number, split in enumerate(SPLITS, start=1):
        progress((number - 1) / len(SPLITS), f"Phantom {number} of {len(SPLITS)}")
        phantom = chest_phantom(number, SHAPE)
        volume = Volume(phantom.hu, Grid.axial(SHAPE, phantom.spacing_mm))
        name = f"phantom-{number}"
        patient = patient_named(job.project, name, split)
        scan = store_scan(volume, patient=patient, name=name, checksum=checksum_of(volume), site="synthetic")
        if split == Split.VALIDATION:
            masks = {LUNGS: phantom.lungs, LESIONS: phantom.lesions}
            store_confirmed(scan, masks, source=Reading.Source.IMPORTED, note="The phantom's true masks")
    return {"summary": f"The project {job.project.name} holds {len(SPLITS)} synthetic phantoms."}

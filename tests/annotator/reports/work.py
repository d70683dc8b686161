"""Readings and iterations with figures that can be worked out by hand."""

from dataclasses import asdict

import nibabel
import numpy as np
from click.testing import CliRunner

from annotator.annotation.finishing import finish_reading, store_confirmed
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.cli import main
from annotator.iterations.choosing import activate
from annotator.iterations.in_use import in_use
from annotator.iterations.models import ValidationScore
from annotator.jobs.models import Job
from annotator.reports.scoring import score_readings
from imaging.masks import confirm, pack_slice
from models_zoo.networks.settings import settings_for
from tests.factories import add_scan

SHAPE = (8, 64, 64)


def command(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def block(width, label=1, index=3):
    """A bar ten rows high. Two of widths a <= b have Dice 2a / (a + b)."""
    mask = np.zeros(SHAPE, dtype=np.uint8)
    mask[index, 20:30, 10 : 10 + width] = label
    return mask


def read_scan(scan, reader, lesions, *, lungs=None, minutes=0):
    """Confirm the slices asked for, and finish."""
    reading = open_reading(scan, reader)
    masks = {"lungs": np.zeros_like(lesions) if lungs is None else lungs, "lesions": lesions}
    edits = [
        SliceEdit(name, i, pack_slice(confirm(mask[i]))) for name, mask in masks.items() for i in scan.asked_slices
    ]
    save_revision(reading, edits, based_on=reading.head, seen=scan.asked_slices, author=reader)
    finish_reading(reading)
    Reading.objects.filter(pk=reading.pk).update(work_seconds=60 * minutes)
    return reading


def propose(scan, mask):
    """As if what is in use had proposed these lesions."""
    used = in_use(scan.project)["lesions"]
    source = Proposal.Source.MODEL if used.version else Proposal.Source.CLASSICAL
    store_proposal(scan, used.layer, mask, source=source, model=used.version, method=used.method)


def score(project):
    return score_readings(Job(project=project), lambda *_: None)["summary"]


def corrected_scan(project, reader, name, *, proposed, final, minutes=0, **details):
    scan = add_scan(project, name=name, **details)
    propose(scan, proposed)
    reading = read_scan(scan, reader, final, minutes=minutes)
    score(project)
    return reading


def record_iteration(project, dice_by_patient, *, assisted=False, accepted=True):
    project.iteration += 1
    project.save()
    iteration = project.iterations.create(number=project.iteration, scans=2, slices=16)
    losses = [[step, 1 / (1 + step * project.iteration / 40)] for step in range(200)]
    version = iteration.versions.create(
        project=project,
        layer_id=project.layer("lesions").id,
        file=f"model {project.iteration}",
        record={
            "losses": losses,
            "scans": 2,
            "slices": 16,
            "settings": asdict(settings_for(project.layers[0], "fast", 0)),
        },
        accepted=accepted,
        active=False,
    )
    if accepted:
        activate(version)
    for patient, dice in dice_by_patient.items():
        ValidationScore.objects.create(
            version=version, patient=patient, dice=dice, previous_dice=0.4, assisted=assisted
        )
    return version


def confirmed_scan(project, name, lesions, **details):
    scan = add_scan(project, name=name, **details)
    store_confirmed(scan, {"lesions": lesions}, source=Reading.Source.IMPORTED)
    return scan


def write_mask(folder, scan, mask):
    affine = np.diag([-1, -1, 1, 1]) @ scan.grid.affine[:, [2, 1, 0, 3]]
    nibabel.save(nibabel.Nifti1Image(mask.T, affine), folder / f"{scan.name}.nii.gz")

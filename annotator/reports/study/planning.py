"""Setting a simulated study up."""

import random
from dataclasses import replace

from django.db import transaction

from annotator.accounts.models import User
from annotator.annotation.models import ReadingLayer
from annotator.annotation.truth import truths
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.jobs.kinds import STUDY
from annotator.jobs.models import Job
from annotator.jobs.queueing import record_job
from annotator.naming import unused_name
from annotator.projects.models import Project, Role
from annotator.projects.services import create_project
from annotator.reports.models import Study
from annotator.scans.models import Split
from imaging.errors import InputError
from imaging.layers import Layer, main_layers

MAX_SCANS_PER_ROUND = 20
MAX_HELD_OUT_SCANS = 50


def usable(source: Project) -> tuple[list[Layer], list[ReadingLayer]]:
    """The layers to study, and the finished truths of the one that has most. All those scans have all the layers.

    Effort is summed over layers, so scans can only be compared if each has the same ones.
    """
    finished = truths(source).filter(finished=True, unreviewed=[]).order_by("scan__name")
    by_layer = {layer: list(finished.filter(layer=layer.id)) for layer in source.layers}
    most = max((by_layer[layer] for layer in [*main_layers(source.layers), *source.layers]), key=len)
    scans = {part.scan_id for part in most}
    kept = {layer.name: layer for layer, parts in by_layer.items() if scans <= {part.scan_id for part in parts}}
    return [layer if layer.within in kept else replace(layer, within="") for layer in kept.values()], most


def record_study(
    source: Project, *, iterations: int, seconds: float | None = None, seed: int = 0, by: User | None = None
) -> Job:
    """Create the study's project, which the source's leads lead, and its job, for the caller to send or to run."""
    if source.simulated:
        raise InputError("This project is a simulated study itself. Start another from the project it was made from.")
    layers, parts = usable(source)
    random.Random(seed).shuffle(parts)
    by_split = {split: [part.reading_id for part in parts if part.scan.patient.split == split] for split in Split}
    training = by_split[Split.TRAIN][: MAX_SCANS_PER_ROUND * (iterations + 1)]
    if len(training) < iterations:
        raise InputError(
            f"A study needs a finished training scan for each iteration: {iterations}, and the project has "
            f"{len(training)}."
        )
    held_out = by_split[Split.VALIDATION][:MAX_HELD_OUT_SCANS] + by_split[Split.TEST][:MAX_HELD_OUT_SCANS]
    with transaction.atomic():
        name = unused_name(f"{source.name[:80]} (simulated)", Project.objects.all(), separator=" ")
        project = create_project(name, layers, simulated=True, synthetic=source.synthetic, auto_train=False)
        Study.objects.create(project=project, source=source)
        for membership in source.memberships.filter(role=Role.LEAD):
            project.memberships.create(user=membership.user, role=Role.LEAD)
        plan = {"iterations": iterations, "seconds": seconds or source.train_seconds}
        audit(Action.ASKED, f"Asked for a simulated study, in the new project {name!r}", project=source)
        return record_job(STUDY, project, by=by, training=training, held_out=held_out, **plan)

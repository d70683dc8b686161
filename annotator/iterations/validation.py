"""Measuring proposers on the validation patients. Each is measured once for a given truth, so it has one figure."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

from django.db import transaction
from django.db.models import Exists, OuterRef

from annotator.annotation.models import ReadingLayer
from annotator.annotation.truth import truths
from annotator.iterations.examples import examples_of
from annotator.iterations.in_use import FOREIGN, InUse, basis_of, in_use, pipeline_for
from annotator.iterations.models import ProposerScore
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Split
from imaging.progress import Progress, part_of
from models_zoo.evaluation import evaluate


def measure(
    project: Project, proposers: Mapping[str, InUse], name: str, parts: Sequence[ReadingLayer], progress: Progress
) -> dict[int, ProposerScore]:
    """By patient, the score of one layer's proposer against `parts`. Patients that it has learned from are left out."""
    layer, version, basis = proposers[name].layer, proposers[name].version, basis_of(proposers, name)
    foreign = version.record.get(FOREIGN, []) if version else []
    learned = set(project.scans.filter(checksum__in=foreign).values_list("patient", flat=True))
    by_patient = defaultdict(list)
    for part in parts:
        if part.layer_id == layer.id and part.scan.patient_id not in learned:
            by_patient[part.scan.patient_id].append(part)
    digests = {patient: digest_of(own) for patient, own in by_patient.items()}
    stored = ProposerScore.objects.filter(layer=layer.id, basis=basis)
    scores = {score.patient_id: score for score in stored if digests.get(score.patient_id) == score.truth}
    if left := [part for patient, own in by_patient.items() if patient not in scores for part in own]:
        (measured,) = evaluate(pipeline_for(proposers), name, examples_of(project, left), progress=progress)
        for patient, score in measured.items():
            scores[patient] = ProposerScore(
                layer_id=layer.id,
                patient_id=patient,
                basis=basis,
                truth=digests[patient],
                dice=score.mean_dice,
                label_dice={str(value): dice for value, dice in score.label_dice.items()},
                assisted=any(part.assisted for part in by_patient[patient]),
            )
    with transaction.atomic():
        remaining = set(lock_project(project).patients.filter(pk__in=scores).values_list("pk", flat=True))
        stored.exclude(pk__in=[score.pk for score in scores.values() if score.pk]).delete()
        ProposerScore.objects.bulk_create(scores[patient] for patient in remaining if not scores[patient].pk)
    return scores


def digest_of(parts: Sequence[ReadingLayer]) -> str:
    pins = [(part.reading_id, part.revision, part.unreviewed) for part in parts]
    return hashlib.sha256(repr(pins).encode()).hexdigest()


def validate_in_use(job: Job, progress: Progress) -> dict[str, Any]:
    """The job that follows a rollback, a choice of method or a change of labels."""
    proposers, parts = in_use(job.project), list(truths(job.project, split=Split.VALIDATION))
    for done, name in enumerate(proposers):
        measure(
            job.project, proposers, name, parts, part_of(progress, done / len(proposers), (done + 1) / len(proposers))
        )
    return {"summary": "Measured what is in use on the validation patients."}


@dataclass(frozen=True)
class Figure:
    """Means over validation patients, of each one's mean over labels and of each label by name."""

    dice: float
    label_dice: dict[str, float]
    scores: list[ProposerScore]

    @classmethod
    def of(cls, used: InUse, scores: list[ProposerScore]) -> Self:
        label_dice = {
            label.name: fmean(found)
            for label in used.layer.labels
            if (
                found := [
                    score.label_dice[str(label.value)] for score in scores if str(label.value) in score.label_dice
                ]
            )
        }
        return cls(fmean(score.dice for score in scores), label_dice, scores)

    @property
    def patients(self) -> int:
        return len(self.scores)

    @property
    def assisted(self) -> bool:
        return any(score.assisted for score in self.scores)


def figures_in_use(project: Project, proposers: Mapping[str, InUse]) -> dict[str, Figure]:
    """The validation Dice of what is `in_use`, for each layer in which it has been measured. Every page shows this."""
    truth = truths(project, split=Split.VALIDATION).filter(layer=OuterRef("layer"), scan__patient=OuterRef("patient"))
    bases = {(used.layer.id, basis_of(proposers, name)): name for name, used in proposers.items()}
    found = defaultdict(list)
    scores = ProposerScore.objects.filter(layer__project=project, basis__in=[basis for _, basis in bases])
    for score in scores.filter(Exists(truth)):
        if (score.layer_id, score.basis) in bases:
            found[bases[score.layer_id, score.basis]].append(score)
    return {name: Figure.of(proposers[name], own) for name, own in found.items()}

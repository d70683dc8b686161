"""Measuring new models, and those they would replace, on the validation patients."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from annotator.annotation.marks import read_truth
from annotator.annotation.models import Reading
from annotator.iterations.examples import confirmed_readings, load_reading, take_readings
from annotator.iterations.models import ValidationScore
from annotator.projects.models import Project
from annotator.scans.models import Split
from imaging.layers import LUNGS
from imaging.masks import IGNORE
from imaging.metrics.overlap import dice
from imaging.progress import Progress
from models_zoo.segment import Proposers, segment

if TYPE_CHECKING:
    from models_zoo.networks.layer_model import LayerModel

CHECKED_SCANS = 2


def validate(
    project: Project, models: Mapping[str, "LayerModel"], previous: Proposers, progress: Progress
) -> dict[str, list[ValidationScore]]:
    patients = take_readings(project, Split.VALIDATION)
    scores = defaultdict(list)
    for done, (patient_id, readings) in enumerate(patients.items()):
        progress(done / len(patients), f"Measuring validation patient {done + 1} of {len(patients)}")
        for layer, score in score_patient(map(load_reading, readings), models, previous).items():
            score.patient_id = patient_id
            scores[layer].append(score)
    return scores


def objection_to_lungs(project: Project, model: "LayerModel") -> str:
    """Why a first lung model that no validation patient can judge should not replace the classical lungs, if it is so.

    They are better than a briefly trained model. One that loses even on scans it has learned from will lose on others.
    """
    with_lungs = confirmed_readings(project, Split.TRAIN, LUNGS).order_by("pk")[:CHECKED_SCANS]
    score = score_patient(with_lungs, {LUNGS: model}, {}).get(LUNGS)
    if score is None or score.dice >= score.previous_dice:
        return ""
    return (
        f"On scans it had learned from, the lung model's Dice was {score.dice:.3f} "
        f"and that of the classical lungs {score.previous_dice:.3f}."
    )


def score_patient(
    readings: Iterable[Reading], new: Mapping[str, "LayerModel"], previous: Proposers
) -> dict[str, ValidationScore]:
    """Unsaved scores of the `new` models, by layer, over the confirmed voxels of all one patient's scans together."""
    voxels = defaultdict(list)
    assisted = set()
    for reading in readings:
        scan = reading.scan
        truths = {name: truth for name in new if (truth := read_truth(reading, name)) is not None}
        layers = [scan.project.layer(name) for name in truths]
        answers = [segment(scan.volume(), layers, models) for models in ({**previous, **new}, previous)]
        for name, truth in truths.items():
            # Voxels that are background in all three masks do not bear on Dice.
            relevant = (truth != IGNORE) & ((truth | answers[0][name] | answers[1][name]) != 0)
            voxels[name].append([masks[name][relevant] for masks in (*answers, truths)])
        assisted |= set(reading.ai_layers)
    scores = {}
    for name, parts in voxels.items():
        by_new, by_previous, truth = np.concatenate(parts, axis=1)
        scores[name] = ValidationScore(
            dice=dice(by_new, truth), previous_dice=dice(by_previous, truth), assisted=name in assisted
        )
    return scores

"""Measuring new models, and those they would replace, on the validation patients."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from annotator.annotation.marks import read_truth
from annotator.annotation.models import Reading
from annotator.iterations.models import ValidationScore
from imaging.masks import IGNORE
from imaging.metrics.overlap import dice
from models_zoo.segment import segment

if TYPE_CHECKING:
    from models_zoo.layer_model import LayerModel


def score_patient(
    readings: Iterable[Reading], new: Mapping[str, "LayerModel"], previous: Mapping[str, "LayerModel"]
) -> dict[str, ValidationScore]:
    """Unsaved scores, by layer, over the confirmed voxels of all one patient's scans together.

    Where `previous` has no model, the classical methods stand in, since they are what the new model would replace.
    """
    voxels = defaultdict(list)
    assisted = set()
    for reading in readings:
        scan = reading.scan
        truths = {name: truth for name in new if (truth := read_truth(reading, name)) is not None}
        layers = [scan.project.layer(name) for name in truths]
        answers = [segment(scan.volume(), layers, models) for models in (new, previous)]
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

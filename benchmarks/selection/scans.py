"""The scans of `covid-volumes`, and segmenters trained on them for a fixed number of steps."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from active_learning.regions.canvas import Canvas, Planes
from active_learning.regions.prediction import CanvasPrediction
from active_learning.regions.segmenter import label_probabilities, predict
from benchmarks.datasets import covid_volumes
from imaging.layers import LESIONS, LUNGS, preset
from imaging.masks import IGNORE, Mask
from imaging.volume import Volume
from models_zoo.networks.architectures import FAST
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.scan_view import ScanView
from models_zoo.networks.segmenter import fit_segmenter, new_segmenter
from models_zoo.networks.settings import Settings, settings_for
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import GivenMask
from models_zoo.training.fitting import Budget
from models_zoo.training.slice_bank import ConfirmedSlices, SliceBank

LUNG_LAYER, LESION_LAYER = preset("lesion")
SETTINGS = settings_for(LESION_LAYER, FAST, scan_pixel_mm=0)


@dataclass(frozen=True, eq=False)
class LabelledScan:
    """The engine is given the classical `lungs`. Scoring uses `true_lungs`: the reference where there is one."""

    name: str
    patient: int
    fold: int
    volume: Volume
    truth: Mask
    lungs: Mask
    true_lungs: Mask

    def canvas(self) -> Canvas:
        return Canvas.of(self.volume, self.lungs, LESION_LAYER.recipe)

    def pipeline(self, model: LayerModel) -> Pipeline:
        return Pipeline([LUNG_LAYER, LESION_LAYER], {LUNGS: GivenMask(self.lungs), LESIONS: model})

    def predict(self, model: LayerModel, canvas: Canvas | None = None) -> CanvasPrediction:
        return predict(self.pipeline(model), LESIONS, self.volume, canvas or self.canvas())

    def probabilities(self, model: LayerModel, indices: Iterable[int]) -> tuple[Mask, Iterator[Planes]]:
        return label_probabilities(self.pipeline(model), LESIONS, self.volume, indices)

    def thinned(self, gap_mm: float) -> Self:
        """Only slices about `gap_mm` apart."""
        grid = self.volume.grid
        stride = round(gap_mm / grid.spacing_mm[0])
        kept = slice(stride // 2, None, stride)
        hu = np.array(self.volume.voxels[kept])
        grid = replace(grid, shape=hu.shape, origins=grid.origins[kept], slice_step=grid.slice_step * stride)
        masks = {name: getattr(self, name)[kept] for name in ("truth", "lungs", "true_lungs")}
        return replace(self, volume=Volume(hu, grid), **masks)


def labelled_scans() -> list[LabelledScan]:
    cases = covid_volumes()
    patients = sorted({case.patient for case in cases})
    scans = []
    for case in cases:
        volume, truth, drawn = case.example.volume(), case.example.truth(LESIONS), case.example.truth(LUNGS)
        assert truth is not None
        lungs = Pipeline([LUNG_LAYER]).run(volume)[LUNGS].mask
        true_lungs = (lungs if drawn is None else drawn) | truth
        scans.append(
            LabelledScan(case.example.name, patients.index(case.patient), case.fold, volume, truth, lungs, true_lungs)
        )
    return scans


def train_segmenter(
    confirmed: Sequence[tuple[Volume, Mask]],
    steps: int,
    *,
    seed: int = 0,
    settings: Settings = SETTINGS,
    start: LayerModel | None = None,
) -> LayerModel:
    """The product's lesion segmenter, without the networks that answer clicks."""
    torch.manual_seed(seed)
    if start:
        segmenter = copy.deepcopy(start.segmenter)
    else:
        segmenter, _ = new_segmenter(settings.architecture, classes=2)
    slices = [
        ConfirmedSlices.of(ScanView.of_body(volume, settings), truth, known, LESION_LAYER.values)
        for volume, truth in confirmed
        if len(known := np.flatnonzero((truth != IGNORE).any(axis=(1, 2))))
    ]
    fit_segmenter(segmenter.train(), SliceBank(slices, np.random.default_rng(seed)), settings, Budget(steps=steps))
    return LayerModel(LESION_LAYER.values, settings, segmenter, {})

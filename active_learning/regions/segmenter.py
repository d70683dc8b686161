"""The probabilities behind a model's cleaned proposal. Nothing else in these packages needs torch."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import ndimage
from torch import Tensor

from active_learning.regions.canvas import Canvas, Planes
from active_learning.regions.prediction import CanvasPrediction
from imaging.layers import Layer
from imaging.masks import Mask
from imaging.volume import Volume
from models_zoo.networks.inference import slice_probabilities
from models_zoo.networks.layer_model import LayerModel
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import AnalysedScan, Prediction, Proposer

# A piece that cleaning removes takes its surroundings with it, down to this probability.
HALO = 0.02


class _Recorder(Proposer):
    """Proposes as `model` does, and keeps each label's probabilities on some slices, so the network runs only once."""

    needs_cleaning = LayerModel.needs_cleaning

    def __init__(self, model: LayerModel, indices: Iterable[int]) -> None:
        self.model, self.indices = model, set(indices)
        self.kept: dict[int, Tensor] = {}

    @property
    def name(self) -> str:
        return self.model.name

    def single_parts(self, layer: Layer) -> list[list[int]]:
        return self.model.single_parts(layer)

    def propose(self, scan: AnalysedScan, layer: Layer, *, with_probability: bool = False) -> Prediction:
        self.view = scan.view(self.model.settings)
        prediction = self.model.prediction_from(self._recorded(layer), scan, layer, with_probability=with_probability)
        self.uncleaned = {index: np.packbits(prediction.mask[index]) for index in self.kept}
        return prediction

    def _recorded(self, layer: Layer) -> Iterator[Tensor]:
        by_value = np.argsort(layer.values).tolist()
        for index, planes in enumerate(slice_probabilities(self.model, layer, self.view)):
            if index in self.indices:
                self.kept[index] = planes[by_value]
            yield planes

    def probabilities(self, index: int, cleaned: Mask) -> Planes:
        whole = np.zeros((len(self.kept[index]), *cleaned.shape), dtype=np.float32)
        whole[:, *self.view.box] = self.view.enlarged(self.kept[index])
        if not np.array_equal(self.uncleaned[index], np.packbits(cleaned)):
            removed = np.unpackbits(self.uncleaned[index], count=cleaned.size).reshape(cleaned.shape) > cleaned
            pieces, _ = ndimage.label(whole.sum(axis=0) > HALO)
            whole[:, removed | np.isin(pieces, np.setdiff1d(pieces[removed], pieces[cleaned > 0]))] = 0
        return whole


def label_probabilities(
    pipeline: Pipeline, name: str, volume: Volume, indices: Iterable[int]
) -> tuple[Mask, Iterator[Planes]]:
    """The pipeline's mask for a layer that a model proposes, and the probabilities behind the slices `indices`.

    Each slice's are (label, row, column), with slices and label values in rising order. What cleaning removed has 0.
    """
    model = pipeline.proposers[name]
    assert isinstance(model, LayerModel)
    recorder = _Recorder(model, indices)
    if model.refusal(volume):
        nothing = np.zeros((len(pipeline.layers[name].labels), *volume.grid.shape[1:]), dtype=np.float32)
        return np.zeros(volume.grid.shape, dtype=np.uint8), (nothing.copy() for _ in recorder.indices)
    mask = next(pipeline.compare(volume, name, [recorder])).mask
    return mask, (recorder.probabilities(index, mask[index]) for index in recorder.kept)


def predict(pipeline: Pipeline, name: str, volume: Volume, canvas: Canvas) -> CanvasPrediction:
    return CanvasPrediction.of(canvas, *label_probabilities(pipeline, name, volume, canvas.frame.indices))

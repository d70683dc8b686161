"""A trained segmenter's chances on the scan's own grid. Nothing else in these packages needs torch."""

from collections.abc import Iterable, Iterator

import numpy as np

from active_learning.regions.canvas import Canvas, Planes
from active_learning.regions.prediction import Prediction
from imaging.layers import Layer
from imaging.volume import Volume
from models_zoo.networks.inference import slice_probabilities
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.scan_view import ScanView


def label_chances(model: LayerModel, layer: Layer, volume: Volume, indices: Iterable[int]) -> Iterator[Planes]:
    """The (label, row, column) chances behind the proposal, for each of the slices `indices` in rising order."""
    view, wanted = ScanView.of_body(volume, model.settings), set(indices)
    for index, planes in enumerate(slice_probabilities(model, layer, view)):
        if index in wanted:
            whole = np.zeros((len(planes), *volume.grid.shape[1:]), dtype=np.float32)
            whole[:, *view.box] = view.enlarged(planes)
            yield whole


def predict(model: LayerModel, layer: Layer, volume: Volume, canvas: Canvas) -> Prediction:
    return Prediction.of(canvas, label_chances(model, layer, volume, canvas.frame.indices), layer.values)

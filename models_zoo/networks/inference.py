"""Running a segmenter over a scan, a few slices at a time."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from imaging.layers import Layer
from imaging.layout import Plane
from models_zoo.networks.device import run
from models_zoo.networks.scan_view import SLICES_AT_ONCE, ScanView
from models_zoo.networks.settings import Settings
from models_zoo.networks.unet import folded

if TYPE_CHECKING:
    from models_zoo.networks.layer_model import LayerModel

SIDE_DOUBT_MM = 20
SLICES_IN_MEMORY = 128


@torch.no_grad()
def probabilities(
    segmenter: nn.Module,
    images: Tensor,
    stacks: NDArray[np.intp],
    depths_mm: NDArray[np.float64] | None = None,
    smoothing_mm: float = Settings.smoothing_mm,
) -> Tensor:
    """The (slice, label, row, column) probabilities for the stacks of three `images`, in float16.

    Given the slices' depths, those that lie close together are averaged, which steadies the answer.
    """
    batches = torch.from_numpy(stacks).split(SLICES_AT_ONCE)
    answers = (run(segmenter, images[batch].flatten(1, 2).float()) for batch in batches)
    found = torch.cat([logits.softmax(dim=1)[:, 1:].half().cpu() for logits in answers])
    if depths_mm is None:
        return found
    smoothed = torch.empty_like(found)
    for first in range(0, len(found), SLICES_AT_ONCE):
        batch = slice(first, first + SLICES_AT_ONCE)
        near = _within_smoothing(depths_mm, batch, smoothing_mm)
        weights = torch.from_numpy((depths_mm[batch, None] - depths_mm[near]) / smoothing_mm).float().square().div(-2)
        smoothed[batch] = torch.tensordot(weights.clamp(min=-30).softmax(dim=1), found[near].float(), dims=1)
    return smoothed


class QuarterTurns(nn.Module):
    """The mean answer to a picture's four quarter turns, for a segmenter that was trained at every angle."""

    def __init__(self, segmenter: nn.Module) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, planes: Tensor) -> Tensor:
        answers = [run(self.segmenter, planes.rot90(turns, (2, 3))).rot90(-turns, (2, 3)) for turns in range(4)]
        return torch.stack(answers).softmax(dim=2).mean(dim=0).log()


def for_inference(segmenter: nn.Module, settings: Settings) -> nn.Module:
    return QuarterTurns(folded(segmenter)) if settings.rotates_freely else folded(segmenter)


def _within_smoothing(depths_mm: NDArray[np.float64], span: slice, smoothing_mm: float) -> slice:
    reach_mm = 2.6 * smoothing_mm
    return slice(*np.searchsorted(depths_mm, [depths_mm[span][0] - reach_mm, depths_mm[span][-1] + reach_mm]))


def take_sides(planes: Tensor, layer: Layer, view: ScanView, unknown: Collection[int] = ()) -> Tensor:
    """Weigh right against left lung by where they lie in the body, which a network sees poorly from a crop.

    The weight is mild near the midline, which a lung may cross, and decisive away from it. `unknown` labels, which
    the network has never learned, get nothing.
    """
    leftwards = torch.tensor([{"right_lung": -1.0, "left_lung": 1.0}.get(label.role, 0.0) for label in layer.labels])
    if not leftwards.any() or Plane.of(view.volume.grid) is Plane.SAGITTAL:
        return planes
    planes = planes.float()
    across = torch.linspace(-0.5, 0.5, planes.shape[-1]) * view.box_shape[1] * view.volume.grid.spacing_mm[2]
    least = torch.tensor([0 if value in unknown else 1e-4 for value in layer.values])
    weighed = (planes + least[:, None, None]).log() + leftwards[:, None, None] * across / SIDE_DOUBT_MM
    return weighed.softmax(dim=-3) * planes.sum(dim=-3, keepdim=True)


def slice_probabilities(model: "LayerModel", layer: Layer, view: ScanView) -> Iterator[Tensor]:
    """Each slice's (label, row, column) probabilities for `layer.values`, in turn, to spare memory."""
    network, indices = for_inference(model.segmenter_for(layer), model.settings), np.arange(len(view.depths_mm))
    for first in range(0, len(indices), SLICES_IN_MEMORY):
        near = _within_smoothing(view.depths_mm, slice(first, first + SLICES_IN_MEMORY), view.settings.smoothing_mm)
        found = probabilities(network, *view.stacks(indices[near]), view.depths_mm[near], view.settings.smoothing_mm)
        for planes in found[first - near.start :][:SLICES_IN_MEMORY]:
            yield take_sides(planes, layer, view, model.unknown_labels(layer))

"""Answering a reader's gesture on one slice with the click network."""

import math
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor, nn

from imaging.layers import Layer
from imaging.masks import UNSURE, Mask
from imaging.volume import Volume
from models_zoo.networks.device import run
from models_zoo.networks.inference import probabilities
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.scan_view import ScanView, resize
from models_zoo.networks.unet import folded
from models_zoo.prompts.clicker import Question, closeness, distance_to, in_reach
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.training.drafts import as_plane

# A gesture always changes at least this much around itself, so it is never seen to be ignored.
OBEYED_MM = 1.0


@lru_cache(maxsize=6)
def _networks(model: LayerModel, layer: Layer) -> tuple[nn.Module, nn.Module]:
    """Faster copies of the segmenter and the click network."""
    assert model.clicker is not None
    return folded(model.segmenter_for(layer)), folded(model.clicker)


@torch.no_grad()
def refine(
    volume: Volume, layer: Layer, model: LayerModel, labels: Mask, prompt: Prompt, earlier: Sequence[Prompt]
) -> Mask:
    """The slice's `labels` after the gesture. One that adds never removes, and the other way round.

    Only the surroundings of the gesture are read, so the first click on a scan is as quick as any.
    """
    segmenter, clicker = _networks(model, layer)
    spacing_mm, pixel_mm = volume.grid.spacing_mm[1:], model.settings.pixel_mm
    reach_mm = model.settings.reach_mm
    box = prompt.window(labels.shape, (math.ceil(reach_mm / spacing_mm[0]), math.ceil(reach_mm / spacing_mm[1])))
    view = ScanView(volume, model.settings, box)

    def shrunk(plane: Tensor) -> Tensor:
        return resize(plane[None, None].float(), view.shape)[0, 0]

    def distance_mm(gesture: Prompt) -> Tensor:
        return distance_to(gesture.footprint(labels.shape)[box], spacing_mm)

    images, stacks = view.stacks([prompt.slice_index])
    draft = probabilities(segmenter, images, stacks)[0, layer.values.index(prompt.label)]
    current = torch.from_numpy(labels[box] == prompt.label)
    from_prompt_mm = distance_mm(prompt)
    remembered = torch.zeros(view.shape)
    free = (
        in_reach(from_prompt_mm, prompt.gesture, reach_mm)
        & (current != prompt.add)
        & torch.from_numpy(labels[box] != UNSURE)
    )
    for gesture in earlier:
        footprint = torch.from_numpy(gesture.footprint(labels.shape)[box])
        # A gesture that was undone or painted over since says nothing any more.
        stands = footprint.any() and (current[footprint] == gesture.add).all()
        if stands and gesture.label == prompt.label and gesture.gesture != Gesture.BOX:
            remembered += closeness(shrunk(distance_mm(gesture)) / pixel_mm) * (1 if gesture.add else -1)
            free &= ~footprint | (from_prompt_mm == 0)
    distance = shrunk(from_prompt_mm) / pixel_mm
    question = Question(
        images[stacks[0]].float(), as_plane(draft), shrunk(current), remembered.clamp(-1, 1), distance, prompt
    )
    logits = resize(run(clicker, question.planes()[None]).cpu(), view.box_shape)[0, 0]
    change = (logits > 0) == prompt.add
    if prompt.gesture != Gesture.BOX:
        change |= from_prompt_mm <= OBEYED_MM
    refined = labels.copy()
    refined[box][(change & free).numpy()] = prompt.label * prompt.add
    return refined

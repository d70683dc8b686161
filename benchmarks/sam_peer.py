"""SAM 2.1 tiny answering simulated clicks. It runs in the peer's environment: slices in an .npz, JSON out.

It gets what is known to help it: a lung-windowed picture cut to the body, all earlier clicks, its own last logits as
a mask prompt, and the best of three masks for a first click. Each slice is tried from nothing and from our proposal.
"""

import json
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import Sam2Model

from active_learning.simulation.click_trials import dice_by_click
from imaging.masks import Mask
from models_zoo.prompts.simulated_gestures import click_on_largest_error

NAME = "facebook/sam2.1-hiera-tiny"
SIDE, MASK_SIDE = 1024, 256
LUNG_WINDOW_HU = (-1200, 300)
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PROPOSAL_LOGIT = 10


def resized(plane: Tensor, shape: tuple[int, ...]) -> Tensor:
    return functional.interpolate(plane[None, None].float(), shape, mode="bilinear", antialias=True)


def embed(sam: Sam2Model, hu: np.ndarray) -> list[Tensor]:
    grey = resized(torch.from_numpy(np.interp(hu, LUNG_WINDOW_HU, (0, 1))), (SIDE, SIDE))
    mean, deviation = torch.tensor([IMAGENET_MEAN, IMAGENET_DEVIATION])[..., None, None]
    return sam.get_image_embeddings((grey - mean) / deviation)


def answers(sam: Sam2Model, embedding: list[Tensor], mask: Mask, truth: Mask) -> Iterator[Mask]:
    points, signs = [], []
    logits = resized(torch.from_numpy(mask) * 2.0 - 1, (MASK_SIDE, MASK_SIDE)) * PROPOSAL_LOGIT if mask.any() else None
    while click := click_on_largest_error(mask, truth, 0):
        points.append(((np.array(click.points[0]) + 0.5) / mask.shape * SIDE - 0.5)[::-1].tolist())
        signs.append(int(click.add))
        output = sam(
            image_embeddings=embedding,
            input_points=torch.tensor([[points]]),
            input_labels=torch.tensor([[signs]]),
            input_masks=logits,
            multimask_output=logits is None,
        )
        best = output.pred_masks[0, 0, output.iou_scores[0, 0].argmax()]
        logits = best[None, None].clamp(-32, 32)
        mask = (resized(best, mask.shape)[0, 0] > 0).numpy().astype(np.uint8)
        yield mask


@torch.no_grad()
def main(path: str) -> None:
    sam, slices = Sam2Model.from_pretrained(NAME).eval(), np.load(path)
    found: dict[str, list[Any]] = {"from_nothing": [], "from_our_proposal": [], "embedding_seconds": []}
    for name in slices:
        hu, proposal, truth = slices[name]
        proposal, truth = proposal.astype(np.uint8), truth.astype(np.uint8)
        began = time.perf_counter()
        embedding = embed(sam, hu)
        found["embedding_seconds"].append(time.perf_counter() - began)
        for way, start in (("from_nothing", np.zeros_like(proposal)), ("from_our_proposal", proposal)):
            found[way].append(dice_by_click(start, answers(sam, embedding, start, truth), truth))
    print(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1])

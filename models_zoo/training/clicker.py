"""Training the click network with simulated gestures, each made at what its own earlier answers left wrong."""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models_zoo.networks.device import run
from models_zoo.networks.scan_view import AIR
from models_zoo.networks.settings import Settings
from models_zoo.networks.unet import Corrector
from models_zoo.prompts.clicker import Question, distance_to, in_reach
from models_zoo.prompts.simulated_gestures import casual_gesture, largest_error
from models_zoo.training.crops import cut, relight, window
from models_zoo.training.drafts import as_plane, logit_noise
from models_zoo.training.fitting import Budget, fit
from models_zoo.training.slice_bank import SliceBank

BATCH_SIZE = 12
LEARNING_RATE = 7e-3
MOST_GESTURES = 4
EMPTY_START_SHARE = 0.12


def fit_clicker(
    clicker: Corrector, bank: SliceBank, settings: Settings, budget: Budget, on_step: Callable[[float], None]
) -> list[float]:
    readers = [_simulated_reader(bank, settings) for _ in range(BATCH_SIZE)]
    asked = [next(reader) for reader in readers]

    def next_loss() -> Tensor:
        logits = run(clicker, torch.stack([planes for planes, _ in asked]))[:, 0]
        loss = _loss(logits, torch.stack([facts for _, facts in asked]).to(logits.device))
        asked[:] = [reader.send(answer) for reader, answer in zip(readers, logits.detach().cpu() > 0, strict=True)]
        return loss

    return fit(clicker, next_loss, budget, LEARNING_RATE, on_step)


def _loss(logits: Tensor, facts: Tensor) -> Tensor:
    """Cross-entropy and each crop's own Dice, so that a small lesion matters as much as a large one."""
    truth, current, free, known = facts.unbind(dim=1)
    truth = (4 * truth - 1.5).clamp(0, 1)  # Undoes the blur of resampling.
    result = torch.lerp(current, logits.sigmoid(), free) * known
    over = (1, 2)
    size = (truth * known).sum(over) + result.sum(over) + 2
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, free * known, reduction="none").sum(over)
    return (1 - (2 * (result * truth).sum(over) + 2) / size + 0.15 * entropy / (size.detach() + 20)).mean()


def _simulated_reader(bank: SliceBank, settings: Settings) -> Generator[tuple[Tensor, Tensor], Tensor, None]:
    """Yields the network's input and the facts to judge its answer by, and takes that answer, for ever."""
    rng, side = bank.rng, 2 * round(settings.reach_mm / settings.pixel_mm)
    while True:
        images, draft, truth, known = _scene(bank, settings)
        current = (draft > rng.normal(0, 0.25)) & (rng.random() > EMPTY_START_SHARE)
        earlier = torch.zeros_like(truth)
        for _ in range(rng.integers(1, MOST_GESTURES + 1)):
            wrong = (known > 0.5) & (current != (truth > 0.5))
            # Where nothing is wrong, a reader may still click on what is right.
            error = largest_error((wrong & ~current).numpy(), (wrong & current).numpy())
            region, add = error or (current.numpy() | ~current.numpy().any(), bool(current.any()))
            prompt = casual_gesture(region, add, rng)
            there, here = window(truth.shape, np.mean(prompt.points, axis=0), side)
            pictures, scene = torch.full((*images.shape[:2], side, side), AIR), torch.zeros((5, side, side))
            pictures[..., *here], scene[0] = images[..., *there], as_plane(torch.zeros(1))
            scene[:, *here] = torch.stack([p[there] for p in (draft, current, earlier, truth, known)])
            footprint = np.zeros((side, side), dtype=bool)
            footprint[here] = prompt.footprint(truth.shape)[there]
            distance = distance_to(footprint)
            free = in_reach(distance * settings.pixel_mm, prompt.gesture, settings.reach_mm) & (scene[1] != add)
            question = Question(pictures, scene[0], scene[1], scene[2], distance, prompt)
            answer = yield question.planes(), torch.stack([scene[3], scene[1], free, scene[4]])
            current[there] = torch.where(free, answer, scene[1] > 0)[here]
            earlier[there] = question.remembered()[here]


def _scene(bank: SliceBank, settings: Settings) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Pictures, draft, truth and how much is known, for one label in a large piece of a confirmed slice."""
    rng, spot = bank.rng, bank.draw(foreground_share=0.95)
    scan, soft_labels = spot.scan, spot.scan.soft_labels[spot.index] / 255
    assert scan.drafts is not None
    label = spot.kind or int(rng.integers(1, len(soft_labels)))
    stack = scan.images[scan.stacks[spot.index]].float() - AIR
    # Background says nothing about a label that nobody looked for.
    reviewed = soft_labels[1:] if scan.unreviewed[spot.index, label - 1] else soft_labels
    planes = torch.cat(
        [*stack, torch.stack([scan.drafts[spot.index, label - 1], soft_labels[label], reviewed.sum(dim=0)])]
    )
    *images, draft, truth, known = cut(planes, spot.point, replace(settings, crop_pixels=96), rng)
    truth = (truth / known.clamp(min=1e-3)).clamp(max=1)
    draft = as_plane(draft.clamp(0, 1)) + logit_noise(draft.shape, rng)
    return relight(torch.stack(images).unflatten(0, (3, -1)) + AIR, settings, rng), draft, truth, known

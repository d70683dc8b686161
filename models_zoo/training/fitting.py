"""The one training loop, and the loss it lowers."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from models_zoo.networks.device import place, run
from models_zoo.networks.unet import Corrector
from models_zoo.training.muon import Muon

WARM_UP = 0.08
COOL_DOWN = 0.6
POINTS_ON_CURVE = 50
# The optimisers of a resumed training start without momentum, so their first steps are small.
RESUMING_STEPS = 30


@dataclass(frozen=True)
class Budget:
    """How long to train: for `seconds`, or, to get the same weights every time, for a number of `steps`.

    `least_steps` are taken even if they overrun the seconds. If it is the rest of an interrupted training, `start` of
    that was done before.
    """

    seconds: float = 0
    steps: int | None = None
    least_steps: int = 1
    start: float = 0

    def __mul__(self, share: float) -> "Budget":
        return Budget(self.seconds * share, None if self.steps is None else round(self.steps * share))

    @property
    def whole(self) -> "Budget":
        """With the part that was done before an interruption."""
        return self * (1 / (1 - self.start)) if self.start < 1 else self

    def reaches(self, least: "Budget") -> bool:
        return self.seconds >= least.seconds if self.steps is None else self.steps >= (least.steps or 0)

    def fractions(self) -> Iterator[float]:
        """The share spent by the middle of each step, until another step would not fit."""
        if self.start < 1:
            yield from (self.start + (1 - self.start) * fraction for fraction in self._own_fractions())

    def _own_fractions(self) -> Iterator[float]:
        if self.steps is not None:
            yield from ((step + 0.5) / max(1, self.steps) for step in range(max(1, self.steps)))
            return
        start, taken, seconds = time.monotonic(), 1, max(self.seconds, 1e-3)
        yield 0.01
        while (spent := time.monotonic() - start) * (1 + 1 / taken) < seconds or taken < self.least_steps:
            yield min(spent * (1 + 0.5 / taken) / seconds, (taken + 0.5) / self.least_steps)
            taken += 1


def overlap_loss(logits: Tensor, soft_labels: Tensor, unreviewed: Tensor) -> Tensor:
    """Cross-entropy plus soft Dice over the batch, for all labels together and for each that is present.

    A pixel counts as far as its soft labels add up, so what nobody has confirmed has no effect. `unreviewed` flags,
    by (sample, label), the labels that may hide in a sample's background. There it is a marginal loss: their
    probabilities count as background's.
    """
    soft_labels, hidden = soft_labels.to(logits.device), unreviewed.to(logits.device)[..., None, None]
    background, wanted, known = soft_labels[:, :1], soft_labels[:, 1:], soft_labels.sum(dim=1, keepdim=True)
    log_probabilities = logits.log_softmax(dim=1)
    log_background, log_labels = log_probabilities[:, :1], log_probabilities[:, 1:]
    found = log_labels.exp()
    counted = found * known
    if unreviewed.any():
        either = torch.cat([log_background, log_labels.masked_fill(~hidden, -torch.inf)], dim=1)
        log_background = either.logsumexp(dim=1, keepdim=True)
        counted = found * (known - hidden * background)
    entropy = -((background * log_background).sum() + (wanted * log_labels).sum()) / known.sum().clamp(min=1)
    together = _dice_losses(*(planes.sum(dim=1, keepdim=True) for planes in (found, counted, wanted)))[0]
    if found.shape[1] == 1:
        return entropy + together
    present = wanted.sum(dim=(0, 2, 3)) > 0
    each = (_dice_losses(found, counted, wanted) * present).sum() / present.sum().clamp(min=1)
    return entropy + (together + each) / 2


def _dice_losses(found: Tensor, counted: Tensor, wanted: Tensor) -> Tensor:
    """`counted` is the part of `found` whose truth is known."""
    over = (0, 2, 3)
    return 1 - (2 * (found * wanted).sum(dim=over) + 1) / (counted.sum(dim=over) + wanted.sum(dim=over) + 1)


def fit(
    network: nn.Module,
    next_loss: Callable[[], Tensor],
    budget: Budget,
    learning_rate: float,
    on_step: Callable[[float], None],
    losses: list[float] | None = None,
) -> list[float]:
    """Lower `next_loss` until the budget is spent, and return each step's loss, appended to any earlier `losses`.

    The learning rate follows the budget, not a step count, so a slow or busy machine still ends on a settled model.
    Muon moves the inner 3 x 3 filters, which it trains in far fewer steps, and Adam moves the rest.
    """
    place(network)
    weights = dict(network.named_parameters())
    inner = {name for name, weight in weights.items() if weight.shape[2:] == (3, 3) and "head." not in name}
    muon = Muon([weights[name] for name in inner])
    adam = torch.optim.Adam([w for name, w in weights.items() if name not in inner], betas=(0.9, 0.98), fused=True)
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    losses = [] if losses is None else losses
    for step, fraction in enumerate(budget.fractions(), start=1):
        rate = learning_rate * min(fraction / WARM_UP, 1, (1 - fraction) / COOL_DOWN)
        rate *= min(1, step / RESUMING_STEPS) if budget.start else 1
        adam.param_groups[0]["lr"] = rate
        for norm in norms:  # Forget inherited statistics at once, or a very short training would end with them.
            norm.momentum = max(0.1, 3 / (len(losses) + 3))
        network.zero_grad()
        loss = next_loss()
        loss.backward()
        adam.step()
        muon.step(rate)
        losses.append(loss.item())
        on_step(fraction)
    network.zero_grad()
    return losses


@cache
def warm_up() -> None:
    """Pay once for the seconds that torch spends importing and starting the device on a first training step."""
    network = Corrector(inputs=3, weights=[1], channels=[8, 8], widths=[8])
    fit(network, lambda: run(network, torch.rand((2, 3, 16, 16))).mean(), Budget(steps=1), 1e-3, lambda fraction: None)


def loss_curve(losses: list[float]) -> list[list[float]]:
    """[step, mean loss since the previous point] pairs, few enough to store and plot."""
    runs = np.array_split(np.array(losses), min(len(losses), POINTS_ON_CURVE))
    ends = np.cumsum([len(run) for run in runs])
    return [[int(end), round(float(run.mean()), 4)] for end, run in zip(ends, runs, strict=True)]

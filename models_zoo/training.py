"""Training the models of all a project's layers within one budget."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from types import MappingProxyType

import numpy as np
import torch

from imaging.layers import Layer
from models_zoo import device
from models_zoo.architectures import architecture_named
from models_zoo.crops import segmenter_batch
from models_zoo.example import Example
from models_zoo.fitting import Budget, fit, loss_curve, overlap_loss
from models_zoo.layer_model import LayerModel
from models_zoo.pretrained import load_pretrained
from models_zoo.scan_view import ScanView
from models_zoo.settings import Settings, settings_for
from models_zoo.slice_bank import ConfirmedSlices, SliceBank, choose_slices
from models_zoo.unet import UNet, build_segmenter

BANK_BYTES = 512 * 2**20
FEWEST_SLICES_A_SCAN = 12
# Scans are read in random order until this share of the time, or else these seconds, have gone.
READING_SHARE, READING_SECONDS = 0.25, 10


class Progress:
    """Tells the caller how far the whole training is, about once a second."""

    def __init__(self, budget: Budget, tell: Callable[[float, str], None]) -> None:
        self._budget, self._tell = budget, tell
        self._start = self._told = time.monotonic()
        self._done = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def report(self, message: str, fraction: float = 0) -> None:
        if time.monotonic() - self._told >= 1 or self._told == self._start:
            self._tell(fraction, message)
            self._told = time.monotonic()

    def stage(self, message: str, share: float) -> tuple[Budget, Callable[[float], None]]:
        """The budget of the next `share` of the training, and what to call at each of its steps."""
        done, self._done = self._done, self._done + share
        left = Budget(self._budget.seconds - self.seconds) * (share / (1 - done))
        budget = left if self._budget.steps is None else self._budget * share
        return budget, lambda fraction: self.report(message, done + share * fraction)


@dataclass
class Course:
    """What one layer will be taught."""

    layer: Layer
    settings: Settings
    scans: list[ConfirmedSlices] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, example: Example, scans_left: int, rng: np.random.Generator) -> None:
        """Take the example's confirmed slices, or a sample where memory would not last for the scans left."""
        room = BANK_BYTES - sum(scan.nbytes for scan in self.scans)
        if room <= 0 or (truth := example.truth(self.layer.name)) is None or not len(choose_slices(truth, 1, rng)):
            return
        view = ScanView(example.volume(), self.settings.pixel_mm)
        slice_bytes = view.shape[0] * view.shape[1] * (3 * 2 + len(self.layer.values) + 1)
        indices = choose_slices(truth, max(FEWEST_SLICES_A_SCAN, room // scans_left // slice_bytes), rng)
        self.scans.append(ConfirmedSlices.of(view, truth, indices, self.layer.values))


def train_layers(
    examples: Sequence[Example],
    layers: Sequence[Layer],
    *,
    seconds: float = 0,
    steps: int | None = None,
    architecture: str = "fast",
    start_from: Mapping[str, LayerModel] = MappingProxyType({}),
    encoder_weights: Path | None = None,
    seed: int = 0,
    on_progress: Callable[[float, str], None] = lambda fraction, message: None,
) -> dict[str, LayerModel]:
    """A model for each layer that has confirmed truth.

    `seconds` bounds reading the scans and training all the networks together. Given `steps` instead, the result
    depends only on the data and the seed. `on_progress(fraction, message)` may raise to cancel.
    """
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    scan_pixel_mm = min((min(example.volume().grid.spacing_mm[1:]) for example in examples[:3]), default=0)
    courses = [Course(layer, settings_for(layer, architecture, scan_pixel_mm)) for layer in layers]
    segmenters = {c.layer.name: _first_segmenter(c, start_from.get(c.layer.name), encoder_weights) for c in courses}
    progress = Progress(Budget(seconds, steps), on_progress)
    for read, position in enumerate(rng.permutation(len(examples))):
        progress.report("Reading confirmed slices")
        late = steps is None and progress.seconds > max(READING_SHARE * seconds, READING_SECONDS)
        for course in courses:
            if not (late and course.scans):
                course.add(examples[position], len(examples) - read, rng)
    taught = [(course, bank) for course in courses if (bank := SliceBank(course.scans, rng))]
    all_shares = sum(course.settings.time_share for course, _ in taught)
    return {
        course.layer.name: _train(course, bank, segmenters[course.layer.name], progress, all_shares)
        for course, bank in taught
    }


def _first_segmenter(course: Course, previous: LayerModel | None, encoder_weights: Path | None) -> UNet:
    architecture = architecture_named(course.settings.architecture)
    if previous and (previous.values, previous.settings.architecture) == (
        course.layer.values,
        course.settings.architecture,
    ):
        course.notes.append("Continued from the previous model.")
        return copy.deepcopy(previous.segmenter)
    segmenter = build_segmenter(architecture, len(course.layer.values) + 1)
    course.notes.append(load_pretrained(segmenter.encoder, architecture.encoder, encoder_weights))
    return segmenter


def _train(course: Course, bank: SliceBank, segmenter: UNet, progress: Progress, all_shares: float) -> LayerModel:
    settings, began = course.settings, progress.seconds
    budget, on_step = progress.stage(f"Training the {course.layer.name} model", settings.time_share / all_shares)
    losses = fit_segmenter(segmenter.train(), bank, settings, budget, on_step)
    record = {
        "settings": asdict(settings),
        "device": device.describe(),
        "scans": len(bank.scans),
        "slices": sum(len(scan.shares) for scan in bank.scans),
        "steps": len(losses),
        "seconds": round(progress.seconds - began, 2),
        "losses": loss_curve(losses),
        "notes": course.notes,
    }
    return LayerModel(course.layer.values, settings, segmenter, record)


def fit_segmenter(
    segmenter: UNet, bank: SliceBank, settings: Settings, budget: Budget, on_step: Callable[[float], None]
) -> list[float]:
    def next_loss() -> torch.Tensor:
        images, shares = segmenter_batch(bank, settings)
        return overlap_loss(device.run(segmenter, images), shares)

    device.place(segmenter)
    return fit(
        segmenter.parameters(),
        next_loss,
        budget,
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        on_step=on_step,
    )

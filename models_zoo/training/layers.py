"""Training the models of all a project's layers within one budget."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import torch

from imaging.layers import Layer
from imaging.masks import IGNORE
from models_zoo.example import Example
from models_zoo.networks import device
from models_zoo.networks.architectures import FAST
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.out_of_distribution import Ranges, traits_of, widened
from models_zoo.networks.propagator import build_carrier
from models_zoo.networks.scan_view import ScanView
from models_zoo.networks.segmenter import Segmenter, fit_segmenter, new_segmenter
from models_zoo.networks.settings import Settings, settings_for
from models_zoo.networks.unet import Corrector
from models_zoo.prompts.clicker import build_clicker
from models_zoo.training.clicker import fit_clicker
from models_zoo.training.drafts import with_drafts
from models_zoo.training.fitting import Budget, loss_curve, warm_up
from models_zoo.training.propagator import can_teach_carrying, fit_carrier
from models_zoo.training.slice_bank import ConfirmedSlices, SliceBank, choose_slices

BANK_BYTES = 512 * 2**20
FEWEST_SLICES_A_SCAN = 12
# Scans are read in random order until this share of the time, or else these seconds, have gone.
READING_SHARE, READING_SECONDS = 0.25, 10
# Shares of the correcting networks' time. With less than the least they would be no good, so the segmenter has it.
DRAFTS_SHARE, CLICKER_SHARE, CARRIER_SHARE = 0.06, 0.57, 0.37
LEAST_CORRECTOR_SECONDS, LEAST_CORRECTOR_STEPS = 20, 300
# They learn from the segmenter's answers, which a COVLIAS network takes up to this many times longer to give.
COVLIAS_SLOWNESS = 30
# About a second's work. A segmenter stopped sooner would propose nonsense.
LEAST_STEPS = 20


class Progress:
    """Tells the caller how far the whole training is, about once a second."""

    def __init__(self, budget: Budget, tell: Callable[[float, str], None]) -> None:
        self.budget, self._tell = budget, tell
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
        left = Budget(self.budget.seconds - self.seconds) * (share / (1 - done))
        budget = left if self.budget.steps is None else self.budget * share
        return budget, lambda fraction: self.report(message, done + share * fraction)


@dataclass
class Course:
    """What one layer will be taught."""

    layer: Layer
    settings: Settings
    notes: list[str]
    segmenter: Segmenter
    clicker: Corrector | None = None
    carrier: Corrector | None = None
    familiar: Ranges = field(default_factory=dict)
    scans: list[ConfirmedSlices] = field(default_factory=list)
    unread: int = 0

    def add(self, example: Example, scans_left: int, late: bool, rng: np.random.Generator) -> None:
        """Take the example's confirmed slices, or a sample where memory would not last for the scans left."""
        room = BANK_BYTES - sum(scan.nbytes for scan in self.scans)
        if room <= 0 or (late and self.scans):
            self.unread += 1
            return
        if (truth := example.truth(self.layer.name)) is None or truth.min() == IGNORE:
            return
        view = ScanView.of_body(example.volume(), self.settings)
        self.familiar = widened(self.familiar, traits_of(view.volume))
        slice_bytes = view.shape[0] * view.shape[1] * (3 * 2 + len(self.layer.values) + 1)
        indices = choose_slices(truth, max(FEWEST_SLICES_A_SCAN, room // scans_left // slice_bytes), rng)
        self.scans.append(ConfirmedSlices.of(view, truth, indices, self.layer.values))


def train_layers(
    examples: Sequence[Example],
    layers: Sequence[Layer],
    *,
    seconds: float = 0,
    steps: int | None = None,
    architectures: Mapping[str, str] = MappingProxyType({}),
    changes: Mapping[str, Any] = MappingProxyType({}),
    start_from: Mapping[str, LayerModel] = MappingProxyType({}),
    encoder_weights: Path | None = None,
    seed: int = 0,
    on_progress: Callable[[float, str], None] = lambda fraction, message: None,
) -> dict[str, LayerModel]:
    """A model for each layer that has confirmed truth: the fast one, unless `architectures` names another for it.

    `changes` replace some of the layers' usual `Settings`.

    `seconds` bounds reading the scans and training all the networks together. Given `steps` instead, the result
    depends only on the data and the seed. `on_progress(fraction, message)` may raise to cancel.
    """
    warm_up()
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    scan_pixel_mm = min((min(example.volume().grid.spacing_mm[1:]) for example in examples[:3]), default=0)
    courses = []
    for layer in layers:
        settings = replace(settings_for(layer, architectures.get(layer.name, FAST), scan_pixel_mm), **changes)
        courses.append(_plan(layer, settings, start_from.get(layer.name), encoder_weights))
    progress = Progress(Budget(seconds, steps), on_progress)
    for read, position in enumerate(rng.permutation(len(examples))):
        progress.report("Reading confirmed slices")
        late = steps is None and progress.seconds > max(READING_SHARE * seconds, READING_SECONDS)
        for course in courses:
            course.add(examples[position], len(examples) - read, late, rng)
    taught = [(course, bank) for course in courses if (bank := SliceBank(course.scans, rng))]
    all_shares = sum(course.settings.time_share for course, _ in taught)
    return {
        course.layer.name: _teach(course, bank, progress, course.settings.time_share / all_shares)
        for course, bank in taught
    }


def _plan(layer: Layer, settings: Settings, previous: LayerModel | None, encoder_weights: Path | None) -> Course:
    if previous and (previous.values, previous.settings.architecture) == (layer.values, settings.architecture):
        networks = copy.deepcopy((previous.segmenter, previous.clicker, previous.carrier))
        familiar = previous.record.get("familiar", {})
        return Course(layer, settings, ["Continued from the previous model."], *networks, familiar)
    segmenter, origin = new_segmenter(settings.architecture, len(layer.values) + 1, encoder_weights)
    return Course(layer, settings, [origin], segmenter)


def _teach(course: Course, bank: SliceBank, progress: Progress, share: float) -> LayerModel:
    """Train the networks of one layer in its `share` of the whole training."""
    settings, began, name = course.settings, progress.seconds, course.layer.name
    correcting = share * settings.correctors_share
    offered = progress.budget * (correcting if settings.architecture == FAST else correcting / COVLIAS_SLOWNESS)
    has_time = offered.seconds >= LEAST_CORRECTOR_SECONDS or (offered.steps or 0) >= LEAST_CORRECTOR_STEPS
    clicks = has_time and any(scan.has_labels for scan in bank.scans)
    carries = clicks and can_teach_carrying(bank)
    given_away = correcting * ((DRAFTS_SHARE + CLICKER_SHARE) * clicks + CARRIER_SHARE * carries)
    budget, on_step = progress.stage(f"Training the {name} model", share - given_away)
    losses = fit_segmenter(course.segmenter.train(), bank, settings, replace(budget, least_steps=LEAST_STEPS), on_step)
    steps = {}
    if clicks:
        stage = progress.stage(f"Looking for the {name} model's mistakes", correcting * DRAFTS_SHARE)
        drafted = with_drafts(bank, course.segmenter, *stage)
        course.clicker = (course.clicker or build_clicker()).train()
        stage = progress.stage(f"Training AI clicks for {name}", correcting * CLICKER_SHARE)
        steps["clicker_steps"] = len(fit_clicker(course.clicker, drafted, settings, *stage))
    if carries:
        course.carrier = (course.carrier or build_carrier()).train()
        stage = progress.stage(f"Learning to carry corrections of {name} between slices", correcting * CARRIER_SHARE)
        steps["carrier_steps"] = len(fit_carrier(course.carrier, drafted, settings, *stage))
    if course.unread:
        course.notes.append(f"A random {course.unread} of the scans were left out, to keep within time and memory.")
    if not (has_time or course.clicker):
        course.notes.append(f"There was too little time to train AI clicks for {name}, so they use a graph cut.")
    record = {
        "settings": asdict(settings),
        "device": device.describe(),
        "scans": len(bank.scans),
        "slices": sum(len(scan.shares) for scan in bank.scans),
        "steps": len(losses),
        **steps,
        "seconds": round(progress.seconds - began, 2),
        "losses": loss_curve(losses),
        "familiar": course.familiar,
        "notes": course.notes,
    }
    return LayerModel(course.layer.values, settings, course.segmenter, record, course.clicker, course.carrier)

"""Training the models of all a project's layers within one budget."""

import copy
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import torch

from imaging.layers import Layer
from imaging.layout import Plane
from imaging.masks import IGNORE
from imaging.progress import Progress
from models_zoo.example import Example
from models_zoo.networks import device
from models_zoo.networks.architectures import FAST
from models_zoo.networks.channels import refusal_of
from models_zoo.networks.layer_model import TRAIT_RANGES, LayerModel
from models_zoo.networks.out_of_distribution import Ranges, traits_for, widened
from models_zoo.networks.propagator import build_propagator
from models_zoo.networks.relabelling import groups_of, with_new_head
from models_zoo.networks.scan_view import ScanView
from models_zoo.networks.segmenter import Segmenter, fit_segmenter, new_segmenter
from models_zoo.networks.settings import Settings, settings_for
from models_zoo.networks.unet import Corrector
from models_zoo.prompts.clicker import build_clicker
from models_zoo.training.clicker import fit_clicker
from models_zoo.training.deriving import derive_settings, is_derived, reads_alike, renewed
from models_zoo.training.drafts import with_drafts
from models_zoo.training.fingerprint import Fingerprint
from models_zoo.training.fitting import Budget, loss_curve, warm_up
from models_zoo.training.parts import PartCounts
from models_zoo.training.propagator import can_train_propagator, fit_propagator
from models_zoo.training.slice_bank import ConfirmedSlices, SliceBank, choose_slices

BANK_BYTES = 512 * 2**20
FEWEST_SLICES_A_SCAN = 12
# Scans are read in random order until this share of the time, or else these seconds, have gone.
READING_SHARE, READING_SECONDS = 0.25, 10
# So many scans are fingerprinted, or fewer if that takes more than this share of the time.
MOST_FINGERPRINTS, FEWEST_FINGERPRINTS, FINGERPRINT_SHARE = 40, 5, 0.05
# Shares of the correcting networks' time. With less than the least they would be no good, so the segmenter has it.
DRAFTS_SHARE, CLICKER_SHARE, PROPAGATOR_SHARE = 0.06, 0.57, 0.37
LEAST_CORRECTOR_SECONDS, LEAST_CORRECTOR_STEPS = 20, 300
# A short training gives them more than their share, up to this, to reach that least.
MOST_CORRECTORS_SHARE = 0.55
# They learn from the segmenter's answers, which a COVLIAS network takes up to this many times longer to give.
COVLIAS_SLOWNESS = 30
# About a second's work. A segmenter stopped sooner would propose nonsense.
LEAST_STEPS = 20


class Schedule:
    """Divides a budget among the stages of a training, and reports its progress about once a second."""

    def __init__(self, budget: Budget, tell: Progress, spent_seconds: float = 0) -> None:
        self.budget, self._tell = budget, tell
        self._start = self._told = time.monotonic() - spent_seconds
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
class TrainingPlan:
    """The networks of one layer, and the data that they will be trained on."""

    layer: Layer
    settings: Settings
    notes: list[str]
    segmenter: Segmenter
    clicker: Corrector | None = None
    propagator: Corrector | None = None
    trait_ranges: Ranges = field(default_factory=dict)
    earlier_steps: int = 0
    planes: set[str] = field(default_factory=set)
    examples: list[str] = field(default_factory=list)
    scans: list[ConfirmedSlices] = field(default_factory=list)
    unread: int = 0
    refusals: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.parts = PartCounts(self.layer)

    def add(self, example: Example, scans_left: int, late: bool, rng: np.random.Generator) -> None:
        """Take the example's confirmed slices, or a sample where memory would not last for the scans left."""
        room = BANK_BYTES - sum(scan.nbytes for scan in self.scans)
        if room <= 0 or (late and self.scans):
            self.unread += 1
            return
        if (truth := example.truth(self.layer.name)) is None or truth.min() == IGNORE:
            return
        if refusal := refusal_of(self.settings.channels, volume := example.volume()):
            self.refusals.append(refusal)
            return
        view, unreviewed = ScanView.of_body(volume, self.settings), example.unreviewed(self.layer.name)
        if self.settings.channels:
            self.parts.add(truth, unreviewed)
        self.trait_ranges = widened(self.trait_ranges, traits_for(self.layer, view))
        self.planes.add(Plane.of(volume.grid))
        slice_bytes = view.shape[0] * view.shape[1] * (3 * 2 * self.settings.sequences + len(self.layer.values) + 1)
        indices = choose_slices(truth, max(FEWEST_SLICES_A_SCAN, room // scans_left // slice_bytes), rng)
        self.scans.append(ConfirmedSlices.of(view, truth, indices, self.layer.values, unreviewed))
        self.examples.append(example.name)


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
    on_progress: Progress = lambda fraction, message: None,
) -> dict[str, LayerModel]:
    """A model for each layer that has confirmed truth: the fast one, unless `architectures` names another for it.

    `changes` replace some of the layers' usual `Settings`. A model in `start_from` may have other labels than its
    layer has now.

    `seconds` bounds reading the scans and training all the networks together. Given `steps` instead, the result
    depends only on the data and the seed. `on_progress(fraction, message)` may raise to cancel.
    """
    warm_up()
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    plans, fingerprinting = [], 0.0
    for layer in layers:
        patience = FINGERPRINT_SHARE * seconds / len(layers) if steps is None else math.inf
        began = time.monotonic()
        settings = _settings(layer, architectures.get(layer.name, FAST), examples, patience)
        fingerprinting += time.monotonic() - began if settings.channels else 0
        if previous := start_from.get(layer.name):
            settings = renewed(settings, previous.settings)
        plans.append(_plan(layer, replace(settings, **changes), previous, encoder_weights))
    schedule = Schedule(Budget(seconds, steps), on_progress, fingerprinting)
    for read, position in enumerate(rng.permutation(len(examples))):
        schedule.report("Reading confirmed slices")
        late = steps is None and schedule.seconds > max(READING_SHARE * seconds, READING_SECONDS)
        for plan in plans:
            plan.add(examples[position], len(examples) - read, late, rng)
    trained = [(plan, bank) for plan in plans if (bank := SliceBank(plan.scans, rng))]
    total = sum(plan.settings.time_share for plan, _ in trained)
    return {plan.layer.name: _train(plan, bank, schedule, plan.settings.time_share / total) for plan, bank in trained}


def _settings(layer: Layer, architecture: str, examples: Sequence[Example], seconds: float) -> Settings:
    """Those of a chest recipe, or else those derived from as many scans as can be fingerprinted in `seconds`."""
    first = [example.volume() for example in examples[:3]]
    fingerprints: list[Fingerprint] = []
    if all(is_derived(layer, volume) for volume in first):
        deadline = time.monotonic() + seconds
        for position in np.random.default_rng(0).permutation(len(examples)):
            if (truth := examples[position].truth(layer.name)) is not None and truth.min() != IGNORE:
                fingerprints.append(Fingerprint.of(examples[position].volume(), layer, truth))
            labelled, late = sum(bool(each.labels) for each in fingerprints), time.monotonic() > deadline
            if (late and labelled >= FEWEST_FINGERPRINTS) or (labelled and len(fingerprints) >= MOST_FINGERPRINTS):
                break
    if fingerprints:
        return derive_settings(layer, architecture, fingerprints)
    return settings_for(layer, architecture, min((min(volume.grid.spacing_mm[1:]) for volume in first), default=0))


def _plan(layer: Layer, settings: Settings, previous: LayerModel | None, encoder_weights: Path | None) -> TrainingPlan:
    notes = []
    if previous and not reads_alike(settings, previous.settings):
        notes.append("Started afresh, since the previous model read other sequences.")
    elif previous and previous.settings.architecture == settings.architecture:
        segmenter = with_new_head(previous.segmenter, groups_of(previous.values, layer))
        clicker, propagator = copy.deepcopy((previous.clicker, previous.propagator))
        notes.append("Continued from the previous model.")
        if (settings.channels or previous.settings.channels) and settings.view != previous.settings.view:
            notes.append("The recipe was renewed: the confirmed scans call for another pixel size or window.")
            clicker = propagator = None
        return TrainingPlan(
            layer,
            settings,
            notes,
            segmenter,
            clicker,
            propagator,
            previous.trait_ranges,
            previous.total_steps,
            set(previous.planes),
        )
    segmenter, origin = new_segmenter(settings.architecture, len(layer.values) + 1, encoder_weights, settings.sequences)
    return TrainingPlan(layer, settings, [*notes, origin], segmenter)


def _train(plan: TrainingPlan, bank: SliceBank, schedule: Schedule, share: float) -> LayerModel:
    """Train the networks of one layer in its `share` of the whole training."""
    settings, began, name = replace(plan.settings, single_parts=plan.parts.single), schedule.seconds, plan.layer.name
    correcting = share * settings.correctors_share
    if settings.channels and correcting and schedule.budget.seconds:
        least = (LEAST_CORRECTOR_SECONDS + 0.01) / schedule.budget.seconds
        correcting = min(max(correcting, least), share * MOST_CORRECTORS_SHARE)
    offered = schedule.budget * (correcting if settings.architecture == FAST else correcting / COVLIAS_SLOWNESS)
    has_time = offered.seconds >= LEAST_CORRECTOR_SECONDS or (offered.steps or 0) >= LEAST_CORRECTOR_STEPS
    clicks = has_time and any(scan.has_labels for scan in bank.scans)
    propagates = clicks and can_train_propagator(bank)
    given_away = correcting * ((DRAFTS_SHARE + CLICKER_SHARE) * clicks + PROPAGATOR_SHARE * propagates)
    budget, on_step = schedule.stage(f"Training the {name} model", share - given_away)
    losses = fit_segmenter(plan.segmenter.train(), bank, settings, replace(budget, least_steps=LEAST_STEPS), on_step)
    steps = {}
    if clicks:
        stage = schedule.stage(f"Looking for the {name} model's mistakes", correcting * DRAFTS_SHARE)
        drafted = with_drafts(bank, plan.segmenter, settings, *stage)
        plan.clicker = (plan.clicker or build_clicker(settings.sequences)).train()
        stage = schedule.stage(f"Training AI clicks for {name}", correcting * CLICKER_SHARE)
        steps["clicker_steps"] = len(fit_clicker(plan.clicker, drafted, settings, *stage))
    if propagates:
        plan.propagator = (plan.propagator or build_propagator(settings.sequences)).train()
        stage = schedule.stage(f"Learning to propagate corrections of {name}", correcting * PROPAGATOR_SHARE)
        steps["propagator_steps"] = len(fit_propagator(plan.propagator, drafted, settings, *stage))
    if plan.unread:
        plan.notes.append(f"A random {plan.unread} of the scans were left out, to keep within time and memory.")
    if plan.refusals:
        plan.notes.append(f"{len(plan.refusals)} of the scans were left out. {plan.refusals[0]}")
    if not (has_time or plan.clicker):
        plan.notes.append(f"There was too little time to train AI clicks for {name}, so they use a graph cut.")
    record = {
        "settings": asdict(settings),
        "device": device.describe(),
        "examples": plan.examples,
        "scans": len(bank.scans),
        "slices": sum(len(scan.soft_labels) for scan in bank.scans),
        "steps": len(losses),
        "total_steps": plan.earlier_steps + len(losses),
        **steps,
        "seconds": round(schedule.seconds - began, 2),
        "losses": loss_curve(losses),
        TRAIT_RANGES: plan.trait_ranges,
        "planes": sorted(map(str, plan.planes)),
        "notes": plan.notes,
    }
    return LayerModel(plan.layer.values, settings, plan.segmenter, record, plan.clicker, plan.propagator)

"""Training the models of all a project's layers within one budget."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import torch

from imaging.layers import Layer
from imaging.masks import IGNORE
from imaging.progress import Progress
from models_zoo.example import Example, Unlabelled
from models_zoo.networks.architectures import FAST
from models_zoo.networks.device import device
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.propagator import build_propagator
from models_zoo.networks.settings import WIDEST, Settings, settings_for
from models_zoo.prompts.clicker import build_clicker
from models_zoo.training.checkpoint import Checkpoint
from models_zoo.training.clicker import fit_clicker
from models_zoo.training.deriving import derive_settings, is_derived, renewed
from models_zoo.training.drafts import with_drafts
from models_zoo.training.fingerprint import Fingerprint
from models_zoo.training.fitting import Budget, warm_up
from models_zoo.training.plan import TrainingPlan
from models_zoo.training.propagator import can_train_propagator, fit_propagator
from models_zoo.training.schedule import Schedule
from models_zoo.training.segmenter import train_segmenter
from models_zoo.training.slice_bank import SliceBank
from models_zoo.training.streaming import SliceStream

BANK_BYTES = 512 * 2**20
# Scans are read in random order until this share of the time, or else these seconds, have gone. The rest are streamed.
READING_SHARE, READING_SECONDS = 0.1, 10
# So many scans are fingerprinted, or fewer if that takes more than this share of the time.
MOST_FINGERPRINTS, FEWEST_FINGERPRINTS, FINGERPRINT_SHARE = 40, 5, 0.05
# Shares of the correcting networks' time. With less than the least they would be no good, so the segmenter has it.
DRAFTS_SHARE, CLICKER_SHARE, PROPAGATOR_SHARE = 0.06, 0.57, 0.37
LEAST_CORRECTOR_SECONDS, LEAST_CORRECTOR_STEPS = 20, 300
# A short training gives them more than their share, up to this, to reach that least.
MOST_CORRECTORS_SHARE = 0.55
# They learn from the segmenter's answers, which a COVLIAS network takes up to this many times longer to give.
COVLIAS_SLOWNESS = 30
# The wide network is used where a segmenter has so many seconds, times the processor cores or a GPU's worth of them.
WIDE_FROM_CORE_SECONDS, MOST_CORES, CORES_A_GPU = 600, 8, 32


def train_layers(
    examples: Sequence[Example],
    layers: Sequence[Layer],
    *,
    seconds: float = 0,
    steps: int | None = None,
    unlabelled: Mapping[str, Sequence[Unlabelled]] = MappingProxyType({}),
    validation: Sequence[Example] = (),
    architectures: Mapping[str, str] = MappingProxyType({}),
    changes: Mapping[str, Any] = MappingProxyType({}),
    start_from: Mapping[str, LayerModel] = MappingProxyType({}),
    resume: Checkpoint | None = None,
    encoder_weights: Path | None = None,
    seed: int = 0,
    on_progress: Progress = lambda fraction, message: None,
    on_checkpoint: Callable[[Checkpoint], None] | None = None,
) -> dict[str, LayerModel]:
    """A model for each layer that has confirmed truth: the fast one, unless `architectures` names another for it.

    `unlabelled` has, by layer, scans without truth to learn from too. A long training keeps the weights that do best on
    `validation`. `changes` replace some of the layers' usual `Settings`. A model in `start_from` may have other labels
    than its layer has now. To `resume`, give the same arguments again with a checkpoint that `on_checkpoint` was given.

    `seconds` bounds reading the scans and training all the networks together. Given `steps` instead, the result
    depends only on the data and the seed. `on_progress(fraction, message)` may raise to cancel.
    """
    warm_up()
    torch.manual_seed(seed)
    rng, resume = np.random.default_rng(seed), resume or Checkpoint(0, {}, {}, {})
    plans, models, fingerprinting = [], dict(resume.finished), 0.0
    for layer in layers:
        if interrupted := resume.in_training.get(layer.name):
            plans.append(TrainingPlan.resuming(layer, interrupted, resume.best.get(layer.name)))
        elif layer.name not in models:
            patience = FINGERPRINT_SHARE * seconds / len(layers) if steps is None else math.inf
            began = time.monotonic()
            settings = _settings(layer, architectures.get(layer.name, FAST), examples, patience)
            fingerprinting += time.monotonic() - began if settings.channels else 0
            if previous := start_from.get(layer.name):
                settings = renewed(settings, previous.settings)
            share = layer.recipe.time_share / sum(each.recipe.time_share for each in layers)
            settings = replace(settings, width=_width(replace(settings, **changes), share * seconds))
            plans.append(TrainingPlan.starting(layer, replace(settings, **changes), previous, encoder_weights))

    def save(done: float) -> None:
        if on_checkpoint:
            plan = next(plan for plan, _ in trained if plan.layer.name not in models)
            name = plan.layer.name
            on_checkpoint(
                Checkpoint(done, dict(models), {name: plan.snapshot()}, {name: plan.best} if plan.best else {})
            )

    schedule = Schedule(Budget(seconds, steps), on_progress, save, fingerprinting, resume.done)
    shuffled = [examples[position] for position in rng.permutation(len(examples))]
    streams = [SliceStream(plan.unread_first(shuffled), partial(plan.read, rng=rng), BANK_BYTES, rng) for plan in plans]
    _read_first(streams, schedule, max(READING_SHARE * seconds * (1 - resume.done), READING_SECONDS))
    trained = [(plan, stream) for plan, stream in zip(plans, streams, strict=True) if stream.update()]
    finished = sum(model.settings.time_share for model in models.values())
    total = finished + sum(plan.settings.time_share for plan, _ in trained)
    schedule.skip(finished and finished / total)
    for plan, stream in trained:
        others = unlabelled.get(plan.layer.name, ()), validation
        models[plan.layer.name] = _train(plan, stream, *others, schedule, plan.settings.time_share / total)
    return models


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


def _width(settings: Settings, seconds: float) -> int:
    cores = CORES_A_GPU if device().type == "cuda" else min(torch.get_num_threads(), MOST_CORES)
    has_time = cores * seconds * (1 - settings.correctors_share) >= WIDE_FROM_CORE_SECONDS
    return WIDEST if has_time and settings.architecture == FAST else 1


def _read_first(streams: Sequence[SliceStream[Example]], schedule: Schedule, seconds: float) -> None:
    """Until each bank is full, or has every scan, or has some and the time is up."""
    while True:
        late = schedule.budget.steps is None and schedule.seconds > seconds
        if not (wanting := [each for each in streams if each.unread and each.room > 0 and not (late and each)]):
            return
        schedule.report("Reading confirmed slices")
        for stream in wanting:
            stream.read_next()


def _train(
    plan: TrainingPlan,
    stream: SliceStream[Example],
    unlabelled: Sequence[Unlabelled],
    validation: Sequence[Example],
    schedule: Schedule,
    share: float,
) -> LayerModel:
    """Train the networks of one layer in its `share` of the whole training."""
    settings, name, bank = plan.settings, plan.layer.name, stream.bank
    plan.start_clock()
    correcting = share * settings.correctors_share
    if settings.channels and correcting and schedule.budget.seconds:
        least = (LEAST_CORRECTOR_SECONDS + 0.01) / schedule.budget.seconds
        correcting = min(max(correcting, least), share * MOST_CORRECTORS_SHARE)
    slowness = 1 if settings.architecture == FAST else COVLIAS_SLOWNESS
    offered = schedule.budget * (correcting / slowness)
    has_time = offered.reaches(Budget(LEAST_CORRECTOR_SECONDS, LEAST_CORRECTOR_STEPS))
    clicks = has_time and any(scan.has_labels for scan in bank.scans)
    propagates = clicks and can_train_propagator(bank)
    given_away = correcting * ((DRAFTS_SHARE + CLICKER_SHARE) * clicks + PROPAGATOR_SHARE * propagates)
    stage = schedule.stage(f"Training the {name} model", share - given_away)
    train_segmenter(plan, stream, unlabelled, validation, *stage, slowness)
    if clicks:
        _train_correctors(plan, bank, schedule, correcting, propagates=propagates)
    if never_read := sum(example.name not in plan.slices for example in stream.unread_examples):
        plan.notes.append(f"There was no time to read {never_read} of the scans, chosen at random.")
    if plan.refusals:
        plan.notes.append(f"{len(plan.refusals)} of the scans were left out. {plan.refusals[0]}")
    if plan.unlabelled:
        plan.notes.append(f"The {name} model also learned from {len(plan.unlabelled)} of the unlabelled scans.")
    if not (has_time or plan.clicker):
        plan.notes.append(f"There was too little time to train AI clicks for {name}, so they use a graph cut.")
    return plan.model()


def _train_correctors(
    plan: TrainingPlan, bank: SliceBank, schedule: Schedule, share: float, *, propagates: bool
) -> None:
    settings, name = plan.settings, plan.layer.name
    budget, on_step = schedule.stage(f"Looking for the {name} model's mistakes", share * DRAFTS_SHARE)
    # A checkpoint does not hold the drafts, so a resumed training makes them again.
    budget = schedule.budget * (share * DRAFTS_SHARE) if budget.start else budget
    drafted = with_drafts(bank, plan.segmenter, settings, budget, on_step)
    plan.clicker = (plan.clicker or build_clicker(settings.sequences)).train()
    stage = schedule.stage(f"Training AI clicks for {name}", share * CLICKER_SHARE)
    fit_clicker(plan.clicker, drafted, settings, *stage)
    if propagates:
        plan.propagator = (plan.propagator or build_propagator(settings.sequences)).train()
        stage = schedule.stage(f"Learning to propagate corrections of {name}", share * PROPAGATOR_SHARE)
        fit_propagator(plan.propagator, drafted, settings, *stage)

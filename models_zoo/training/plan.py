"""The networks of one layer while they train, and what they have learned from."""

import copy
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from imaging.layers import Layer
from imaging.layout import Plane
from imaging.masks import IGNORE
from models_zoo.example import Example
from models_zoo.networks import device
from models_zoo.networks.channels import refusal_of
from models_zoo.networks.layer_model import TRAIT_RANGES, LayerModel
from models_zoo.networks.out_of_distribution import Ranges, traits_for, widened
from models_zoo.networks.relabelling import groups_of, with_new_head
from models_zoo.networks.scan_view import ScanView
from models_zoo.networks.segmenter import Segmenter, new_segmenter
from models_zoo.networks.settings import Settings
from models_zoo.networks.slim_resnet import SlimResNet
from models_zoo.networks.unet import Corrector
from models_zoo.training.deriving import reads_alike
from models_zoo.training.fitting import loss_curve
from models_zoo.training.parts import PartCounts
from models_zoo.training.slice_bank import ConfirmedSlices, choose_slices, slices_within


@dataclass
class TrainingPlan:
    """`slices` holds, by example, those that were read. `unlabelled` names the scans learned from without truth."""

    layer: Layer
    settings: Settings
    notes: list[str]
    segmenter: Segmenter
    clicker: Corrector | None = None
    propagator: Corrector | None = None
    trait_ranges: Ranges = field(default_factory=dict)
    earlier_steps: int = 0
    planes: set[str] = field(default_factory=set)
    slices: dict[str, set[int]] = field(default_factory=dict)
    unlabelled: set[str] = field(default_factory=set)
    losses: list[float] = field(default_factory=list)
    earlier_seconds: float = 0
    refusals: list[str] = field(default_factory=list)
    best: LayerModel | None = None

    def __post_init__(self) -> None:
        self.parts = PartCounts(self.layer)
        self.start_clock()

    def start_clock(self) -> None:
        self._began = time.monotonic() - self.earlier_seconds

    @classmethod
    def starting(
        cls, layer: Layer, settings: Settings, previous: LayerModel | None, encoder_weights: Path | None
    ) -> Self:
        notes = []
        if previous and not reads_alike(settings, previous.settings):
            notes.append("Started afresh, since the previous model read other sequences.")
        elif previous and previous.settings.architecture == settings.architecture:
            return cls._continuing(layer, settings, previous)
        classes = len(layer.values) + 1
        segmenter, origin = new_segmenter(
            settings.architecture, classes, encoder_weights, settings.sequences, settings.width
        )
        return cls(layer, settings, [*notes, origin], segmenter)

    @classmethod
    def _continuing(cls, layer: Layer, settings: Settings, previous: LayerModel) -> Self:
        segmenter = with_new_head(previous.segmenter, groups_of(previous.values, layer))
        clicker, propagator = copy.deepcopy((previous.clicker, previous.propagator))
        settings = replace(settings, width=max(settings.width, previous.settings.width))
        notes = ["Continued from the previous model."]
        if settings.width > previous.settings.width:
            assert isinstance(segmenter, SlimResNet)
            segmenter = segmenter.widened(settings.width)
            notes.append("The network was widened, since there was time to train a larger one.")
        if (settings.channels or previous.settings.channels) and settings.view != previous.settings.view:
            notes.append("The recipe was renewed: the confirmed scans call for another pixel size or window.")
            clicker = propagator = None
        learned = (previous.trait_ranges, previous.total_steps, set(previous.planes))
        return cls(layer, settings, notes, segmenter, clicker, propagator, *learned)

    @classmethod
    def resuming(cls, layer: Layer, model: LayerModel, best: LayerModel | None) -> Self:
        record = model.record
        ends, means = zip(*record["losses"], strict=True)
        plan = cls(
            layer,
            model.settings,
            list(dict.fromkeys([*record["notes"], "The training was interrupted, and went on from a checkpoint."])),
            *copy.deepcopy((model.segmenter, model.clicker, model.propagator)),
            trait_ranges=model.trait_ranges,
            earlier_steps=model.total_steps - record["steps"],
            planes=set(model.planes),
            slices={name: set(indices) for name, indices in record["slices_of_examples"].items()},
            unlabelled=set(record["unlabelled_examples"]),
            losses=np.repeat(means, np.diff([0, *ends])).tolist(),
            earlier_seconds=record["seconds"],
            best=best,
        )
        plan.parts = PartCounts(layer, *(Counter(dict(counts)) for counts in record["part_counts"]))
        return plan

    def unread_first(self, examples: Sequence[Example]) -> list[Example]:
        """A resumed training goes on to the scans that it had not reached."""
        return sorted(examples, key=lambda example: example.name in self.slices)

    def read(self, example: Example, room: int, rng: np.random.Generator) -> tuple[ConfirmedSlices, bool] | None:
        """The example's confirmed slices, and whether they are only a sample that fits into `room` bytes."""
        if (truth := example.truth(self.layer.name)) is None or truth.min() == IGNORE:
            return None
        if refusal := refusal_of(self.settings.channels, volume := example.volume()):
            self.refusals.append(refusal)
            return None
        view, unreviewed = ScanView.of_body(volume, self.settings), example.unreviewed(self.layer.name)
        if example.name not in self.slices:
            if self.settings.channels:
                self.parts.add(truth, unreviewed)
            self.trait_ranges = widened(self.trait_ranges, traits_for(self.layer, view))
            self.planes.add(Plane.of(volume.grid))
        indices = choose_slices(truth, slices_within(room, view, self.layer), rng)
        self.slices.setdefault(example.name, set()).update(indices.tolist())
        is_sample = len(indices) < sum(plane.min() != IGNORE for plane in truth)
        return ConfirmedSlices.of(view, truth, indices, self.layer.values, unreviewed), is_sample

    def snapshot(self) -> LayerModel:
        """What `resuming` takes."""
        return self.model(
            slices_of_examples={name: sorted(indices) for name, indices in self.slices.items()},
            part_counts=[list(counts.items()) for counts in (self.parts.single, self.parts.several)],
        )

    def model(self, **more: Any) -> LayerModel:
        """A copy of the networks as they are now. `more` goes into its record."""
        settings = self.parts.applied_to(self.settings)
        record = {
            "settings": asdict(settings),
            "device": device.describe(),
            "examples": list(self.slices),
            "unlabelled_examples": sorted(self.unlabelled),
            "scans": len(self.slices),
            "slices": sum(map(len, self.slices.values())),
            "unlabelled_scans": len(self.unlabelled),
            "steps": len(self.losses),
            "total_steps": self.earlier_steps + len(self.losses),
            "seconds": round(time.monotonic() - self._began, 2),
            "losses": loss_curve(self.losses),
            TRAIT_RANGES: self.trait_ranges,
            "planes": sorted(map(str, self.planes)),
            "notes": list(self.notes),
        }
        segmenter, *correctors = copy.deepcopy((self.segmenter, self.clicker, self.propagator))
        return LayerModel(self.layer.values, settings, segmenter, record | more, *correctors)

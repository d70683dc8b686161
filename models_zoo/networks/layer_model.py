"""What one training produces for one layer, and its file."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from imaging.errors import InputError
from imaging.layers import Layer
from imaging.layout import Plane
from imaging.masks import Mask
from imaging.volume import Modality, Volume
from models_zoo.networks.architectures import architecture_named
from models_zoo.networks.channels import refusal_of
from models_zoo.networks.device import place
from models_zoo.networks.inference import probabilities, slice_probabilities, take_sides
from models_zoo.networks.out_of_distribution import Ranges, caution_for, traits_for
from models_zoo.networks.propagator import build_propagator
from models_zoo.networks.recipe_words import describe_recipe
from models_zoo.networks.relabelling import Regrouped, groups_of
from models_zoo.networks.segmenter import Segmenter, build_segmenter
from models_zoo.networks.settings import Settings
from models_zoo.networks.unet import Corrector, folded
from models_zoo.prompts.clicker import build_clicker
from models_zoo.proposer import AnalysedScan, Prediction, Proposer

FORMAT_VERSION = 2
# Names in the file.
PROPAGATOR, TRAIT_RANGES = "carrier", "familiar"
DAMAGED = "The model file is damaged, or is not a ContourLoop model."


@dataclass(frozen=True, eq=False)
class LayerModel(Proposer):
    """The networks of a layer whose labels were `values`. They are never trained again, so threads may share them.

    The `segmenter` proposes, the `clicker` answers gestures and the `propagator` takes corrections to nearby slices.
    A training that was too short has only the first.

    `record` tells how they were trained:
    - `examples`, `scans` and `slices`: the names of the examples that were read, their number, and the slices taken;
    - `unlabelled_examples` and `unlabelled_scans`: the same of those that had no truth;
    - `steps`, and `total_steps`, which includes those of the models that this one went on from;
    - `settings`, `device`, `seconds`, `losses` as [step, loss] pairs, and `notes`, which are sentences for the user.
    """

    values: list[int]
    settings: Settings
    segmenter: Segmenter
    record: dict[str, Any]
    clicker: Corrector | None = None
    propagator: Corrector | None = None

    needs_cleaning = True

    def __post_init__(self) -> None:
        place(self._networks.eval())

    @property
    def name(self) -> str:
        return self.settings.architecture

    def refusal(self, volume: Volume) -> str:
        return refusal_of(self.settings.channels, volume)

    def single_parts(self, layer: Layer) -> list[list[int]]:
        """A label that others were merged into may have several parts now."""
        groups = groups_of(self.values, layer)[1:]
        values = [
            value
            for value, group in zip(layer.values, groups, strict=True)
            if len(group) == 1 and self.values[group[0] - 1] in self.settings.single_parts
        ]
        return self.settings.grouped(values)

    def propose(self, scan: AnalysedScan, layer: Layer, *, with_probability: bool = False) -> Prediction:
        by_slice = slice_probabilities(self, layer, scan.view(self.settings))
        return self.prediction_from(by_slice, scan, layer, with_probability=with_probability)

    def prediction_from(
        self, by_slice: Iterable[Tensor], scan: AnalysedScan, layer: Layer, *, with_probability: bool
    ) -> Prediction:
        view = scan.view(self.settings)
        mask = np.zeros(scan.grid.shape, dtype=np.uint8)
        probability = np.zeros_like(mask) if with_probability else None
        for index, planes in enumerate(by_slice):
            mask[index] = view.labels(planes, layer.values)
            if probability is not None:
                any_label = view.enlarged(planes.sum(dim=0, keepdim=True))[0]
                probability[index][view.box] = np.rint(255 * any_label.clip(0, 1))
        caution = caution_for(self.trait_ranges, traits_for(layer, view), self.planes, Plane.of(scan.grid))
        return Prediction(mask, probability, caution)

    def propose_slices(self, scan: AnalysedScan, layer: Layer, indices: Sequence[int]) -> Mask:
        view = scan.view(self.settings)
        found = probabilities(folded(self.segmenter_for(layer)), *view.stacks(list(indices)))
        unknown = self.unknown_labels(layer)
        return np.stack([view.labels(take_sides(planes, layer, view, unknown), layer.values) for planes in found])

    def segmenter_for(self, layer: Layer) -> nn.Module:
        """The segmenter, answering for the labels that the layer has now."""
        if self.values == layer.values:
            return self.segmenter
        return Regrouped(self.segmenter, groups_of(self.values, layer))

    def unknown_labels(self, layer: Layer) -> list[int]:
        groups = groups_of(self.values, layer)[1:]
        return [value for value, group in zip(layer.values, groups, strict=True) if not group]

    @property
    def trait_ranges(self) -> Ranges:
        return self.record.get(TRAIT_RANGES, {})

    @property
    def planes(self) -> list[str]:
        """Those of the slices that it learned from."""
        return self.record.get("planes", [Plane.AXIAL])

    @property
    def total_steps(self) -> int:
        return self.record.get("total_steps", self.record["steps"])

    @property
    def _networks(self) -> nn.ModuleDict:
        named = {"segmenter": self.segmenter, "clicker": self.clicker, PROPAGATOR: self.propagator}
        return nn.ModuleDict({name: network for name, network in named.items() if network})

    def check(self) -> None:
        """Refuse a model from elsewhere that would break proposals, or the pages that show its record."""
        settings, record = self.settings, self.record
        try:
            windows = [settings.window_hu, *(each.window_hu for each in settings.channels if each.window_hu)]
            numbers = [self.total_steps, *(record[key] for key in ("steps", "seconds", "scans", "slices"))]
            pairs = [*record["losses"], *self.trait_ranges.values()]
            sound = (
                all(-1e5 < low < high < 1e5 for low, high in windows)
                and all(isinstance(each.name, str) and each.modality in list(Modality) for each in settings.channels)
                and all(plane in list(Plane) for plane in self.planes)
                and settings.clearest in range(settings.sequences)
                and all(0 < mm <= 20 for mm in (settings.neighbour_mm, settings.smoothing_mm))
                and describe_recipe(Settings.from_json(record["settings"]), dict.fromkeys(self.values, ""))
                and 0.01 <= settings.pixel_mm <= 20
                and 16 <= settings.crop_pixels <= 512
                and record["settings"]["architecture"] == settings.architecture
                and all(math.isfinite(number) for number in numbers)
                and all(math.isfinite(first + second) for first, second in pairs)
                and all(weight.isfinite().all() for weight in self._networks.parameters())
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            sound = False
        if not sound:
            raise InputError(DAMAGED)

    def to_bytes(self) -> bytes:
        """A safetensors file that needs nothing else to be loaded. It names no scan, as it may leave the hospital."""
        weights = {name: tensor.cpu().contiguous() for name, tensor in self._networks.state_dict().items()}
        about = {
            "format": FORMAT_VERSION,
            "values": self.values,
            "settings": asdict(self.settings),
            "record": {key: value for key, value in self.record.items() if not key.endswith("examples")},
        }
        return save(weights, metadata={"contourloop": json.dumps(about)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            weights = load(data)
            # safetensors reads metadata only from a path. Its header is JSON, after eight bytes that give the length.
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            about = json.loads(header["__metadata__"]["contourloop"])
            if about["format"] not in range(1, FORMAT_VERSION + 1):
                raise InputError(
                    f"The model has format {about['format']}, but this version reads up to {FORMAT_VERSION}."
                )
            settings = Settings.from_json(about["settings"])
            architecture, classes = architecture_named(settings.architecture), len(about["values"]) + 1
            segmenter = build_segmenter(architecture, classes, settings.sequences, settings.width)
            clicker = build_clicker(settings.sequences) if "clicker.head.bias" in weights else None
            propagator = build_propagator(settings.sequences) if f"{PROPAGATOR}.head.bias" in weights else None
            model = cls(about["values"], settings, segmenter, about["record"], clicker, propagator)
            model._networks.load_state_dict(weights)
        except InputError:
            raise
        except (SafetensorError, AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(DAMAGED) from error
        return model

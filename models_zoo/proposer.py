"""What proposes a layer's mask. Importing it loads neither torch nor SciPy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from imaging.errors import InputError
from imaging.layers import Layer
from imaging.layout import Layout
from imaging.masks import Mask
from imaging.volume import Modality, Volume
from models_zoo.classical.methods import METHODS, methods_for

if TYPE_CHECKING:
    from models_zoo.classical.proposal import ChestAnalysis
    from models_zoo.networks.scan_view import ScanView
    from models_zoo.networks.settings import Settings

# RILML's W: an answer is sure if its likeliest class has this probability.
SURE_AT = 0.9


@dataclass(frozen=True, eq=False)
class Prediction:
    """`probability` is 255 times that of any label, where it was asked for and the proposer has one.

    `caution` is a sentence if the reader has reason to doubt the mask.
    """

    mask: Mask
    probability: Mask | None = None
    caution: str = ""


class AnalysedScan:
    """A scan in the standard layout, with the analyses that its layers' proposers share. Each is made when needed."""

    def __init__(self, volume: Volume) -> None:
        self.stored, self.grid = volume, volume.grid

    @cached_property
    def _in_hounsfield(self) -> Volume:
        from models_zoo.classical.calibration import in_hounsfield

        return in_hounsfield(self.stored)

    @cached_property
    def chest(self) -> "ChestAnalysis":
        from models_zoo.classical.proposal import ChestAnalysis

        return ChestAnalysis(self._in_hounsfield)

    @cached_property
    def axial(self) -> "AnalysedScan":
        return AnalysedScan(Layout.to_axial(self.grid).volume(self.stored))

    def view(self, settings: "Settings") -> "ScanView":
        from models_zoo.networks.scan_view import ScanView

        return ScanView.of_body(self.stored if settings.channels else self._in_hounsfield, settings)


class Proposer(ABC):
    """Only `models_zoo.pipeline.Pipeline` asks a proposer for a mask."""

    needs_cleaning: ClassVar[bool] = False

    @property
    @abstractmethod
    def name(self) -> str:
        """The classical method or the architecture, as `models_zoo.catalogue` names them."""

    @abstractmethod
    def propose(self, scan: AnalysedScan, layer: Layer, *, with_probability: bool = False) -> Prediction: ...

    @property
    def planes(self) -> list[str]:
        """Those of the slices that it learned from. Empty if it takes any."""
        return []

    def refusal(self, volume: Volume) -> str:
        """A sentence if the scan is not of a kind that it can read."""
        return ""

    def single_parts(self, layer: Layer) -> list[list[int]]:
        """The labels of which cleaning keeps only one part, in groups of those that touch each other."""
        return []

    def propose_slices(self, scan: AnalysedScan, layer: Layer, indices: Sequence[int]) -> Mask:
        return self.propose(scan, layer).mask[list(indices)]


@dataclass(frozen=True)
class Classical(Proposer):
    """A method that needs no training."""

    method: str

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no classical method {self.method!r}; choose one of {', '.join(METHODS)}.")

    @property
    def name(self) -> str:
        return self.method

    def refusal(self, volume: Volume) -> str:
        is_ct = volume.modality is Modality.CT
        return "" if is_ct else f"The classical methods are for CT, and this scan is {volume.modality}."

    def propose(self, scan: AnalysedScan, layer: Layer, *, with_probability: bool = False) -> Prediction:
        if self.method not in methods_for(layer):
            raise InputError(f"The classical methods find lungs and lung lesions, so they cannot propose {layer.name}.")
        return Prediction(scan.chest.mask(layer, self.method))


@dataclass(frozen=True, eq=False)
class GivenMask(Proposer):
    """A mask that is already known, such as an imported proposal. It is passed on as it is."""

    mask: Mask

    @property
    def name(self) -> str:
        return "given"

    def propose(self, scan: AnalysedScan, layer: Layer, *, with_probability: bool = False) -> Prediction:
        if self.mask.shape != scan.grid.shape:
            raise ValueError(f"The mask has shape {self.mask.shape} but the scan has {scan.grid.shape}.")
        return Prediction(self.mask)


@dataclass(frozen=True)
class Empty(Proposer):
    """For a layer that nothing can propose yet."""

    @property
    def name(self) -> str:
        return "none"

    def propose(self, scan: AnalysedScan, layer: Layer, *, with_probability: bool = False) -> Prediction:
        return Prediction(np.zeros(scan.grid.shape, dtype=np.uint8))


def first_proposer(layer: Layer) -> Proposer:
    return Classical(layer.recipe.first_proposer) if layer.recipe.first_proposer else Empty()

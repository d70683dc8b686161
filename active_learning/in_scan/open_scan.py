"""The AI help for one layer of one scan that a reader has open."""

import threading
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np

from active_learning.in_scan import ranking
from active_learning.in_scan.adaptation import Adaptation
from active_learning.in_scan.belief import Belief
from active_learning.in_scan.marked_slices import MarkedSlices
from active_learning.in_scan.resistance import resisted_removal
from active_learning.in_scan.review import Review
from imaging.errors import InputError
from imaging.layers import LESIONS, Layer
from imaging.masks import CONFIRMED, Mask, labels_of
from imaging.volume import Volume
from models_zoo.classical import graph_cut
from models_zoo.classical.calibration import in_hounsfield
from models_zoo.networks.architectures import FAST
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.scan_view import ScanView
from models_zoo.networks.settings import settings_for
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.prompts.refine import refine

NETWORK_BYTES = 8 * 2**20


class OpenScan:
    """Answers gestures, learns from confirmed slices and guides the review. `model` is only read.

    `lungs` gives the proposed lungs, against which a model's lesions are checked as they are in its proposal.

    Making one is cheap, and it holds nothing that the marks cannot rebuild. `refine` never waits for `learn` or
    `review`, which take turns.
    """

    def __init__(
        self,
        volume: Volume,
        layer: Layer,
        model: LayerModel | None = None,
        encoder_weights: Path | None = None,
        lungs: Callable[[], Mask | None] = lambda: None,
    ) -> None:
        self._lungs = lungs
        self._volume, self._layer = in_hounsfield(volume), layer
        self._model = model if model and model.values == layer.values else None
        settings = settings_for(layer, FAST, min(volume.grid.spacing_mm[1:]))
        self._settings = self._model.settings if self._model else settings
        self._adaptation = Adaptation(layer, self._model, self._settings, encoder_weights)
        self._turn = threading.Lock()
        self._state: tuple[Belief, MarkedSlices] | None = None

    @property
    def has_model(self) -> bool:
        return self._model is not None

    @property
    def nbytes(self) -> int:
        """The most that it will keep in memory, the voxels included."""
        slices, rows, columns = self._volume.grid.shape
        pixels = rows * columns * np.prod(self._volume.grid.spacing_mm[1:]) / self._settings.pixel_mm**2
        return (
            self._volume.hu.nbytes
            + int(slices * min(pixels, 512**2) * (9 + 5 * len(self._layer.labels)))
            + NETWORK_BYTES
        )

    def refine(self, labels: Mask, prompt: Prompt, earlier: Sequence[Prompt] = ()) -> Mask:
        """The `labels` of the prompt's slice after its gesture, given the `earlier` gestures on that slice."""
        prompt.require_inside(self._volume.grid.shape)
        if prompt.label not in self._layer.values:
            raise InputError(f"The layer {self._layer.name} has no label {prompt.label}.")
        hu, spacing_mm = self._volume.hu[prompt.slice_index], self._volume.grid.spacing_mm[1:]
        erases_box = prompt.gesture == Gesture.BOX and not prompt.add
        if not (self._model and self._model.clicker) or erases_box:
            return graph_cut.refine(hu, spacing_mm, labels, prompt)
        refined = refine(self._volume, self._model, labels, prompt, earlier)
        if resisted_removal(labels, refined, prompt, spacing_mm):
            removed = graph_cut.refine(hu, spacing_mm, labels, prompt) != labels
            for gesture in earlier:
                if gesture.add and gesture.gesture != Gesture.BOX:
                    removed &= ~gesture.footprint(labels.shape)
            refined[removed] = 0
        return refined

    def learn(self, marks: Mask, edited: Collection[int] = ()) -> Mask:
        """Labels for the whole scan: the reader's on slices `edited` or with anything confirmed, new ones elsewhere."""
        with self._turn:
            belief, marked = self._follow(marks)
            belief.revise(marked.truth, self._adaptation)
            proposal = labels_of(marks)
            if marked.truth:
                for index, plane in enumerate(marks):
                    if index not in edited and plane.max() < CONFIRMED:
                        proposal[index] = belief.labels(index)
            return proposal

    def review(self, marks: Mask, emphasis: ranking.Emphasis | None = None, *, learning: bool = True) -> Review:
        """Where the `marks` on screen are most likely wrong, by what was last learned, and their estimated Dice.

        `emphasis(slice_index)` is a coarse map of factors over the whole slice, which weighs the ranking only. Without
        `learning`, a slice is ranked by its own errors alone.
        """
        with self._turn:
            return ranking.review(*self._follow(marks), emphasis, learning)

    def _follow(self, marks: Mask) -> tuple[Belief, MarkedSlices]:
        if marks.shape != self._volume.grid.shape:
            raise ValueError(f"The marks have shape {marks.shape} but the scan has {self._volume.grid.shape}.")
        if self._state is None:
            view = ScanView.of_body(self._volume, self._settings)
            self._state = (
                Belief(view, self._layer, self._model, self._lungs() if self._layer.name == LESIONS else None),
                MarkedSlices(view, self._layer),
            )
        self._state[1].update(marks)
        return self._state

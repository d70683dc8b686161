"""The AI help for one layer of one scan that a reader has open."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from active_learning.in_scan import ranking
from active_learning.in_scan.adaptation import Adaptation
from active_learning.in_scan.belief import Belief
from active_learning.in_scan.marked_slices import MarkedSlices
from active_learning.in_scan.prior import Start
from active_learning.in_scan.removal import rim_left
from active_learning.in_scan.resistance import resisted_removal
from active_learning.in_scan.review import Review
from active_learning.in_scan.updating import Updates
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.masks import CONFIRMED, Mask
from imaging.volume import Volume, Voxels
from models_zoo.classical import graph_cut
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.scan_view import ScanView, prepared
from models_zoo.networks.settings import Settings
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.prompts.refine import refine
from models_zoo.training.deriving import settings_for_scan

NETWORK_BYTES = 8 * 2**20


class OpenScan:
    """Answers gestures, learns from confirmed slices and guides the review. Models are only read.

    `start` is called once, when learning or review first needs the reading's proposal. `model` is the one in use: it
    answers gestures, and it is what learns if no model made that proposal.

    Making one is cheap, and it holds nothing that the marks cannot rebuild. `refine` never waits for `learn` or
    `review`, which take turns.
    """

    def __init__(
        self,
        volume: Volume,
        layer: Layer,
        start: Callable[[], Start],
        model: LayerModel | None = None,
        encoder_weights: Path | None = None,
    ) -> None:
        self._layer, self._start, self._encoder_weights = layer, start, encoder_weights
        self._model = None if model and model.refusal(volume) else model
        self._own_settings = settings_for_scan(layer, volume)
        self._volume = prepared(volume, self._settings(self._model))
        self._turn = threading.Lock()
        self._state: tuple[Belief, MarkedSlices, Adaptation, Updates] | None = None

    @property
    def volume(self) -> Volume:
        return self._volume

    @property
    def layer(self) -> Layer:
        return self._layer

    @property
    def nbytes(self) -> int:
        """The most that it will keep in memory, the voxels, the proposal and its update included."""
        hu, (slices, rows, columns) = self._volume.voxels, self._volume.grid.shape
        pixel_mm = self._settings(self._model).pixel_mm
        pixels = min(rows * columns * np.prod(self._volume.grid.spacing_mm[1:]) / pixel_mm**2, 512**2)
        sequences = len(self._volume.sequences)
        per_pixel = 7 + 2 * sequences + 5 * len(self._layer.labels)
        return sequences * hu.nbytes + 2 * hu.size + int(slices * pixels * per_pixel) + NETWORK_BYTES

    def refine(self, labels: Mask, prompt: Prompt, earlier: Sequence[Prompt] = ()) -> Mask:
        """The `labels` of the prompt's slice after its gesture, given the `earlier` gestures on that slice."""
        self.require_valid(prompt)
        if prompt.encloses and not prompt.add:
            return np.where(prompt.footprint(labels.shape) & (labels == prompt.label), 0, labels)
        if prompt.gesture == Gesture.LASSO:
            rows, columns = prompt.window(labels.shape)
            corners = (rows.start, columns.start), (rows.stop - 1, columns.stop - 1)
            boxed = self.refine(labels, replace(prompt, gesture=Gesture.BOX, points=corners))
            return np.where(prompt.footprint(labels.shape), boxed, labels)
        spacing_mm = self.spacing_mm(prompt.axis)
        if self.has_click_network(prompt):
            assert self._model is not None
            refined = refine(self._volume, self._layer, self._model, labels, prompt, earlier)
            resisted = resisted_removal(labels, refined, prompt, spacing_mm)
        else:
            refined, resisted = self._cut(labels, prompt), False
        if not prompt.add:
            removed = np.where(self._cut(labels, prompt) != labels, 0, refined) if resisted else refined.copy()
            removed[rim_left(labels, removed, prompt.label, spacing_mm)] = 0
            spared = np.zeros(labels.shape, dtype=bool)
            for gesture in earlier:
                if gesture.add and not gesture.encloses:
                    spared |= gesture.footprint(labels.shape)
            refined = np.where(spared, refined, removed)
        return refined

    def require_valid(self, prompt: Prompt) -> None:
        prompt.require_inside(self._volume.grid.shape)
        self.require_label(prompt.label)

    def require_label(self, label: int) -> None:
        if label not in self._layer.values:
            raise InputError(f"The layer {self._layer.name} has no label {label}.")

    def has_click_network(self, prompt: Prompt) -> bool:
        """It corrects the segmenter's draft, which is of stored slices, and empty for a label that it never learned."""
        model = self._model
        return bool(
            model and model.clicker and not prompt.axis and prompt.label not in model.unknown_labels(self._layer)
        )

    def spacing_mm(self, axis: int) -> tuple[float, float]:
        """Between the rows, and between the columns, of a slice across `axis`."""
        rows, columns = (mm for other, mm in enumerate(self._volume.grid.spacing_mm) if other != axis)
        return rows, columns

    def pictures(self, prompt: Prompt) -> list[Voxels]:
        """The gesture's slice in each sequence."""
        return [np.take(each.voxels, prompt.slice_index, prompt.axis) for each in self._volume.sequences]

    def learn(self, marks: Mask, edited: Collection[int] = ()) -> Mask:
        """Labels for the whole scan: the reader's on slices `edited` or with anything confirmed, updated elsewhere."""
        with self._turn:
            belief, marked, adaptation, updates = self._follow(marks)
            if not belief.knows(marked.truth):
                belief.revise(marked.truth, adaptation)
            untouched = [index for index, plane in enumerate(marks) if index not in edited and plane.max() < CONFIRMED]
            return updates.offer(belief, marks, untouched)

    def review(self, marks: Mask, emphasis: ranking.Emphasis | None = None, *, learning: bool = True) -> Review:
        """Where the `marks` on screen are most likely wrong, by what was last learned, and their estimated Dice.

        `emphasis(slice_index)` is a coarse map of factors over the whole slice, which weighs the ranking only. Without
        `learning`, a slice is ranked by its own errors alone.
        """
        with self._turn:
            belief, marked, *_ = self._follow(marks)
            return ranking.review(belief, marked, emphasis, learning)

    def _cut(self, labels: Mask, prompt: Prompt) -> Mask:
        spacing_mm, pictures = self.spacing_mm(prompt.axis), self.pictures(prompt)
        if not self._own_settings.channels:
            return graph_cut.refine(pictures[0], spacing_mm, labels, prompt)
        return graph_cut.refine_any(pictures, spacing_mm, labels, prompt)

    def _settings(self, model: LayerModel | None) -> Settings:
        return model.settings if model else self._own_settings

    def _follow(self, marks: Mask) -> tuple[Belief, MarkedSlices, Adaptation, Updates]:
        if marks.shape != self._volume.grid.shape:
            raise ValueError(f"The marks have shape {marks.shape} but the scan has {self._volume.grid.shape}.")
        if self._state is None:
            start, layer = self._start(), self._layer
            if start.model and start.model.refusal(self._volume):
                start = replace(start, model=None)
            model = start.model or self._model
            settings = self._settings(model)
            view = ScanView.of_body(self._volume, settings)
            adaptation = Adaptation(layer, model, settings, self._encoder_weights, is_prior=start.model is not None)
            self._state = Belief(view, layer, start), MarkedSlices(view, layer), adaptation, Updates(start.mask)
        self._state[1].update(marks)
        return self._state

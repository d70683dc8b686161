"""A reader's marks on a network's grid."""

import zlib

import numpy as np
import torch
from torch import Tensor

from imaging.layers import Layer
from imaging.masks import CONFIRMED, UNSURE, Mask, labels_of, truth_of
from models_zoo.networks.scan_view import ScanView


class MarkedSlices:
    """Follows the marks of the open scan, resampling only the slices that changed.

    `shown` is how much of each pixel has any label, and `settled` how much of it is confirmed or set aside as unsure,
    both out of 255. `truth` has the soft labels of each slice that holds any truth.
    """

    def __init__(self, view: ScanView, layer: Layer) -> None:
        self._view, self._layer = view, layer
        self._checksums: dict[int, int] = {}
        self.shown = torch.zeros((len(view.depths_mm), *view.shape), dtype=torch.uint8)
        self.settled = torch.zeros_like(self.shown)
        self.truth: dict[int, Tensor] = {}

    def update(self, marks: Mask) -> None:
        for index, plane in enumerate(marks):
            checksum = zlib.crc32(np.ascontiguousarray(plane).data)
            if self._checksums.get(index) != checksum:
                self._checksums[index] = checksum
                self._resample(index, plane)

    def _resample(self, index: int, marks: Mask) -> None:
        labels = labels_of(marks)
        self.shown[index] = self._view.coverage((labels != 0) & (labels != UNSURE))
        self.settled[index] = self._view.coverage((marks >= CONFIRMED) | (labels == UNSURE))
        self.truth.pop(index, None)
        if (
            self.settled[index].any()
            and (soft_labels := self._view.soft_labels(truth_of(marks), self._layer.values)).any()
        ):
            self.truth[index] = soft_labels

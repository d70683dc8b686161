"""A picture of what a reader corrected."""

import io

import numpy as np

from annotator.annotation.marks import saved_slices
from annotator.annotation.models import Reading
from annotator.annotation.proposals import proposal_slices
from annotator.reports.overlays import overlay
from imaging.layers import Layer
from imaging.masks import Mask, truth_of, unpack_slice


def correction_png(reading: Reading, layer: Layer, index: int) -> bytes:
    shape = reading.scan.grid.shape[1:]

    def unpacked(packed: bytes | memoryview | None) -> Mask:
        return unpack_slice(bytes(packed), shape) if packed else np.zeros(shape, dtype=np.uint8)

    proposal = reading.proposals.filter(layer=layer.id).first()
    proposed = unpacked(proposal_slices(reading.scan, proposal).get(index) if proposal else None)
    stored = saved_slices(reading, layer).filter(index=index).values_list("marks", flat=True).first()
    saved = layer.relabelled(unpacked(stored))
    file = io.BytesIO()
    overlay(reading.scan.volume(at_once=True), layer, index, proposed, truth_of(saved)).save(file, "PNG")
    return file.getvalue()

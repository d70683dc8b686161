"""Learning from a reading's confirmed slices, in the adaptation worker."""

from typing import Any

import numpy as np

from active_learning.in_scan.review import Place
from annotator.annotation.marks import shown_slices
from annotator.annotation.models import Reading
from annotator.assist.loaded import open_layer
from annotator.assist.serializers import AdviceSerializer
from annotator.guidance.maps import emphasis_for
from imaging.layers import Layer
from imaging.masks import labels_of, pack_slice, unpack_slices


def work_out_advice(reading: Reading, layer: Layer) -> dict[str, Any]:
    """Better proposals for the untouched slices, and a review of the layer as it would be with them."""
    scan = open_layer(reading, layer)
    shown = shown_slices(reading, layer, at=reading.head)
    marks = unpack_slices({index: each.marks for index, each in shown.items()}, reading.scan.grid.shape)
    edited = {index for index, each in shown.items() if each.edited}
    better = []
    for index, labels in enumerate(scan.learn(marks, edited)):
        if not np.array_equal(labels, labels_of(marks[index])):
            better.append({"index": index, "labels": pack_slice(labels)})
            marks[index] = labels
    review = scan.review(marks, emphasis_for(reading, layer))
    advice = {
        "revision": reading.head,
        "slices": better,
        "places": [_centred(place) for place in review.places],
        "doubt": np.round(np.divide(review.doubt_ml, max(review.doubt_ml) or 1), 2),
        "dice": review.estimated_dice if review.from_model else None,
    }
    return AdviceSerializer(advice).data


def _centred(place: Place) -> dict[str, float]:
    top, left, bottom, right = place.box
    centre = {"index": place.slice_index, "row": (top + bottom - 1) / 2, "column": (left + right - 1) / 2}
    return centre | {"rows": bottom - top, "columns": right - left}

"""Learning from a reading's confirmed slices, in the adaptation worker."""

from typing import Any

import numpy as np

from active_learning.in_scan.review import Place
from annotator.annotation.marks import read_marks, saved_slices
from annotator.annotation.models import Reading
from annotator.assist.loaded import open_layer
from annotator.assist.serializers import AdviceSerializer
from annotator.guidance.maps import emphasis_for
from imaging.masks import labels_of, pack_slice


def work_out_advice(reading: Reading, layer: str) -> dict[str, Any]:
    """Better proposals for the untouched slices, and a review of the layer as it would be with them."""
    scan = open_layer(reading, layer)
    marks = read_marks(reading, layer, at=reading.head)
    edited = set(saved_slices(reading, layer, at=reading.head).filter(edited=True).values_list("index", flat=True))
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

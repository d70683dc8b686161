"""What a reading holds, now or at an earlier revision. Stored slices are read with today's labels."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from django.db.models import Max, QuerySet

from annotator.annotation.models import Reading, SliceVersion
from annotator.annotation.offered_labels import unreviewed_labels
from annotator.annotation.proposals import proposal_slices
from imaging.layers import Layer
from imaging.masks import IGNORE, Mask, labels_of, pack_slice, truth_of, unpack_slice, unpack_slices
from imaging.truth import Unreviewed, without_unreviewed_background


class ShownSlice(NamedTuple):
    marks: bytes
    edited: bool = False


def saved_slices(reading: Reading, layer: Layer, at: int | None = None) -> QuerySet[SliceVersion]:
    """The latest saved version of each slice, as of revision `at`, and as it was stored."""
    versions = reading.slices.filter(layer=layer.id)
    if at is None:
        return versions.filter(current=True)
    latest = versions.filter(revision__applied=True, revision__number__lte=at).values("index").annotate(last=Max("pk"))
    return versions.filter(pk__in=latest.values("last"))


def absent_labels(reading: Reading, layer: Layer) -> list[int]:
    return reading.layers.filter(layer=layer.id).values_list("absent", flat=True).first() or []


def as_shown(reading: Reading, layer: Layer, versions: QuerySet[SliceVersion]) -> dict[int, ShownSlice]:
    """A slice that was confirmed before a label was added shows as unconfirmed, and as the reader's own work."""
    absent, shape, shown = absent_labels(reading, layer), reading.scan.grid.shape[1:], {}
    for index, packed, edited, confirmed, offered in versions.values_list(
        "index", "marks", "edited", "any_confirmed", "offered"
    ):
        unreviewed = confirmed and bool(unreviewed_labels(layer, offered, absent))
        if unreviewed or layer.former_values:
            marks = layer.relabelled(unpack_slice(bytes(packed), shape))
            packed = pack_slice(labels_of(marks) if unreviewed else marks)
        shown[index] = ShownSlice(bytes(packed), edited or unreviewed)
    return shown


def shown_slices(reading: Reading, layer: Layer, at: int | None = None) -> dict[int, ShownSlice]:
    """The slices as the reader sees them: the proposal, overlaid by what was saved. Revision 0 is the bare proposal."""
    proposal = reading.proposals.filter(layer=layer.id).first()
    proposed = proposal_slices(reading.scan, proposal) if proposal else {}
    saved = as_shown(reading, layer, saved_slices(reading, layer, at))
    return {index: ShownSlice(packed) for index, packed in proposed.items()} | saved


def read_marks(reading: Reading, layer: Layer, at: int | None = None) -> Mask:
    packed = {index: shown.marks for index, shown in shown_slices(reading, layer, at).items()}
    return unpack_slices(packed, reading.scan.grid.shape)


def read_confirmed(reading: Reading, layer: Layer, at: int | None = None) -> Mask | None:
    """The confirmed labels, with IGNORE everywhere else; None if nothing in the layer is confirmed.

    Its background may hide the labels of `read_unreviewed`. A caller that does not look at those wants `read_truth`.
    """
    confirmed = list(saved_slices(reading, layer, at).filter(any_confirmed=True).values_list("index", "marks"))
    if not confirmed:
        return None
    shape = reading.scan.grid.shape
    truth = np.full(shape, IGNORE, dtype=np.uint8)
    for index, marks in confirmed:
        truth[index] = truth_of(layer.relabelled(unpack_slice(bytes(marks), shape[1:])))
    return truth


def read_unreviewed(
    reading: Reading, layer: Layer, at: int | None = None, absent: Collection[int] | None = None
) -> Unreviewed:
    """`absent` stands in for the labels that are declared absent today."""
    absent = absent_labels(reading, layer) if absent is None else absent
    offers = saved_slices(reading, layer, at).filter(any_confirmed=True).values_list("index", "offered")
    return {index: values for index, offered in offers if (values := unreviewed_labels(layer, offered, absent))}


def read_truth(
    reading: Reading, layer: Layer, at: int | None = None, absent: Collection[int] | None = None
) -> Mask | None:
    """Like `read_confirmed`, but background that may hide a label added later is IGNORE too."""
    truth = read_confirmed(reading, layer, at)
    return None if truth is None else without_unreviewed_background(truth, read_unreviewed(reading, layer, at, absent))

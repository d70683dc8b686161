"""What a reading holds, now or at an earlier revision."""

import numpy as np
from django.db.models import Max, QuerySet

from annotator.annotation.models import Reading, SliceVersion
from annotator.annotation.proposals import proposal_slices
from imaging.masks import IGNORE, Mask, truth_of, unpack_slice, unpack_slices


def saved_slices(reading: Reading, layer: str, at: int | None = None) -> QuerySet[SliceVersion]:
    """The latest saved version of each slice, as of revision `at`. Revision 0 is the bare proposal."""
    versions = reading.slices.filter(layer=layer)
    if at is None:
        return versions.filter(current=True)
    latest = versions.filter(revision__applied=True, revision__number__lte=at).values("index").annotate(last=Max("pk"))
    return versions.filter(pk__in=latest.values("last"))


def packed_marks(reading: Reading, layer: str, at: int | None = None) -> dict[int, bytes]:
    """The slices as the reader sees them: the proposal, overlaid by what was saved."""
    proposal = reading.proposals.filter(layer=layer).first()
    saved = {index: bytes(marks) for index, marks in saved_slices(reading, layer, at).values_list("index", "marks")}
    return (proposal_slices(proposal) if proposal else {}) | saved


def read_marks(reading: Reading, layer: str, at: int | None = None) -> Mask:
    return unpack_slices(packed_marks(reading, layer, at), reading.scan.grid.shape)


def read_truth(reading: Reading, layer: str, at: int | None = None) -> Mask | None:
    """The confirmed labels, with IGNORE everywhere else; None if nothing in the layer is confirmed."""
    confirmed = list(saved_slices(reading, layer, at).filter(any_confirmed=True).values_list("index", "marks"))
    if not confirmed:
        return None
    shape = reading.scan.grid.shape
    truth = np.full(shape, IGNORE, dtype=np.uint8)
    for index, marks in confirmed:
        truth[index] = truth_of(unpack_slice(bytes(marks), shape[1:]))
    return truth

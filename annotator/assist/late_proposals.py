"""The proposals that a reading went without, because its reader began before they were made."""

from annotator.annotation.assistance import why_withheld
from annotator.annotation.models import Reading
from annotator.annotation.proposals import proposal_slices
from annotator.annotation.revisions import SliceEdit


def late_slices(reading: Reading) -> list[SliceEdit]:
    missed = reading.scan.proposals.filter(current=True).exclude(layer__in=reading.proposals.values("layer"))
    return [
        SliceEdit(proposal.layer, index, marks)
        for proposal in missed
        if not why_withheld(reading, proposal.layer)
        for index, marks in proposal_slices(proposal).items()
    ]

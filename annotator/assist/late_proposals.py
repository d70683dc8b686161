"""The proposals that a reading went without, because its reader began before they were made."""

from annotator.annotation.assistance import why_withheld
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import proposal_slices
from annotator.annotation.revisions import SliceEdit


def late_slices(reading: Reading) -> list[SliceEdit]:
    had = reading.proposals.exclude(source=Proposal.Source.NONE).values("layer")
    missed = reading.scan.proposals.filter(current=True).exclude(layer__in=had)
    helped = {layer.id: layer for layer in reading.scan.project.layers if not why_withheld(reading, layer)}
    return [
        SliceEdit(helped[proposal.layer_id].name, index, marks)
        for proposal in missed.filter(layer__in=helped)
        for index, marks in proposal_slices(reading.scan, proposal).items()
    ]

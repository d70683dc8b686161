"""Layers that are blank only because their proposal has not reached the reader. Blank is not "nothing there" yet."""

from collections.abc import Collection, Iterable

from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import proposal_slices
from annotator.annotation.revisions import SliceEdit
from annotator.jobs.delays import doing_or_awaiting, running_by_queue
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.models import Job
from annotator.projects.models import Project
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.masks import CONFIRMED, unpack_slice


def proposing_job(project: Project) -> Job | None:
    return Job.objects.filter(project=project).of_kind(PROPOSE).unfinished().order_by("pk").first()


def awaited_layers(reading: Reading, among: Collection[int]) -> list[Layer]:
    """Those with these ids whose proposal is being made, or came after the reader had begun."""
    if not among or reading.copied_from_id:
        return []
    scan = reading.scan
    had = set(reading.proposals.exclude(source=Proposal.Source.NONE).values_list("layer", flat=True))
    had |= {part.layer_id for part in reading.layers.all() if part.inherited}
    made = {proposal.layer_id: proposal for proposal in scan.proposals.filter(current=True)}
    being_made = proposing_job(scan.project) is not None
    return [
        layer
        for layer in scan.project.layers
        if layer.id in among
        and layer.id not in had
        and (proposal_slices(scan, made[layer.id]) if layer.id in made else being_made)
    ]


def proposal_delay(reading: Reading) -> str:
    """What the job that makes the proposals is doing, or waiting for."""
    job = proposing_job(reading.scan.project) if reading.awaited_layer_ids else None
    return doing_or_awaiting(job, running_by_queue()) if job else ""


def start_awaiting(reading: Reading, newly_helped: Collection[int]) -> None:
    """At each opening. Only a layer that no open page has had help with yet can begin to wait."""
    awaited = awaited_layers(reading, {*reading.awaited_layer_ids, *newly_helped} & set(reading.ai_layer_ids))
    keep_awaiting(reading, [layer.id for layer in awaited])


def change_awaiting(reading: Reading, *, stopped: Iterable[str], resumed: Iterable[str]) -> None:
    """A layer stops waiting when its proposal is taken or turned down, and resumes when taking it is undone."""
    project = reading.scan.project
    done, again = ({project.layer(name, retired_too=True).id for name in names} for names in (stopped, resumed))
    waiting = [*reading.awaited_layer_ids, *(each for each in reading.ai_layer_ids if each in again)]
    keep_awaiting(reading, [each for each in dict.fromkeys(waiting) if each not in done])


def keep_awaiting(reading: Reading, layer_ids: list[int]) -> None:
    if layer_ids != reading.awaited_layer_ids:
        reading.awaited_layer_ids = layer_ids
        reading.save(update_fields=["awaited_layer_ids"])


def refuse_blank_confirmations(reading: Reading, edits: Iterable[SliceEdit]) -> None:
    scan, unedited = reading.scan, [edit for edit in edits if not edit.edited]
    awaited = awaited_layers(reading, reading.awaited_layer_ids) if unedited else []
    for edit in unedited:
        if scan.project.layer(edit.layer, retired_too=True) not in awaited:
            continue
        marks = unpack_slice(edit.marks, scan.grid.shape[1:])
        if marks.max() == CONFIRMED and not (marks % CONFIRMED).any():
            raise InputError(
                f"Slice {edit.index + 1} of the layer {edit.layer} is empty because its proposal is awaited, so it "
                "cannot be confirmed. Take the proposal, or name the layer in not_awaited to draw without it."
            )

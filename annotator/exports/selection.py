"""Which scans, and which of their layers, an export takes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from annotator.annotation.models import Reading, ReadingLayer
from annotator.annotation.standing import needs_decision
from annotator.annotation.truth import truths
from annotator.projects.models import Project
from annotator.scans.models import Scan
from annotator.wording import counted
from imaging.layers import Layer, main_layers

# By the key under which a manifest counts them.
REASONS = {
    "partly_confirmed": "Left out because only partly confirmed",
    "unreviewed": "Left out because not reviewed for a label added later",
    "missing_layer": "Left out because a layer has nothing confirmed",
    "in_review": "Left out because a reading awaits a decision",
    "xrays": "X-rays left out of this format for CT and MR",
    "damaged": "Left out because damaged",
}


def is_complete(truth: ReadingLayer) -> bool:
    """Being finished is not enough, since a held-out scan is finished once a sample of its slices is."""
    return truth.is_finished and truth.confirmed_slices == truth.scan.slices


@dataclass(frozen=True)
class ScanTruths:
    """The truths of a scan's wanted layers. `lack` is the key of why it is left out by default, if it is."""

    scan: Scan
    layers: dict[Layer, ReadingLayer]
    lack: str

    @property
    def complete_layers(self) -> dict[Layer, ReadingLayer]:
        return {layer: truth for layer, truth in self.layers.items() if is_complete(truth)}


def lack_of(found: Mapping[Layer, ReadingLayer], needed: Sequence[Layer]) -> str:
    present = [found[layer] for layer in needed if layer in found]
    if any(truth.unreviewed for truth in present):
        return "unreviewed"
    if not all(map(is_complete, present)):
        return "partly_confirmed"
    return "missing_layer" if len(present) < len(needed) else ""


def scan_truths(project: Project, only: Sequence[Layer] = ()) -> Iterator[ScanTruths]:
    """Every scan that has any truth. It must be finished, unless `only` some layers are wanted."""
    wanted = [layer for layer in project.layers if not only or layer in only]
    for _, group in groupby(truths(project), key=attrgetter("scan_id")):
        by_id = {truth.layer_id: truth for truth in group}
        scan = next(iter(by_id.values())).scan
        found = {layer: by_id[layer.id] for layer in wanted if layer.id in by_id}
        lack = lack_of(found, only or main_layers(wanted))
        if not only and scan.status != Scan.Status.FINISHED:
            lack = lack or "in_review"
        yield ScanTruths(scan, found, lack)


def left_out_sentences(counts: Mapping[str, int]) -> list[str]:
    return [f"{reason}: {counts[key]}." for key, reason in REASONS.items() if counts.get(key)]


def awaiting_review(project: Project) -> str:
    """A sentence on the scans that readers have finished but that count only once approved, if there are any."""
    waiting = project.scans.filter(status__in=[Scan.Status.IN_REVIEW, Scan.Status.IN_PROGRESS])
    read = waiting.filter(readings__source=Reading.Source.PERSON, readings__status=Reading.Status.FINISHED)
    if not (count := needs_decision(project) and read.values("pk").distinct().count()):
        return ""
    return f"Readers have finished {counted(count, 'scan')}, which can be exported once approved on the Review page."


def complete_counts(scans: Sequence[ScanTruths]) -> Counter[Layer]:
    """In how many of the scans each layer is complete."""
    return Counter(layer for each in scans for layer in each.complete_layers)

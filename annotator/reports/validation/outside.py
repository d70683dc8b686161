"""Masks made elsewhere, matched to scans and read as an import would, but never stored."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from annotator.imports.batches import discard
from annotator.imports.importing import Choices, composed_masks
from annotator.imports.inventory import Inventory
from annotator.imports.label_choices import described, mapped
from annotator.imports.scratch import scratch_folder
from annotator.imports.sealing import unseal_text
from annotator.imports.taking_inventory import Sources, take_inventory
from annotator.imports.uploads import require_complete, unpack_upload
from annotator.projects.models import Project
from annotator.reports.validation.measuring import Answer
from annotator.reports.validation.ordering import Order
from annotator.reports.validation.sources import Origin
from annotator.scans.models import Scan, hiding_damaged
from annotator.scans.reading import DamagedScan
from annotator.wording import counted
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.progress import Progress
from imaging.readers.found import SourceFile
from imaging.readers.label_mapping import suggest
from imaging.readers.walk import as_source


def binary_layers(found: Inventory) -> dict[str, str]:
    """The layers whose masks all hold one unnamed value, with that value."""
    keys: dict[str, set[str]] = defaultdict(set)
    for group in found.groups.values():
        keys[group.layer] |= group.segments.keys()
    return {layer: min(held) for layer, held in keys.items() if len(held) == 1 and min(held).isdigit()}


class OutsideMasks:
    def __init__(self, project: Project, found: Inventory, rules: Sequence[str]) -> None:
        self.project, self.found = project, found
        self.candidates = {found.stored[each]: each for each in found.attachments}
        binary = {} if rules else binary_layers(found)
        # Such masks say where a layer is but not which label, and any label serves for their outline.
        doubted = {found.groups[key].layer for key, each in suggest(found.groups, project.layers).items() if each.doubt}
        outlines = [f"{name}:{binary[name]}={project.layer(name).values[0]}" for name in doubted & binary.keys()]
        destinations = mapped(found, project.layers, rules or outlines)
        self.choices = Choices(set(), destinations, {key: found.groups[key].layer for key in destinations})
        used = {to for destinations in self.choices.destinations.values() for to in destinations.values()}
        self.unlabelled = {name for name in binary if sum(to.layer == name for to in used) == 1}

    @property
    def notes(self) -> list[str]:
        """How the files were read, without their names."""
        skipped = len(self.found.found.skipped)
        labelled = {key: group for key, group in self.found.groups.items() if group.layer not in self.unlabelled}
        return [
            f"The outside masks matched {counted(len(self.candidates), 'scan')}, and only those "
            f"are measured; {counted(skipped, 'file')} matched none.",
            *described(replace(self.found, groups=labelled), self.project.layers, self.choices.destinations),
        ]

    def origin(self, layer: Layer) -> Origin:
        return Origin("Outside masks")

    def covered(self, layer: Layer, scan_ids: Collection[int]) -> Collection[int]:
        return {
            scan_id
            for scan_id, each in self.candidates.items()
            if any(self.choices.layers.get(attached.group) == layer.name for attached in self.found.attachments[each])
        }

    def answers(self, scan: Scan, layers: Sequence[Layer]) -> dict[str, Answer]:
        acquired = scan.to_acquired.grid(scan.grid)
        incoming = composed_masks(self.project.layers, self.found, self.candidates[scan.pk], acquired, self.choices)
        masks = incoming.on(scan).masks
        return {layer.name: Answer(masks[layer.name], labelled=layer.name not in self.unlabelled) for layer in layers}


@contextmanager
def mask_files(project: Project, order: Order, scratch: Path) -> Iterator[list[tuple[str, SourceFile]]]:
    """An upload is removed afterwards, unless the report is about to start again without a damaged scan."""
    if order.upload is None:
        yield [(project.layer(layer).name, as_source(path)) for layer, path in unseal_text(order.paths)]
        return
    batch = project.imports.filter(pk=order.upload).first()
    if batch is None:
        raise InputError("The uploaded masks are no longer kept. Upload them again.")
    again = False
    try:
        require_complete(batch)
        layer = project.layer(order.layer).name
        yield [(layer, unpack_upload(upload, scratch, lambda _: None)) for upload in batch.uploads.all()]
    except DamagedScan:
        again = True
        raise
    finally:
        if not again:
            discard(batch)


@contextmanager
def outside_masks(project: Project, order: Order, progress: Progress) -> Iterator[OutsideMasks]:
    with scratch_folder() as scratch, mask_files(project, order, scratch) as files:
        with hiding_damaged(False):  # Or the mask of a damaged scan might be taken for another's.
            found = take_inventory(Sources([], masks=files), project, scratch, progress)
        # Leaving an unreadable mask out would flatter the rest. The message is kept, so it names no file.
        if failed := [skipped for skipped in found.found.skipped if skipped.failed]:
            raise InputError(f"{len(failed)} of the mask files cannot be used. The first: {failed[0].reason}")
        if not found.attachments:
            raise InputError("None of the masks belongs to a scan of this project, by its name or its references.")
        yield OutsideMasks(project, found, order.rules)

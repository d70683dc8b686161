"""Storing and reading proposals. Each is a zip of its packed slices, without the empty ones."""

import zipfile
from functools import partial
from typing import IO, Any

from django.core.files.storage import default_storage
from django.db import transaction

from annotator.annotation.choosing_truth import lock_scan
from annotator.annotation.models import Proposal
from annotator.files import local_path, store_file
from annotator.scans.models import Scan
from imaging.layers import Layer
from imaging.masks import Mask, pack_slice, unpack_slice, unpack_slices


def store_proposal(scan: Scan, layer: Layer, mask: Mask, *, source: Proposal.Source, **origin: Any) -> Proposal:
    """Make `mask` the layer's current proposal. Readings that have begun keep the one they started from.

    `origin` holds the other fields of `Proposal` that say where it came from. Only an import replaces an imported one,
    which is otherwise returned.
    """

    def write(file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            for index, voxels in enumerate(mask):
                if voxels.any():
                    archive.writestr(str(index), pack_slice(voxels))

    file = store_file(scan.patient.folder, ".zip", write)
    with transaction.atomic():
        try:
            lock_scan(scan)
        except Scan.DoesNotExist:  # Its patient was deleted meanwhile, and their folder may have been erased already.
            default_storage.delete(file)
            raise
        earlier = scan.proposals.filter(layer=layer.id)
        imported = earlier.filter(current=True, source=Proposal.Source.IMPORTED).first()
        if imported and source != Proposal.Source.IMPORTED:
            default_storage.delete(file)
            return imported
        earlier.update(current=False)
        for unused in earlier.filter(readings=None):
            transaction.on_commit(partial(default_storage.delete, unused.file))
            unused.delete()
        return scan.proposals.create(layer_id=layer.id, source=source, file=file, **origin)


def proposal_slices(scan: Scan, proposal: Proposal) -> dict[int, bytes]:
    """With today's labels."""
    with zipfile.ZipFile(local_path(proposal.file)) as archive:
        stored = {int(name): archive.read(name) for name in archive.namelist()}
    if not (layer := scan.project.layer_by_id(proposal.layer_id)).former_values:
        return stored
    shape = scan.grid.shape[1:]
    return {index: pack_slice(layer.relabelled(unpack_slice(packed, shape))) for index, packed in stored.items()}


def proposal_mask(scan: Scan, proposal: Proposal) -> Mask:
    return unpack_slices(proposal_slices(scan, proposal), scan.grid.shape)

"""Storing and reading proposals. Each is a zip of its packed slices, without the empty ones."""

import zipfile
from functools import partial
from typing import IO, TYPE_CHECKING

from django.core.files.storage import default_storage
from django.db import transaction

from annotator.annotation.models import Proposal
from annotator.annotation.truth import lock_scan
from annotator.files import local_path, store_file
from annotator.scans.models import Scan
from imaging.layers import LUNGS
from imaging.masks import Mask, pack_slice, unpack_slices

if TYPE_CHECKING:
    from annotator.iterations.models import ModelVersion


def store_proposal(
    scan: Scan,
    layer: str,
    mask: Mask,
    *,
    source: Proposal.Source,
    model: "ModelVersion | None" = None,
    method: str = "",
    caution: str = "",
) -> Proposal:
    """Make `mask` the layer's current proposal. Readings that have begun keep the one they started from."""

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
        earlier = scan.proposals.filter(layer=layer)
        earlier.update(current=False)
        for unused in earlier.filter(readings=None):
            transaction.on_commit(partial(default_storage.delete, unused.file))
            unused.delete()
        return scan.proposals.create(layer=layer, source=source, model=model, method=method, caution=caution, file=file)


def proposal_slices(proposal: Proposal) -> dict[int, bytes]:
    with zipfile.ZipFile(local_path(proposal.file)) as archive:
        return {int(name): archive.read(name) for name in archive.namelist()}


def proposal_mask(proposal: Proposal) -> Mask:
    return unpack_slices(proposal_slices(proposal), proposal.scan.grid.shape)


def proposed_lungs(scan: Scan) -> Mask | None:
    proposal = scan.proposals.filter(layer=LUNGS, current=True).first()
    return proposal_mask(proposal) if proposal else None

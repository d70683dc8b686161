"""The open scans that a worker keeps in memory. Whatever is dropped can be rebuilt from what is stored."""

import threading
from functools import partial

import numpy as np
import torch
from cachetools import LRUCache, cached
from django.conf import settings

from active_learning.in_scan.objects import Objects
from active_learning.in_scan.open_scan import OpenScan
from active_learning.in_scan.prior import Start
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import proposal_mask
from annotator.iterations.in_use import containing_mask, in_use, load_model
from annotator.iterations.models import ModelVersion
from annotator.scans.models import Scan
from imaging.layers import Layer

MOST_SCAN_BYTES = 2**30

# A scan larger than the whole allowance is kept alone.
open_scans: LRUCache = LRUCache(MOST_SCAN_BYTES, getsizeof=lambda each: min(each.scan.nbytes, MOST_SCAN_BYTES))


def open_layer(reading: Reading, layer: Layer) -> OpenScan:
    return _opened(reading, layer).scan


def open_for_gestures(reading: Reading, layer: Layer) -> Objects:
    # While training holds the other cores, a second thread would only be waited for.
    torch.set_num_threads(1)
    return _opened(reading, layer)


def _opened(reading: Reading, layer: Layer) -> Objects:
    # A reading that began before the first proposal was made is offered it late, and may have taken it.
    proposal = (
        reading.proposals.filter(layer=layer.id).exclude(source=Proposal.Source.NONE).first()
        or reading.scan.proposals.filter(layer=layer.id, current=True).first()
    )
    return _open_scan(reading, layer, proposal, in_use(reading.scan.project)[layer.name].version)


def _key(reading: Reading, layer: Layer, proposal: Proposal | None, version: ModelVersion | None) -> tuple[object, ...]:
    """Each reading has its own, so that nothing learnt from one reader's marks reaches another."""
    files = reading.scan.voxels_file, proposal and proposal.file, version and version.file
    return reading.pk, layer, reading.scan.project.layers_revision, *files


@cached(open_scans, key=_key, condition=threading.Condition())
def _open_scan(reading: Reading, layer: Layer, proposal: Proposal | None, version: ModelVersion | None) -> Objects:
    scan, model = reading.scan, load_model(version) if version else None
    start = partial(_start, scan, layer, proposal)
    return Objects(OpenScan(scan.volume(at_once=True), layer, start, model, settings.ENCODER_WEIGHTS))


def _start(scan: Scan, layer: Layer, proposal: Proposal | None) -> Start:
    mask = proposal_mask(scan, proposal) if proposal else np.zeros(scan.grid.shape, dtype=np.uint8)
    if proposal and proposal.model:
        return Start(mask, load_model(proposal.model))
    return Start(mask, container=containing_mask(scan, layer))

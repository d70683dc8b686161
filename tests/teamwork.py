"""Tiny scans and readings, for tests of who may do what rather than of what is drawn."""

import numpy as np

from annotator.annotation.finishing import finish_reading
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.scans.models import Scan, Split
from imaging.grid import Grid
from imaging.layers import LESIONS
from imaging.masks import confirm, pack_slice
from imaging.volume import Volume
from tests.factories import add_scan

SHAPE = (2, 16, 16)


def add_tiny_scans(project, count, split=Split.TRAIN):
    def add(number):
        volume = Volume(np.full(SHAPE, number - 900, dtype=np.int16), Grid.axial(SHAPE, (5, 1, 1)))
        return add_scan(project, volume, name=f"case-{number}", split=split)

    return [add(project.scans.count()) for _ in range(count)]


def band(start, stop, label=1):
    """A mask that covers these columns of every row and slice."""
    mask = np.zeros(SHAPE, dtype=np.uint8)
    mask[..., start:stop] = label
    return mask


def read(scan, reader, lesions=None, *, finish=True):
    """Confirm the whole scan as `reader`, with these lesions and nothing in the other layers."""
    reading = open_reading(Scan.objects.get(pk=scan.pk), reader)
    empty = np.zeros(scan.grid.shape, dtype=np.uint8)
    masks = {layer.name: empty for layer in scan.project.layers} | {LESIONS: empty if lesions is None else lesions}
    edits = [
        SliceEdit(layer, index, pack_slice(confirm(voxels)))
        for layer, mask in masks.items()
        for index, voxels in enumerate(mask)
    ]
    save_revision(reading, edits, based_on=reading.head, seen=range(scan.slices), author=reader)
    if finish:
        finish_reading(reading)
    return reading


def save(reading, layer, mask, slices=None):
    """Confirm some slices of one layer, by default all."""
    slices = range(len(mask)) if slices is None else slices
    edits = [SliceEdit(layer, index, pack_slice(confirm(mask[index]))) for index in slices]
    return save_revision(reading, edits, based_on=reading.head, seen=slices, author=reading.reader)


def truth_reading(scan, layer=LESIONS):
    """The reading that holds a layer's ground truth, if any does."""
    return scan.readings.filter(layers__is_truth=True, layers__layer__name=layer).first()

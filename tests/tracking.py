"""A stand-in for SAM, for the tests of everything around it."""

import numpy as np
from scipy import ndimage

from imaging.grid import Grid
from imaging.volume import Volume
from models_zoo.prompts.gestures import DrawnSlice
from models_zoo.prompts.outline import Outline

SHAPE = (12, 40, 40)
FIRST, SECOND = np.zeros((2, *SHAPE), dtype=bool)
FIRST[2:10, 5:15, 5:15] = SECOND[4:8, 26:34, 26:34] = True


def two_blocks():
    return Volume(np.where(FIRST | SECOND, 100, -800).astype(np.int16), Grid.axial(SHAPE, (2, 2, 2)))


class BrightnessTracker:
    """Adds the bright part under a gesture, nearest slices first. A removal takes its slice and all after it."""

    def __init__(self, sam, volume, sequence=0):
        self.parts = ndimage.label(volume.sequences[sequence].voxels > 0)[0]

    def answer(self, gesture, current=None, earlier=()):
        mask = current.whole(self.parts.shape) if current else np.zeros(self.parts.shape, dtype=bool)
        masks, parts, start = (
            np.moveaxis(mask, gesture.axis, 0),
            np.moveaxis(self.parts, gesture.axis, 0),
            gesture.slice_index,
        )
        drawn = isinstance(gesture, DrawnSlice)
        if not drawn and not gesture.add:
            masks[start:] = False
            yield Outline.of(mask)
            return
        under = gesture.mask if drawn else gesture.footprint(parts.shape[1:])
        found = (parts > 0) & np.isin(parts, parts[start][under])
        for index in sorted({start, *np.flatnonzero(found.any(axis=(1, 2)))}, key=lambda index: abs(index - start)):
            masks[index] |= under if drawn and index == start else found[index]
            yield Outline.of(mask)

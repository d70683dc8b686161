"""A reading's masks as the viewer holds them: each slice as runs of equal bytes.

A browser takes seconds to inflate the stored slices of a long scan, and uses runs as they arrive.
"""

import json
import struct

import numpy as np

from annotator.annotation.history import slices_at
from annotator.annotation.models import Reading
from imaging.masks import runs_of, unpack_slice


def encoded_runs(reading: Reading, revision: int) -> bytes:
    """See `ReadingRuns` for the format."""
    shape = reading.scan.grid.shape
    slices, all_ends, all_marks = [], [], []
    for edit in slices_at(reading, revision):
        ends, marks = runs_of(unpack_slice(edit.marks, shape[1:]))
        slices.append({"layer": edit.layer, "index": edit.index, "edited": edit.edited, "runs": len(ends)})
        all_ends.append(ends.astype(np.dtype("<u4")).tobytes())
        all_marks.append(marks.tobytes())
    layers = [layer.name for layer in reading.scan.project.layers]
    header = json.dumps({"revision": revision, "shape": shape, "layers": layers, "slices": slices}).encode()
    header += b" " * (-len(header) % 4)
    return b"".join([struct.pack("<I", len(header)), header, *all_ends, *all_marks])

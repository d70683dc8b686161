"""PNG: a picture of every slice of each sequence and layer, and a file that says where the slices lie."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imaging.intensities import as_int16, int16_scaling
from imaging.layers import IMAGES
from imaging.readers.side_files import GEOMETRY, StackGeometry
from imaging.writers.contoured_scan import ContouredScan, new_file, slice_name

# PNG has no negative values. This offset keeps every 16-bit one, padding far below air included.
HU_OFFSET = 32768


def write(scans: Iterable[ContouredScan], folder: Path) -> None:
    for scan in scans:
        for name, sequence in scan.named_sequences().items():
            scaling = int16_scaling(sequence.voxels)
            images = (as_int16(image, *scaling).astype(np.int32) + HU_OFFSET for image in sequence.voxels)
            write_stack((image.astype(np.uint16) for image in images), folder / IMAGES / name)
            geometry = StackGeometry(
                sequence.grid, HU_OFFSET, sequence.calibrated, scan.measured, scan.is_xray, *scaling
            )
            new_file(folder, IMAGES, name, GEOMETRY).write_text(json.dumps(geometry.to_json()) + "\n")
        for layer, mask in scan.masks.items():
            write_stack(mask, folder / layer.name / scan.name)


def write_stack(images: Iterable[NDArray[Any]], folder: Path) -> None:
    for index, image in enumerate(images):
        Image.fromarray(image).save(new_file(folder, slice_name(index, ".png")), compress_level=1)

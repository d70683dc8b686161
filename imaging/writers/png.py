"""PNG: a picture of every slice of the scan and of each layer, and a file that says where the slices lie."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imaging.layers import IMAGES
from imaging.readers.side_files import GEOMETRY, StackGeometry
from imaging.writers.contoured_scan import ContouredScan, new_file, slice_name

# PNG has no negative values. This offset keeps every 16-bit one, padding far below air included.
HU_OFFSET = 32768


def write(scans: Iterable[ContouredScan], folder: Path) -> None:
    for scan in scans:
        images = ((image.astype(np.int32) + HU_OFFSET).astype(np.uint16) for image in scan.volume.voxels)
        write_stack(images, folder / IMAGES / scan.name)
        geometry = StackGeometry(scan.volume.grid, HU_OFFSET, scan.volume.calibrated, scan.measured, scan.is_xray)
        new_file(folder, IMAGES, scan.name, GEOMETRY).write_text(json.dumps(geometry.to_json()) + "\n")
        for layer, mask in scan.masks.items():
            write_stack(mask, folder / layer.name / scan.name)


def write_stack(images: Iterable[NDArray[Any]], folder: Path) -> None:
    for index, image in enumerate(images):
        Image.fromarray(image).save(new_file(folder, slice_name(index, ".png")), compress_level=1)

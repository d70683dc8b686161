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
from imaging.writers.case import Case, new_file, slice_name

# PNG has no negative values. This offset keeps every 16-bit one, padding far below air included.
HU_OFFSET = 32768


def write(cases: Iterable[Case], folder: Path) -> None:
    for case in cases:
        images = ((image.astype(np.int32) + HU_OFFSET).astype(np.uint16) for image in case.volume.hu)
        write_stack(images, folder / IMAGES / case.name)
        geometry = StackGeometry(case.volume.grid, HU_OFFSET, case.volume.calibrated, case.measured, case.is_xray)
        new_file(folder, IMAGES, case.name, GEOMETRY).write_text(json.dumps(geometry.to_json()) + "\n")
        for layer, mask in case.masks.items():
            write_stack(mask, folder / layer.name / case.name)


def write_stack(images: Iterable[NDArray[Any]], folder: Path) -> None:
    for index, image in enumerate(images):
        Image.fromarray(image).save(new_file(folder, slice_name(index, ".png")), compress_level=1)

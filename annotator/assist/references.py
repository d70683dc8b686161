"""Reading a folder of scans with reference masks, without storing any of it."""

from functools import partial
from pathlib import Path

import numpy as np

from imaging.errors import InputError
from imaging.layers import IMAGES, Layer
from imaging.layout import Layout
from imaging.masks import Mask
from imaging.readers.evidence import Candidate, Match
from imaging.readers.found import Format, FoundMask, FoundScan, PictureOptions, Skipped
from imaging.readers.matching import Matcher
from imaging.readers.search import Search
from imaging.readers.sequence_names import SequenceChoice
from imaging.readers.walk import as_source
from imaging.volume import Volume
from models_zoo.example import Example


def find_examples(
    folder: Path, layer: Layer, scratch: Path, sequences: SequenceChoice | None = None
) -> tuple[list[Example], list[Skipped]]:
    """The scans in `folder`/images that have a mask in `folder`/LAYER, and the files left out.

    Of an nnU-Net data set they are its test cases if those have masks, and otherwise its training cases.
    """
    layouts = ((IMAGES, layer.name), ("imagesTs", "labelsTs"), ("imagesTr", "labelsTr"))
    present = [(folder / a, folder / b) for a, b in layouts if (folder / a).is_dir() and (folder / b).is_dir()]
    if not present:
        name = layer.name if (folder / IMAGES).is_dir() else IMAGES
        raise InputError(f"{folder} has no folder {name}; put the scans in images and their masks in {layer.name}.")
    images, drawn = present[0]
    found = Search(scratch, PictureOptions(), sequences=sequences).run([as_source(images)])
    references = Search(scratch, PictureOptions()).run([as_source(drawn)], are_masks=True)
    scans = {Candidate((scan.name,), scan.location, scan.grid.shape): scan for scan in found.scans}
    masks = {}
    for mask, match in Matcher(scans).match(references.masks).items():
        if isinstance(match, Match) and match.index is None and match.scan not in masks:
            masks[match.scan] = mask
        else:
            references.skip(mask.files, "A mask that is not the only one of exactly one scan.")
    examples = []
    for candidate, scan in scans.items():
        if candidate in masks:
            truth = partial(_truth, scan, masks[candidate], layer)
            examples.append(Example(scan.name, partial(_volume, scan), truth))
        else:
            found.skip(scan.files[:1], f"A scan without a mask in {layer.name}.")
    return examples, found.skipped + references.skipped


def _turn(scan: FoundScan) -> Layout:
    return Layout.to_standard(scan.grid, own_slices=scan.format is Format.DICOM)


def _volume(scan: FoundScan) -> Volume:
    return _turn(scan).volume(scan.read().volume)


def _truth(scan: FoundScan, reference: FoundMask, layer: Layer, wanted: str) -> Mask | None:
    """A value that has never been one of the layer's labels, such as 255, counts as its oldest."""
    if wanted != layer.name:
        return None
    mask = np.zeros(scan.grid.shape, dtype=np.uint8)
    known = {*layer.values, *dict(layer.former_values)}
    for segment in reference.read(scan.grid).segments:
        mask.ravel()[segment.voxels] = segment.value if segment.value in known else min(layer.values)
    return np.ascontiguousarray(_turn(scan).array(layer.relabelled(mask)))

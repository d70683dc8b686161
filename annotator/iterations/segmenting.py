"""Proposing masks for files, without storing them in a project."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from imaging.errors import InputError
from imaging.layers import Layer
from imaging.layout import Layout
from imaging.readers.found import FoundScan, Modality, PictureOptions, Skipped
from imaging.readers.search import find
from imaging.writers.nifti import description_of, write_nifti
from models_zoo.classical.methods import DEFAULT_METHOD
from models_zoo.segment import Proposers, cautions, segment

PROPOSAL = "Proposed by ContourLoop, not confirmed"


def mask_path(out: Path, layer: Layer, scan: FoundScan) -> Path:
    return out / layer.name / f"{scan.name}.nii.gz"


def segment_files(
    paths: Sequence[Path],
    out: Path,
    layers: Sequence[Layer],
    models: Proposers,
    *,
    pictures: PictureOptions,
    progress: Callable[[float, str], None],
) -> dict[str, Any]:
    """A scan that cannot be read is listed as skipped, and the rest go on."""
    with find(paths, pictures) as found:
        if not found.scans:
            cause = f" {found.skipped[0].path}: {found.skipped[0].reason}" if found.skipped else ""
            raise InputError(f"No scan was found.{cause}")
        for target in (mask_path(out, layer, scan) for layer in layers for scan in found.scans):
            # The folder may hold someone's ground truth, which has this very layout.
            if target.exists() and description_of(target) != PROPOSAL:
                raise InputError(f"{target} exists and is not an earlier proposal. Choose another --out.")
        written = []
        for done, scan in enumerate(found.scans):
            progress(done / len(found.scans), f"Scan {done + 1} of {len(found.scans)}")
            try:
                written.append(segment_scan(scan, out, layers, models))
            except InputError as error:
                found.skipped.append(Skipped(str(scan.location), str(error), failed=True))
    used = {layer.name: models.get(layer.name, DEFAULT_METHOD) for layer in layers}
    methods = ", ".join(
        f"{layer} by {f'classical methods ({each})' if isinstance(each, str) else 'its model'}"
        for layer, each in used.items()
    )
    lines = [
        f"Segmented {len(written)} of {len(found.scans)} into {out}: {methods}.",
        *(f"{scan['name']}: {note}" for scan in written for note in scan["notes"]),
        *(f"Left out {skipped.path}: {skipped.reason}" for skipped in found.skipped),
    ]
    return {"scans": written, "skipped": [asdict(skipped) for skipped in found.skipped], "summary": "\n".join(lines)}


def segment_scan(scan: FoundScan, out: Path, layers: Sequence[Layer], models: Proposers) -> dict[str, Any]:
    if scan.modality is Modality.XRAY and all(isinstance(each, str) for each in models.values()):
        raise InputError("The classical methods are for CT, and this is an X-ray.")
    volume = scan.read().volume
    turn = Layout.to_standard(volume.grid)
    standard = turn.volume(volume)
    masks = segment(standard, layers, models)
    for layer in layers:
        write_nifti(mask_path(out, layer, scan), turn.inverse.array(masks[layer.name]), volume.grid, PROPOSAL)
    notes = [*scan.notes, *filter(None, dict.fromkeys(cautions(standard, masks, models).values()))]
    if not volume.grid.is_regular:
        notes.append("NIfTI cannot hold a tilted or uneven grid, so its masks were resampled to a regular one.")
    return {
        "name": scan.name,
        "masks": {layer.name: str(mask_path(out, layer, scan)) for layer in layers},
        "notes": notes,
    }

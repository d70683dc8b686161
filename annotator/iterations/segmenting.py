"""Proposing masks for files, without storing them in a project."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from imaging.errors import InputError
from imaging.layers import Layer
from imaging.layout import Layout
from imaging.progress import Progress
from imaging.readers.found import Format, FoundScan, PictureOptions, Skipped
from imaging.readers.search import find
from imaging.readers.sequence_names import SequenceChoice
from imaging.writers.nifti import description_of, write_nifti
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import Classical, Empty, Proposer

PROPOSAL = "Proposed by ContourLoop, not confirmed"


def mask_path(out: Path, layer: Layer, scan: FoundScan) -> Path:
    return out / layer.name / f"{scan.name}.nii.gz"


def segment_files(
    paths: Sequence[Path],
    out: Path,
    pipeline: Pipeline,
    *,
    pictures: PictureOptions,
    progress: Progress,
    sequences: SequenceChoice | None = None,
) -> dict[str, Any]:
    """A scan that cannot be read is listed as skipped, and the rest go on."""
    layers = pipeline.layers.values()
    with find(paths, pictures, sequences) as found:
        if not found.scans:
            worst = max(found.skipped, key=lambda skipped: skipped.failed, default=None)
            cause = f" {worst.path}: {worst.reason}" if worst else ""
            raise InputError(f"No scan was found.{cause}")
        for target in (mask_path(out, layer, scan) for layer in layers for scan in found.scans):
            # The folder may hold someone's ground truth, which has this very layout.
            if target.exists() and description_of(target) != PROPOSAL:
                raise InputError(f"{target} exists and is not an earlier proposal. Choose another --out.")
        written = []
        for done, scan in enumerate(found.scans):
            progress(done / len(found.scans), f"Scan {done + 1} of {len(found.scans)}")
            try:
                written.append(segment_scan(scan, out, pipeline))
            except InputError as error:
                found.skipped.append(Skipped(str(scan.location), str(error), failed=True))
    methods = ", ".join(f"{name} by {described(proposer)}" for name, proposer in pipeline.proposers.items())
    lines = [
        f"Segmented {len(written)} of {len(found.scans)} into {out}: {methods}.",
        *(f"{scan['name']}: {note}" for scan in written for note in scan["notes"]),
        *(f"Left out {skipped.path}: {skipped.reason}" for skipped in found.skipped),
    ]
    return {"scans": written, "skipped": [asdict(skipped) for skipped in found.skipped], "summary": "\n".join(lines)}


def described(proposer: Proposer) -> str:
    if isinstance(proposer, Classical):
        return f"classical methods ({proposer.name})"
    return "nothing, since it has no model yet" if isinstance(proposer, Empty) else "its model"


def segment_scan(scan: FoundScan, out: Path, pipeline: Pipeline) -> dict[str, Any]:
    if scan.is_xray and all(isinstance(p, Classical | Empty) for p in pipeline.proposers.values()):
        raise InputError("The classical methods are for CT, and this is an X-ray.")
    volume, layers = scan.read().volume, pipeline.layers.values()
    turn = Layout.to_standard(volume.grid, own_slices=scan.format is Format.DICOM)
    pipeline.require_suitable(volume)
    predictions = pipeline.run(turn.volume(volume))
    for layer in layers:
        mask = turn.inverse.array(predictions[layer.name].mask)
        write_nifti(mask_path(out, layer, scan), mask, volume.grid, PROPOSAL)
    notes = [*scan.notes, *dict.fromkeys(each.caution for each in predictions.values() if each.caution)]
    if not volume.grid.is_regular:
        notes.append("NIfTI cannot hold a tilted or uneven grid, so its masks were resampled to a regular one.")
    return {
        "name": scan.name,
        "masks": {layer.name: str(mask_path(out, layer, scan)) for layer in layers},
        "notes": notes,
    }

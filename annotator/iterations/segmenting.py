"""Proposing masks for files, without storing them in a project."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from imaging.errors import InputError
from imaging.layout import Layout
from imaging.progress import Progress
from imaging.readers.found import Format, Found, FoundScan, PictureOptions, Skipped
from imaging.readers.search import find
from imaging.readers.sequence_names import SequenceChoice
from imaging.volume import Volume
from imaging.writers.nifti import description_of, write_nifti
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import Classical, Empty, Proposer

PROPOSAL = "Proposed by ContourLoop, not confirmed"


@dataclass(frozen=True)
class Segmented:
    """One scan's masks by layer, in the standard layout. `details` join its entry in the command's result."""

    masks: dict[str, NDArray[Any]]
    notes: list[str]
    details: dict[str, Any] = field(default_factory=dict)


Method = Callable[[FoundScan, Volume], Segmented]


def mask_path(out: Path, layer_name: str, scan: FoundScan) -> Path:
    return out / layer_name / f"{scan.name}.nii.gz"


def segment_files(
    paths: Sequence[Path],
    out: Path,
    pipeline: Pipeline,
    *,
    pictures: PictureOptions,
    progress: Progress,
    sequences: SequenceChoice | None = None,
) -> dict[str, Any]:
    methods = ", ".join(f"{name} by {described(proposer)}" for name, proposer in pipeline.proposers.items())
    with find(paths, pictures, sequences) as found:
        require_scans(found)
        return segment_each(found, out, pipeline.layers, partial(propose, pipeline), methods, progress)


def require_scans(found: Found) -> None:
    if not found.scans:
        worst = max(found.skipped, key=lambda skipped: skipped.failed, default=None)
        cause = f" {worst.path}: {worst.reason}" if worst else ""
        raise InputError(f"No scan was found.{cause}")


def segment_each(
    found: Found, out: Path, layer_names: Iterable[str], method: Method, methods: str, progress: Progress
) -> dict[str, Any]:
    """A scan that cannot be read is listed as skipped, and the rest go on."""
    for target in (mask_path(out, name, scan) for name in layer_names for scan in found.scans):
        # The folder may hold someone's ground truth, which has this very layout.
        if target.exists() and description_of(target) != PROPOSAL:
            raise InputError(f"{target} exists and is not an earlier proposal. Choose another --out.")
    written = []
    for done, scan in enumerate(found.scans):
        progress(done / len(found.scans), f"Scan {done + 1} of {len(found.scans)}")
        try:
            written.append(segment_scan(scan, out, method))
        except InputError as error:
            found.skipped.append(Skipped(str(scan.location), str(error), failed=True))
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


def propose(pipeline: Pipeline, scan: FoundScan, volume: Volume) -> Segmented:
    if scan.is_xray and all(isinstance(p, Classical | Empty) for p in pipeline.proposers.values()):
        raise InputError("The classical methods are for CT, and this is an X-ray.")
    pipeline.require_suitable(volume)
    predictions = pipeline.run(volume)
    cautions = dict.fromkeys(each.caution for each in predictions.values() if each.caution)
    return Segmented({name: predictions[name].mask for name in pipeline.layers}, list(cautions))


def segment_scan(scan: FoundScan, out: Path, method: Method) -> dict[str, Any]:
    volume = scan.read().volume
    turn = Layout.to_standard(volume.grid, own_slices=scan.format is Format.DICOM)
    segmented = method(scan, turn.volume(volume))
    for name, mask in segmented.masks.items():
        write_nifti(mask_path(out, name, scan), turn.inverse.array(mask), volume.grid, PROPOSAL)
    notes = [*scan.notes, *segmented.notes]
    if not volume.grid.is_regular:
        notes.append("NIfTI cannot hold a tilted or uneven grid, so its masks were resampled to a regular one.")
    masks = {name: str(mask_path(out, name, scan)) for name in segmented.masks}
    return {"name": scan.name, "masks": masks, "notes": notes, **segmented.details}

"""Describing scans and masks without storing anything. It needs no database."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.progress import Progress
from imaging.readers.evidence import Candidate, Match
from imaging.readers.found import Format, Found, FoundMask, FoundScan, PictureOptions, Segment
from imaging.readers.matching import Matcher
from imaging.readers.placing import from_its_own_sequence
from imaging.readers.search import find
from imaging.readers.sequence_names import SequenceChoice
from imaging.readers.series_choice import suggested
from imaging.volume import Volume

Point = tuple[float, ...]


def inspect_paths(
    paths: Iterable[Path],
    probes: Sequence[Point],
    pictures: PictureOptions,
    sequences: SequenceChoice,
    progress: Progress,
) -> dict[str, Any]:
    if not all(len(probe) == 3 and np.abs(probe).max() < 1e9 for probe in probes):
        raise InputError("A probe is X,Y,Z in LPS millimetres.")
    with find(paths, pictures, sequences) as found:
        scans, chosen = [], suggested(found.scans)
        for done, scan in enumerate(found.scans):
            progress(done / len(found.scans), f"Scan {done + 1:,} of {len(found.scans):,}")
            try:
                scans.append(_scan_facts(scan, probes) | {"suggested": scan in chosen})
            except InputError as error:
                found.skip(scan.files, str(error), failed=True)
        masks = _masks(found)
        found.skip(found.tables, "A table, not a scan.")
    sources = list(dict.fromkeys(source.name for source in found.sources))
    return {
        "scans": scans,
        "masks": masks,
        "sources": sources,
        "skipped": [asdict(skipped) for skipped in found.skipped],
    }


def _scan_facts(scan: FoundScan, probes: Sequence[Point]) -> dict[str, Any]:
    volume, grid = scan.read().volume, scan.grid
    indices, inside = grid.nearest_voxels(np.reshape(probes, (-1, 3)))

    def values(sequence: Volume) -> dict[str, Any]:
        voxels = sequence.voxels
        return {
            "modality": "xray" if scan.is_xray else sequence.modality.lower(),
            "calibrated": sequence.calibrated,
            "min": voxels.min().item(),
            "max": voxels.max().item(),
            "mean": voxels.mean(dtype=np.float64).item(),
            "probes": [voxels[tuple(at)].item() if is_in else None for at, is_in in zip(indices, inside, strict=True)],
        }

    sequences = [{"name": each.sequence} | values(each) for each in volume.sequences]
    return sequences[0] | {
        "name": scan.name,
        "path": str(scan.location),
        "files": len(scan.files),
        "format": scan.format,
        "description": scan.series.description if scan.series else "",
        "kernel": scan.series.kernel if scan.series else "",
        "shape": grid.shape,
        "spacing_mm": grid.spacing_mm if scan.measured else None,
        "slice_origins_lps": grid.origins.tolist(),
        "row_step_lps": grid.row_step.tolist(),
        "column_step_lps": grid.column_step.tolist(),
        "regular": grid.is_regular,
        "sequences": sequences,
        "notes": scan.notes,
    }


def _masks(found: Found) -> list[dict[str, Any]]:
    """A mask is measured on the scan that it refers to or is named after; failing that, among a few, on any."""
    scans = {
        Candidate(
            (s.name,),
            s.location,
            s.grid.shape,
            series_uids=(s.series.series_uid, *(x.series_uid for x in s.others)) if s.series else (),
        ): s
        for s in found.scans
    }
    described = []
    for mask, match in Matcher(scans).match(found.masks).items():
        own = [scans[match.scan]] if isinstance(match, Match) else []
        any_of_few = found.scans if len(found.scans) <= 3 and mask.format is not Format.PICTURES else []
        try:
            described.append(_mask_facts(mask, own or any_of_few))
        except InputError as error:
            found.skip(mask.files, str(error), failed=True)
    return described


def _mask_facts(mask: FoundMask, scans: list[FoundScan]) -> dict[str, Any]:
    facts: dict[str, Any] = {"path": str(mask.location), "format": mask.format, "scan": None, "segments": None}
    reasons = []
    for scan in scans:
        try:
            placed = from_its_own_sequence(mask, scan.others, scan.grid).read(scan.grid)
        except InputError as error:
            reasons.append(str(error))
            continue
        segments = [_segment_facts(segment, scan.grid) for segment in placed.segments]
        return facts | {"scan": scan.name, "segments": segments, "notes": placed.notes}
    if reasons:
        raise InputError(reasons[0])
    return facts


def _segment_facts(segment: Segment, grid: Grid) -> dict[str, Any]:
    slices, rows, columns = np.unravel_index(segment.voxels, grid.shape)
    origin = np.average(grid.origins, axis=0, weights=np.bincount(slices, minlength=grid.shape[0]))
    centroid = origin + rows.mean() * grid.row_step + columns.mean() * grid.column_step
    return {"value": segment.value, "name": segment.name, "voxels": len(slices), "centroid_lps": centroid.tolist()}

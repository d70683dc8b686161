"""What `inspect` and `import` print for a person."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from annotator.wording import counted


def inspection_lines(result: dict[str, Any]) -> Iterator[str]:
    for scan in result["scans"]:
        spacing = " x ".join(f"{mm:.3g}" for mm in scan["spacing_mm"]) + " mm" if scan["spacing_mm"] else "no scale"
        values = f"{scan['min']:g} to {scan['max']:g} {'HU' if scan['calibrated'] else '(not HU)'}"
        facts = [" x ".join(map(str, scan["shape"])), spacing, values, scan["description"], scan["kernel"]]
        yield f"{scan['name']}: {', '.join(filter(None, facts))}{'' if scan['suggested'] else ' (not suggested)'}"
        if scan["probes"]:
            yield "  Probes: " + ", ".join("outside" if value is None else f"{value:g}" for value in scan["probes"])
        yield from (f"  {note}" for note in scan["notes"])
    for mask in result["masks"]:
        yield f"Mask {mask['path']}" + (f", on {mask['scan']}" if mask["scan"] else "")
        for segment in mask["segments"] or []:
            yield f"  {segment['name'] or segment['value']}: {counted(segment['voxels'], 'voxel')}"
    yield from skipped_lines(result["skipped"])
    yield f"Found {counted(len(result['scans']), 'scan')} and {counted(len(result['masks']), 'mask')}."


def import_lines(result: dict[str, Any]) -> Iterator[str]:
    for scan in result["scans"]:
        if scan["source"] or scan["masks"] or scan["details_changed"] or scan["notes"]:
            did = "imported" if scan["is_new"] else "already in the project"
            masks = f", with masks for {' and '.join(scan['masks'])}" if scan["masks"] else ""
            yield f"{scan['name']}: {did}{masks}" + (f" ({scan['source']})" if scan["source"] else "")
            yield from (f"  {note}" for note in scan["notes"])
    yield from skipped_lines(result["skipped"])
    yield from result["notes"]
    yield result["summary"]


def skipped_lines(skipped: list[dict[str, Any]]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for file in skipped:
        by_reason[file["reason"]].append(file["path"])
    for reason, paths in by_reason.items():
        yield f"Left out: {reason}"
        yield from (f"  {path}" for path in paths)

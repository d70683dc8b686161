"""What `inspect` and `import` print for a person."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from annotator.wording import counted


def inspection_lines(result: dict[str, Any]) -> Iterator[str]:
    for scan in result["scans"]:
        spacing = " x ".join(f"{mm:.3g}" for mm in scan["spacing_mm"]) + " mm" if scan["spacing_mm"] else "no scale"
        values = "; ".join(map(_values, scan["sequences"]))
        facts = [" x ".join(map(str, scan["shape"])), spacing, values, scan["description"], scan["kernel"]]
        yield f"{scan['name']}: {', '.join(filter(None, facts))}{'' if scan['suggested'] else ' (not suggested)'}"
        if scan["probes"]:
            yield "  Probes: " + ", ".join("outside" if value is None else f"{value:g}" for value in scan["probes"])
        yield from (f"  {note}" for note in scan["notes"])
    for mask in result["masks"]:
        yield f"Mask {mask['path']}" + (f", on {mask['scan']}" if mask["scan"] else "")
        for segment in mask["segments"] or []:
            yield f"  {segment['name'] or segment['value']}: {counted(segment['voxels'], 'voxel')}"
    if len(result["sources"]) > 1:
        yield "Sources for --sequence: " + ", ".join(f'"{source}"' for source in result["sources"])
    yield from skipped_lines(result["skipped"])
    yield f"Found {counted(len(result['scans']), 'scan')} and {counted(len(result['masks']), 'mask')}."


def _values(sequence: dict[str, Any]) -> str:
    unit = "HU" if sequence["calibrated"] else "(MR)" if sequence["modality"] == "mr" else "(not HU)"
    return f"{sequence['name']} {sequence['min']:g} to {sequence['max']:g} {unit}".strip()


def import_lines(result: dict[str, Any]) -> Iterator[str]:
    for scan in result["scans"]:
        if scan["source"] or scan["mask_files"] or scan["details_changed"] or scan["notes"]:
            did = ("new" if result["dry_run"] else "imported") if scan["is_new"] else "already in the project"
            masks = f", with masks for {' and '.join(scan['masks'])}" if scan["masks"] else ""
            yield f"{scan['name']}: {did}{masks}" + (f" ({scan['source']})" if scan["source"] else "")
            yield from (f"  {_mask_line(file, dry_run=result['dry_run'])}" for file in scan["mask_files"])
            yield from (f"  {note}" for note in scan["notes"])
    yield from skipped_lines(result["skipped"])
    yield from result["notes"]
    yield result["summary"]


def _mask_line(file: dict[str, Any], *, dry_run: bool) -> str:
    labels = ", ".join(f"{each['segment']} as {each['layer']}: {each['label']}" for each in file["labels"])
    verb = "would replace" if dry_run else "replaces"
    replaces = "".join(f"; {verb} the {layer} confirmed by {who}" for layer, who in file["replaces"].items())
    return f"{file['path']}: {labels or ' and '.join(file['layers']) + ', empty'}{replaces}"


def skipped_lines(skipped: list[dict[str, Any]]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for file in skipped:
        by_reason[file["reason"]].append(file["path"])
    for reason, paths in by_reason.items():
        yield f"Left out: {reason}"
        yield from (f"  {path}" for path in paths)

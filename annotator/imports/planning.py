"""The plan that the Import page shows before anything is stored."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from annotator.imports.importing import cases_of, confirmed_scans, face_notes, suggested_scans, table_notes
from annotator.imports.inventory import Inventory
from annotator.imports.replacing import confirmed_by, confirmed_work
from annotator.imports.taking_inventory import scan_id
from annotator.projects.models import Project
from annotator.scans.sequence_choices import choice_for
from annotator.wording import counted
from imaging.progress import Progress
from imaging.readers.evidence import Candidate
from imaging.readers.found import Format
from imaging.readers.label_mapping import MaskGroup, Suggestion, destination_names, suggest

FORMAT_NAMES = {
    Format.DICOM: "DICOM",
    Format.NIFTI: "NIfTI",
    Format.NRRD: "NRRD",
    Format.METAIMAGE: "MetaImage",
    Format.PICTURES: "pictures",
}


def plan_of(found: Inventory, project: Project, progress: Progress) -> dict[str, Any]:
    chosen, cases = suggested_scans(found), cases_of(found)
    suggestions = suggest(found.groups, project.layers)
    unmatched = {str(mask.location) for mask in found.unmatched}
    return {
        "scans": [_scan_plan(found, each) | {"selected": scan_id(scan) in chosen} for each, scan in found.new.items()],
        "masks": [_group_plan(key, found.groups[key], each) for key, each in suggestions.items()],
        "mask_files": [*_unmatched_files(found), *_attached_files(found, _confirmed(found, project, progress))],
        "targets": [{"key": found.key_of(each), "name": each.names[0]} for each in (*found.new, *found.stored)],
        "destinations": [
            {"layer": layer.name, "value": value, "name": name}
            for layer in project.layers
            for value, name in destination_names(layer).items()
        ],
        "table": found.table_file and f"{found.table_file.shown} has rows for {counted(len(cases), 'scan')}.",
        "stored_scans": sum(each in found.attachments or each in cases for each in found.stored),
        "has_pictures": any(scan.format is Format.PICTURES for scan in found.new.values()),
        "sequences": _sequence_plan(found, project),
        "notes": table_notes(found, cases) + face_notes(found.new.values()),
        "skipped": [asdict(skipped) for skipped in found.found.skipped if skipped.path not in unmatched],
    }


def _scan_plan(found: Inventory, each: Candidate) -> dict[str, Any]:
    scan = found.new[each]
    series = scan.series
    return {
        "id": scan_id(scan),
        "key": found.key_of(each),
        "name": scan.name,
        "patient": series.patient_id if series else "",
        "series": " · ".join(filter(None, (series.description, series.kernel, scan.variant))) if series else "",
        "kind": "X-ray" if scan.is_xray else FORMAT_NAMES[scan.format],
        "shape": scan.grid.shape,
        "spacing_mm": scan.grid.spacing_mm if scan.measured else None,
        "masks": len(found.attachments.get(each, ())),
        "sequences": scan.sequences,
        "question": bool(scan.question),
        "notes": scan.notes,
    }


def _sequence_plan(found: Inventory, project: Project) -> dict[str, Any]:
    """`names` are `fixed` once the project has a scan."""
    is_fixed, scans = project.scans.exists(), found.new.values()
    names = [rule.name for rule in choice_for(project, found.said).rules]
    counts = Counter(source.name for source in found.found.sources)
    sources = {source.name: asdict(source) | {"count": counts[source.name]} for source in found.found.sources}
    is_unknown = any(not (scan.modality or scan.is_xray) for scan in scans)
    return {
        "names": names or list(dict.fromkeys(name for scan in scans for name in scan.sequences)),
        "fixed": is_fixed,
        "sources": list(sources.values()) if project.sequences or not is_fixed else [],
        "asks_modality": not is_fixed and (is_unknown or bool(found.said.modality)),
        "modality": found.said.modality or "",
    }


def _group_plan(key: str, group: MaskGroup, suggestion: Suggestion) -> dict[str, Any]:
    segments = [
        {"key": segment, "voxels": tally.voxels, "to": (to := suggestion.destinations.get(segment)) and asdict(to)}
        for segment, tally in group.segments.items()
    ]
    facts = {"pattern": group.pattern, "scans": len(group.scans), "layer": suggestion.layer, "doubt": suggestion.doubt}
    return {"group": key, "segments": segments, "left_out": suggestion.left_out} | facts


def _confirmed(found: Inventory, project: Project, progress: Progress) -> dict[Candidate, dict[str, str]]:
    """Who has confirmed each layer of the scans that masks are for."""
    scans = {each: scan.pk for each, scan in confirmed_scans(project, found, progress)}
    by_scan: dict[int, dict[str, str]] = defaultdict(dict)
    for truth in confirmed_work(project) if scans else ():
        by_scan[truth.scan_id][truth.layer.name] = confirmed_by(truth.reading)
    return {each: by_scan[pk] for each, pk in scans.items()}


def _attached_files(found: Inventory, confirmed: Mapping[Candidate, dict[str, str]]) -> list[dict[str, Any]]:
    rows: dict[tuple[str, str, Candidate], dict[str, Any]] = {}
    for each, attachments in found.attachments.items():
        for attachment in attachments:
            path, group = attachment.shown_for(each), attachment.group
            facts = {"path": path, "scan": found.key_of(each), "group": group, "confirmed": confirmed.get(each, {})}
            row = rows.setdefault((path, group, each), {**facts, "segments": []})
            row["segments"] = list(dict.fromkeys(row["segments"] + attachment.segments))
    return list(rows.values())


def _unmatched_files(found: Inventory) -> list[dict[str, Any]]:
    """The doubtful ones first. A folder of pictures of which none matched is one row, as a stack's would be."""
    matched = {attachment.mask.location.parent for each in found.attachments.values() for attachment in each}
    has_stacks = any(len(each.pictures) > 1 for each in (*found.new, *found.stored))
    rows = {}
    for mask, unmatched in found.unmatched.items():
        folder = mask.location.parent
        whole = mask.format is Format.PICTURES and has_stacks and folder.name and folder not in matched
        path = str(folder if whole else mask.location)
        rows[path] = {"path": path, "scan": None, "reason": unmatched.reason, "doubtful": unmatched.doubtful}
    return sorted(rows.values(), key=lambda row: not row["doubtful"])

"""Scans and their truth, as they were at a given revision."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from annotator.annotation.marks import read_truth
from annotator.annotation.models import Revision
from annotator.exports.manifest import Manifest
from annotator.files import local_path
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.progress import Progress
from imaging.writers.contoured_scan import ContouredScan
from imaging.writers.formats import FORMATS


def case_of(revision: Revision, layers: Sequence[Layer]) -> ContouredScan:
    reading, scan = revision.reading, revision.reading.scan
    truths = {layer: read_truth(reading, layer.name, at=revision.number) for layer in layers}
    return ContouredScan(
        name=scan.name,
        checksum=scan.checksum,
        patient=scan.patient.name,
        split=scan.patient.split,
        volume=scan.to_acquired.volume(scan.volume()),
        masks={layer: scan.to_acquired.array(truth) for layer, truth in truths.items() if truth is not None},
        contoured_at=revision.created_at,
        assisted=reading.ai_layers,
        measured=scan.measured,
        is_xray=scan.is_xray,
    )


def with_headers(case: ContouredScan, scan: Scan) -> ContouredScan:
    from imaging.header_files import read_headers  # Only DICOM exports need pydicom, which is slow to import.

    return replace(case, headers=read_headers(local_path(scan.headers_file))) if scan.headers_file else case


def revision_of(project: Project, entry: dict[str, Any]) -> Revision:
    revisions = Revision.objects.filter(reading__scan__project=project, reading__scan__checksum=entry["checksum"])
    named = revisions.filter(reading=entry["reading"], number=entry["revision"])
    if revision := named.select_related("reading__scan__patient").first():
        return revision
    raise InputError(f"This project has no revision {entry['revision']} of {entry['name']}. Was its patient deleted?")


def cases_of(project: Project, manifest: Manifest, progress: Progress) -> Iterator[ContouredScan]:
    """Labels, patients and splits are the manifest's, since the project's may have changed since it was made."""
    layers = [Layer.from_json(layer) for layer in manifest["layers"]]
    for done, entry in enumerate(manifest["scans"]):
        progress(done / len(manifest["scans"]), f"Writing scan {done + 1} of {len(manifest['scans'])}")
        revision = revision_of(project, entry)
        assisted = [name for name, layer in entry["layers"].items() if layer["assisted"]]
        case = replace(case_of(revision, layers), patient=entry["patient"], split=entry["split"], assisted=assisted)
        if not case.masks:
            raise InputError(f"Nothing of {case.name} was confirmed at revision {revision.number}. Export again.")
        yield with_headers(case, revision.reading.scan) if FORMATS[manifest["format"]].is_dicom else case

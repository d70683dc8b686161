"""A manifest's scans, read back as they were at the revisions it names."""

from collections.abc import Iterator, Sequence
from typing import Any

from annotator.annotation.marks import read_truth
from annotator.annotation.models import Revision
from annotator.exports.manifest import Manifest
from annotator.jobs.running import Progress
from annotator.projects.models import Project
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.writers.case import Case


def revision_of(project: Project, entry: dict[str, Any]) -> Revision:
    revisions = Revision.objects.filter(reading__scan__project=project, reading__scan__checksum=entry["checksum"])
    found = revisions.filter(reading=entry["reading"], number=entry["revision"]).select_related("reading__scan").first()
    if found is None:
        raise InputError(f"This project has no revision {entry['revision']} of {entry['name']}. Was it deleted?")
    return found


def case_of(revision: Revision, entry: dict[str, Any], layers: Sequence[Layer]) -> Case:
    scan = revision.reading.scan
    truths = {layer: read_truth(revision.reading, layer.name, at=revision.number) for layer in layers}
    return Case(
        name=scan.name,
        checksum=scan.checksum,
        patient=entry["patient"],
        split=entry["split"],
        volume=scan.to_acquired.volume(scan.volume()),
        masks={layer: scan.to_acquired.array(truth) for layer, truth in truths.items() if truth is not None},
        contoured_at=revision.created_at,
        assisted=[name for name, layer in entry["layers"].items() if layer["assisted"]],
    )


def cases_of(project: Project, manifest: Manifest, progress: Progress) -> Iterator[Case]:
    layers = [Layer.from_json(layer) for layer in manifest["layers"]]
    for done, entry in enumerate(manifest["scans"]):
        progress(done / len(manifest["scans"]), f"Writing {entry['name']}")
        yield case_of(revision_of(project, entry), entry, layers)

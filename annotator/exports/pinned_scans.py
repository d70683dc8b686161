"""Scans with each layer as it was at the revision that is pinned for it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from annotator.annotation.marks import read_truth
from annotator.annotation.models import ReadingLayer, Revision
from annotator.exports.manifest import Manifest
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.progress import Progress
from imaging.writers.contoured_scan import ContouredScan
from imaging.writers.formats import FORMATS

# Before layers had recipes, a label's meaning came from its layer's name, unless a SEG could code its role.
ROLES_BY_FORMER_NAME = {"lungs": "lung", "lesions": "lesion"}
FORMER_ROLES = ("right_lung", "left_lung", "ground_glass", "consolidation", "effusion")
FORMER_BODY_PART = "CHEST"


@dataclass(frozen=True)
class Pin:
    """All that decides one layer's mask, besides its labels."""

    reading: int
    revision: int
    absent: Collection[int]
    assisted: bool

    @classmethod
    def of(cls, truth: ReadingLayer) -> Self:
        return cls(truth.reading_id, truth.revision, truth.absent, truth.assisted)


def pinned_scan(scan: Scan, pins: Mapping[Layer, Pin]) -> ContouredScan:
    masks, times = {}, []
    for layer, pin in pins.items():
        revisions = Revision.objects.filter(reading__scan=scan, reading=pin.reading, number=pin.revision)
        revision = revisions.select_related("reading__scan").first()
        if revision is None:
            raise InputError(f"This project has no revision {pin.revision} of {scan.name}.")
        truth = read_truth(revision.reading, layer, pin.revision, pin.absent)
        if truth is None:
            raise InputError(f"Nothing of {layer.name} in {scan.name} was confirmed at revision {pin.revision}.")
        masks[layer] = scan.to_acquired.array(truth)
        times.append(revision.created_at)
    return ContouredScan(
        name=scan.name,
        checksum=scan.checksum,
        patient=scan.patient.name,
        split=scan.patient.split,
        volume=scan.to_acquired.volume(scan.volume()),
        masks=masks,
        contoured_at=max(times),
        assisted=[layer.name for layer, pin in pins.items() if pin.assisted],
        measured=scan.measured,
        is_xray=scan.is_xray,
        windows=[each.window for each in scan.sequences if each.window],
        to_stored=scan.to_acquired.inverse,
    )


def with_headers(contoured: ContouredScan, scan: Scan) -> ContouredScan:
    from imaging.header_files import read_headers  # Only DICOM exports need pydicom, which is slow to import.

    return replace(contoured, headers=read_headers(scan.headers_path())) if scan.headers_file else contoured


def is_of_first_release(manifest: Manifest) -> bool:
    return not any("recipe" in layer for layer in manifest["layers"])


def layer_of(project: Project, stated: dict[str, Any], format_name: str) -> Layer:
    """With the manifest's name and labels. A name stays with its layer for good, so it finds the row."""
    layer = replace(Layer.from_json(stated), id=project.layer(stated["name"], retired_too=True).id)
    if "recipe" in stated:
        return layer
    kept, plain = FORMER_ROLES if format_name == "seg" else (), ROLES_BY_FORMER_NAME.get(layer.name, "")
    return replace(
        layer, labels=tuple(each if each.role in kept else replace(each, role=plain) for each in layer.labels)
    )


def pin_of(entry: dict[str, Any], name: str) -> Pin:
    """An older manifest names one reading and revision for all of a scan's layers."""
    stated = entry | entry["layers"][name]
    return Pin(int(stated["reading"]), int(stated["revision"]), stated.get("declared_absent", []), stated["assisted"])


def scans_of(project: Project, manifest: Manifest, progress: Progress) -> Iterator[ContouredScan]:
    """Labels, patients and splits are the manifest's, since the project's may have changed since it was made."""
    layers = [layer_of(project, stated, manifest["format"]) for stated in manifest["layers"]]
    uid_labels = {layer.name: layer.labels for layer in map(Layer.from_json, manifest["layers"])}
    body_part = FORMER_BODY_PART if is_of_first_release(manifest) else ""
    for done, entry in enumerate(manifest["scans"]):
        progress(done / len(manifest["scans"]), f"Writing scan {done + 1} of {len(manifest['scans'])}")
        scan = project.scans.filter(checksum=entry["checksum"]).select_related("patient").first()
        if scan is None:
            raise InputError(f"This project has no scan {entry['name']}. Was its patient deleted?")
        pins = {layer: pin_of(entry, layer.name) for layer in layers if layer.name in entry["layers"]}
        contoured = replace(
            pinned_scan(scan, pins),
            patient=entry["patient"],
            split=entry["split"],
            uid_labels=uid_labels,
            body_part=body_part,
        )
        yield with_headers(contoured, scan) if FORMATS[manifest["format"]].is_dicom else contoured

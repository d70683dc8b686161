"""What an export holds. The manifest is made first and the files are written from it, so it can make them again."""

from collections import defaultdict
from importlib.metadata import version
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from annotator.annotation.models import Reading, Revision, SliceVersion, WorkSpan
from annotator.annotation.truth import truth_readings
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.masks import IGNORE
from imaging.writers.formats import FORMATS

MANIFEST = "manifest.json"

Manifest = dict[str, Any]


def confirmed_slices(readings: QuerySet[Reading]) -> dict[int, dict[str, int]]:
    """For each reading with anything confirmed, the layers that have, and their wholly confirmed slices."""
    versions = SliceVersion.objects.filter(reading__in=readings, current=True, any_confirmed=True)
    counts = versions.values_list("reading", "layer").annotate(whole=Count("pk", filter=Q(all_confirmed=True)))
    by_reading: dict[int, dict[str, int]] = defaultdict(dict)
    for reading, layer, whole in counts.order_by("layer"):
        by_reading[reading][layer] = whole
    return dict(by_reading)


def is_complete(status: str, slices: int, confirmed: dict[str, int]) -> bool:
    """Whether a scan is finished throughout. A held-out scan is finished once a sample of its slices is."""
    return status == Scan.Status.FINISHED and all(whole == slices for whole in confirmed.values())


def count_exportable(project: Project) -> dict[str, int]:
    readings = truth_readings(project)
    confirmed = confirmed_slices(readings)
    scans = readings.values_list("pk", "scan__status", "scan__slices")
    complete = [is_complete(status, slices, confirmed[pk]) for pk, status, slices in scans if pk in confirmed]
    return {"finished": sum(complete), "partly_confirmed": len(complete) - sum(complete)}


def authors_by_reading(readings: QuerySet[Reading]) -> dict[int, set[str]]:
    revisions = Revision.objects.filter(reading__in=readings, applied=True).exclude(author=None)
    authors = defaultdict(set)
    for reading, name in revisions.values_list("reading", "author__username").distinct():
        authors[reading].add(name)
    return authors


def describe_layers(reading: Reading, confirmed: dict[str, int]) -> dict[str, Any]:
    proposals = {
        proposal.layer: {"source": proposal.source}
        | ({"model_version": proposal.model.pk, "iteration": proposal.model.iteration.number} if proposal.model else {})
        for proposal in reading.proposals.all()
    }
    return {
        layer: {"confirmed_slices": whole, "assisted": layer in reading.ai_layers, "proposal": proposals.get(layer)}
        for layer, whole in confirmed.items()
    }


def describe_scans(readings: QuerySet[Reading]) -> list[dict[str, Any]]:
    # The heads are read first: whatever is saved meanwhile comes after them, and is not exported.
    listed = list(readings.select_related("reader", "protocol").prefetch_related("proposals__model__iteration"))
    confirmed, authors = confirmed_slices(readings), authors_by_reading(readings)
    spans = WorkSpan.objects.filter(scan_work(readings))
    seconds = dict(spans.values_list("reading__scan").annotate(Sum("seconds")))
    return [
        {
            "name": reading.scan.name,
            "checksum": reading.scan.checksum,
            "patient": reading.scan.patient.name,
            "split": reading.scan.patient.split,
            "site": reading.scan.site,
            "diagnosis": reading.scan.diagnosis,
            "hounsfield_units": reading.scan.calibrated,
            "regular_grid": reading.scan.grid.is_regular,
            "slices": reading.scan.slices,
            "complete": is_complete(reading.scan.status, reading.scan.slices, confirmed[reading.pk]),
            "reading": reading.pk,
            "revision": reading.head,
            "source": reading.source,
            "readers": sorted(authors[reading.pk] | ({reading.reader.username} if reading.reader else set())),
            "protocol": reading.protocol.version if reading.protocol else None,
            "contouring_seconds": round(seconds[reading.scan_id], 1) if reading.scan_id in seconds else None,
            "layers": describe_layers(reading, confirmed[reading.pk]),
        }
        for reading in listed
        if reading.pk in confirmed
    ]


def scan_work(readings: QuerySet[Reading]) -> Q:
    """People's work on the scans, by any reader: a corrected reading cost its first reader's time too."""
    return Q(reading__scan__in=readings.values("scan")) & ~Q(reading__source=Reading.Source.SIMULATED)


def plan_export(project: Project, format_name: str, *, partly_confirmed: bool = False) -> Manifest:
    """The manifest of the project's truth as it stands, less the checksums of the files."""
    scans = describe_scans(truth_readings(project))
    chosen = [scan for scan in scans if scan["complete"] or partly_confirmed]
    if not chosen:
        raise InputError(
            f"No scan is confirmed throughout. To export the {len(scans)} partly confirmed, ask for those too."
            if scans
            else "Nothing in this project is confirmed yet, so there is nothing to export."
        )
    for scan in chosen:
        scan["resampled"] = not scan.pop("regular_grid") and FORMATS[format_name].needs_regular_grid
    return {
        "contourloop": version("contourloop"),
        "project": project.name,
        "synthetic": project.synthetic,
        "created_at": timezone.now().isoformat(timespec="seconds"),
        "format": format_name,
        "layers": project.layer_definitions,
        "ignore_value": IGNORE,
        "partly_confirmed_left_out": len(scans) - len(chosen),
        "scans": chosen,
    }

"""What an export holds. The manifest is made first and the files are written from it, so it can make them again."""

from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from annotator.annotation.models import Reading, Revision, SliceVersion, WorkSpan
from annotator.annotation.truth import truth_readings
from annotator.guidance.exporting import findings_by_scan
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.masks import IGNORE
from imaging.writers.formats import FORMATS, Format

Manifest = dict[str, Any]
# The layers of a reading that have anything confirmed, and how many of their slices are so throughout.
Confirmed = dict[str, int]


def confirmed_slices(readings: QuerySet[Reading]) -> dict[int, Confirmed]:
    versions = SliceVersion.objects.filter(reading__in=readings, current=True, any_confirmed=True)
    counts = versions.values_list("reading", "layer").annotate(whole=Count("pk", filter=Q(all_confirmed=True)))
    by_reading: dict[int, Confirmed] = defaultdict(dict)
    for reading, layer, whole in counts.order_by("layer"):
        by_reading[reading][layer] = whole
    return dict(by_reading)


def is_complete(source: str, status: str, slices: int, confirmed: Confirmed) -> bool:
    """Being finished is not enough, since a held-out scan is finished once a sample of its slices is."""
    finished = status == Scan.Status.FINISHED or source == Reading.Source.IMPORTED
    return finished and all(whole == slices for whole in confirmed.values())


def exportable(project: Project) -> tuple[list[int], list[int]]:
    """The ids of the readings that are complete, and of those that are only partly confirmed."""
    readings = truth_readings(project)
    confirmed = confirmed_slices(readings)
    complete: list[int] = []
    partly: list[int] = []
    for pk, source, status, slices in readings.values_list("pk", "source", "scan__status", "scan__slices"):
        if pk in confirmed:
            (complete if is_complete(source, status, slices, confirmed[pk]) else partly).append(pk)
    return complete, partly


def authors_by_reading(readings: QuerySet[Reading]) -> dict[int, set[str]]:
    """Whose work each reading holds: its own authors', and that of the reader whose marks it corrects."""
    revisions = Revision.objects.filter(reading__in=readings, applied=True)
    authors: dict[int, set[str]] = defaultdict(set)
    for reading, name in (
        *revisions.values_list("reading", "author__username").distinct(),
        *readings.values_list("pk", "reader__username"),
        *readings.values_list("pk", "copied_from__reader__username"),
    ):
        if name:
            authors[reading].add(name)
    return authors


def seconds_by_scan(project: Project) -> dict[int, float]:
    """People's time on each scan, in all its readings."""
    spans = WorkSpan.objects.filter(reading__scan__project=project).exclude(reading__source=Reading.Source.SIMULATED)
    return {scan: round(seconds, 1) for scan, seconds in spans.values_list("reading__scan").annotate(Sum("seconds"))}


def describe_layers(reading: Reading, confirmed: Confirmed) -> dict[str, Any]:
    proposals = {
        proposal.layer: {"source": proposal.source}
        | ({"model_version": proposal.model.pk, "iteration": proposal.model.iteration.number} if proposal.model else {})
        for proposal in reading.proposals.all()
    }
    return {
        layer: {"confirmed_slices": whole, "assisted": layer in reading.ai_layers, "proposal": proposals.get(layer)}
        for layer, whole in confirmed.items()
    }


def describe_scans(project: Project, chosen: Format) -> Iterator[dict[str, Any]]:
    readings = truth_readings(project)
    confirmed, authors, seconds = confirmed_slices(readings), authors_by_reading(readings), seconds_by_scan(project)
    findings = findings_by_scan(project)
    detailed = readings.select_related("protocol").prefetch_related("proposals__model__iteration")
    for reading in detailed.iterator(chunk_size=200):
        if reading.pk not in confirmed:
            continue
        scan = reading.scan
        yield {
            "name": scan.name,
            "checksum": scan.checksum,
            "patient": scan.patient.name,
            "split": scan.patient.split,
            "site": scan.site,
            "diagnosis": scan.diagnosis,
            "xray": scan.is_xray,
            "hounsfield_units": scan.calibrated,
            "spacing_measured": scan.measured,
            "resampled": chosen.needs_regular_grid and not scan.grid.is_regular,
            "slices": scan.slices,
            "complete": is_complete(reading.source, scan.status, scan.slices, confirmed[reading.pk]),
            "reading": reading.pk,
            "revision": reading.head,
            "source": reading.source,
            "readers": sorted(authors[reading.pk]),
            "protocol": reading.protocol.version if reading.protocol else None,
            "contouring_seconds": seconds.get(scan.pk),
            "layers": describe_layers(reading, confirmed[reading.pk]),
            "findings": findings.get(scan.pk, []),
        }


def plan_export(project: Project, format_name: str, partly_confirmed: bool = False) -> Manifest:
    """The manifest of the project's truth as it stands, less the checksums of the files."""
    scans = list(describe_scans(project, FORMATS[format_name]))
    fitting = [scan for scan in scans if not (scan["xray"] and FORMATS[format_name].is_dicom)]
    chosen = [scan for scan in fitting if scan["complete"] or partly_confirmed]
    if not scans:
        raise InputError("Nothing in this project is confirmed yet, so there is nothing to export.")
    if not fitting:
        raise InputError("SEG and RTSTRUCT are written for CT only. Export X-rays as PNG or NIfTI.")
    if not chosen:
        raise InputError(f"No scan is finished on every slice. Include the {len(fitting)} partly confirmed instead.")
    return {
        "contourloop": version("contourloop"),
        "project": project.name,
        "synthetic": project.synthetic,
        "created_at": timezone.now().isoformat(timespec="seconds"),
        "format": format_name,
        "layers": project.layer_definitions,
        "ignore_value": IGNORE,
        "left_out": {"partly_confirmed": len(fitting) - len(chosen), "xrays": len(scans) - len(fitting)},
        "scans": chosen,
    }

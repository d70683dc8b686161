"""What an export holds. The manifest is made first and the files are written from it, so it can make them again."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from django.db.models import Sum
from django.utils import timezone

from annotator.annotation.models import Proposal, Reading, ReadingLayer, Revision, WorkSpan
from annotator.annotation.truth import truths
from annotator.exports.selection import (
    REASONS,
    ScanTruths,
    awaiting_review,
    complete_counts,
    is_complete,
    left_out_sentences,
    scan_truths,
)
from annotator.guidance.exporting import findings_by_scan
from annotator.projects.models import Project
from annotator.scans.models import Scan, hiding_damaged
from imaging.errors import InputError
from imaging.layers import Layer, main_layers
from imaging.masks import IGNORE
from imaging.writers.formats import FORMATS, Format

Manifest = dict[str, Any]


class Provenance:
    """Where a project's truths came from, looked up once for all its scans."""

    def __init__(self, project: Project) -> None:
        readings = Reading.objects.filter(scan__project=project)
        holding = truths(project).order_by().values("reading")
        self.readers = dict(readings.values_list("pk", "reader__username"))
        self.protocols = dict(project.protocols.values_list("pk", "version"))
        self.authors: dict[tuple[int, int], set[str]] = defaultdict(set)
        revisions = Revision.objects.filter(reading__in=holding, applied=True)
        for reading, layer, name in revisions.values_list("reading", "slices__layer", "author__username").distinct():
            self.authors[reading, layer].add(name)
        started = Reading.proposals.through.objects.filter(reading__in=holding)
        self.proposals = {
            (each.reading_id, each.proposal.layer_id): each.proposal
            for each in started.select_related("proposal__model__iteration").defer("proposal__model__record")
        }
        spans = WorkSpan.objects.filter(reading__in=readings.exclude(source=Reading.Source.SIMULATED))
        self.seconds = {
            scan: round(total, 1) for scan, total in spans.values_list("reading__scan").annotate(Sum("seconds"))
        }
        self.findings = findings_by_scan(project)

    def readers_of(self, truth: ReadingLayer) -> list[str]:
        """Its own authors, and the readers whose marks it corrects."""
        readings = (truth.reading_id, truth.reading.copied_from_id, *truth.inherited[:1])
        names = self.authors[truth.reading_id, truth.layer_id] | {self.readers.get(pk) for pk in readings if pk}
        return sorted(filter(None, names))

    def proposal_of(self, truth: ReadingLayer) -> dict[str, Any] | None:
        proposal = self.proposals.get((truth.reading_id, truth.layer_id))
        if proposal is None or proposal.source == Proposal.Source.NONE or truth.inherited:
            return None
        if model := proposal.model:
            return {"source": proposal.source, "model_version": model.pk, "iteration": model.iteration.number}
        return {"source": proposal.source} | ({"method": proposal.method} if proposal.method else {})

    def describe_layer(self, truth: ReadingLayer) -> dict[str, Any]:
        return {
            "reading": truth.reading_id,
            "revision": truth.revision,
            "source": truth.reading.source,
            "readers": self.readers_of(truth),
            "protocol": self.protocols.get(truth.reading.protocol_id or 0),
            "complete": is_complete(truth),
            "confirmed_slices": truth.confirmed_slices,
            "unreviewed": truth.unreviewed,
            "declared_absent": truth.absent,
            "assisted": truth.assisted,
            "proposal": self.proposal_of(truth),
        }

    def describe_scan(self, each: ScanTruths, taken: Mapping[Layer, ReadingLayer], chosen: Format) -> dict[str, Any]:
        scan, layers = each.scan, {layer.name: self.describe_layer(truth) for layer, truth in taken.items()}
        main = layers[main_layers(list(taken))[0].name]
        is_scaled = chosen.is_16_bit and any(each.has_fractions for each in scan.sequences)
        return {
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
            **({"scaled_to_16_bits": True} if is_scaled else {}),
            "slices": scan.slices,
            "finished": scan.status == Scan.Status.FINISHED,
            "complete": not each.lack and all(layer["complete"] for layer in layers.values()),
            **{key: main[key] for key in ("reading", "revision", "source", "protocol")},
            "readers": sorted({name for layer in layers.values() for name in layer["readers"]}),
            "contouring_seconds": self.seconds.get(scan.pk),
            "layers": layers,
            "layers_left_out": [layer.name for layer in each.layers if layer not in taken],
            "findings": self.findings.get(scan.pk, []),
        }


def why_nothing(project: Project, left_out: Mapping[str, int], scans: Sequence[ScanTruths]) -> str:
    if not any(each.layers for each in scans):
        return awaiting_review(project) or (
            "Nothing of those layers is confirmed yet."
            if scans
            else "Nothing in this project is confirmed yet, so there is nothing to export."
        )
    if left_out["xrays"] == len(scans):
        return "SEG and RTSTRUCT are written for CT and MR only. Export X-rays as PNG or NIfTI."
    advice = f"Include the {sum(bool(each.layers) for each in scans)} partly confirmed instead"
    if complete := complete_counts(list(scan_truths(project))):
        advice += f", or export only a layer that is finished: {', '.join(layer.name for layer in complete)}"
    return " ".join(["No scan is finished on every slice.", *left_out_sentences(left_out), f"{advice}."])


def plan_export(
    project: Project, format_name: str, partly_confirmed: bool = False, layer_names: Sequence[str] = ()
) -> Manifest:
    """The manifest of the project's truth as it stands, less the checksums of the files."""
    chosen, only = FORMATS[format_name], [project.layer(name) for name in layer_names]
    scans, provenance = list(scan_truths(project, only)), Provenance(project)
    # The scans' geometry is large, so the query for truths leaves it out.
    geometries = dict(project.scans.values_list("pk", "geometry")) if chosen.needs_regular_grid else {}
    left_out, entries = Counter(dict.fromkeys(REASONS, 0)), []
    with hiding_damaged(False):
        damaged = set(truths(project).filter(scan__damaged=True).values_list("scan", flat=True))
    left_out["damaged"] = len(damaged - {each.scan.pk for each in scans})
    for each in scans:
        if each.scan.is_xray and chosen.is_dicom:
            left_out["xrays"] += 1
        elif each.lack and not (partly_confirmed and each.layers):
            left_out[each.lack] += 1
        else:
            each.scan.geometry = geometries.get(each.scan.pk)
            entries.append(
                provenance.describe_scan(each, each.layers if partly_confirmed else each.complete_layers, chosen)
            )
    if not entries:
        raise InputError(why_nothing(project, left_out, scans))
    return {
        "contourloop": version("contourloop"),
        "project": project.name,
        "synthetic": project.synthetic,
        "created_at": timezone.now().isoformat(timespec="seconds"),
        "format": format_name,
        **({"sequences": project.sequences} if project.sequences else {}),
        "layers": [layer.to_json() for layer in project.layers if not only or layer in only],
        "ignore_value": IGNORE,
        "left_out": dict(left_out),
        "scans": entries,
    }

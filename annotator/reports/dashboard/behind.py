"""The scans behind each chart."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from django.db.models import F, OuterRef, QuerySet, Subquery

from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.annotation.truth import truths
from annotator.iterations.in_use import in_use, learned_patients
from annotator.iterations.models import ModelVersion, ProposerScore
from annotator.iterations.validation import figures_in_use
from annotator.projects.models import Project
from annotator.reports.dashboard.iterations import effort_measures
from annotator.reports.dashboard.proposals import GROUPINGS
from annotator.reports.dashboard.proposers import key_of, proposer_key
from annotator.reports.dashboard.selections import (
    aided_readings,
    baseline_scans,
    forecast_readings,
    proposal_scores,
    unaided_readings,
)
from annotator.reports.models import ALL_LABELS, ProposalScore
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.layers import Layer

Rows = QuerySet[Any, Any]


class Chart(StrEnum):
    PROPOSALS = "proposals"
    EFFORT = "effort"
    FORECAST = "forecast"
    VALIDATION = "validation"
    TRAINING = "training"
    STATUS = "status"
    BASELINE = "baseline"


def scan_columns(path: str = "") -> dict[str, F]:
    return {"scan_number": F(f"{path}pk"), "scan_name": F(f"{path}name"), "scan_site": F(f"{path}site")}


def scored_scans(scores: QuerySet[ProposalScore], narrowed: Mapping[str, Any]) -> Rows:
    """Worst first."""
    scores = scores.filter(label=narrowed.get("label", ALL_LABELS))
    # The simulated reader has no name, and a filter on None finds it.
    wanted = {**narrowed, "reader": narrowed["reader"] or None} if "reader" in narrowed else narrowed
    scores = scores.filter(**{field: wanted[name] for name, field in GROUPINGS.items() if name in wanted})
    return scores.order_by("dice", "pk").values(
        **scan_columns("reading__scan__"),
        reading_number=F("reading"),
        reader_name=F("reading__reader__username"),
        slice=F("worst_slice"),
        value=F("dice"),
    )


def worked_scans(project: Project, readings: QuerySet[Reading], only: User | None, *, unaided: bool = False) -> Rows:
    """Most effort first."""
    *_, effort = effort_measures(project, unaided=unaided).values()
    visible = readings.filter(reader=only) if only else readings
    columns = {**scan_columns("scan__"), "reading_number": F("pk"), "reader_name": F("reader__username")}
    return visible.values(**columns).annotate(value=effort).order_by(F("value").desc(nulls_last=True), "pk")


def version_of(project: Project, layer: Layer, iteration: int | None) -> ModelVersion:
    """Iteration 0 was measured along with the first version."""
    versions = project.model_versions.filter(layer=layer.id)
    if version := (versions.filter(iteration__number=iteration) if iteration else versions).first():
        return version
    raise InputError(f"That iteration trained no model for the layer {layer.name}.")


def validated_scans(project: Project, layer: Layer, iteration: int | None, proposer: str) -> Rows:
    """Each with its patient's Dice, worst first."""
    proposers, field = in_use(project), "dice"
    figure = figures_in_use(project, proposers).get(layer.name)
    scores: QuerySet[Any]
    if figure and key_of(proposers[layer.name]) == proposer:
        scores = ProposerScore.objects.filter(pk__in=[score.pk for score in figure.scores])
    else:
        scores, field = version_of(project, layer, iteration).scores.all(), "dice" if iteration else "previous_dice"
    dice = Subquery(scores.filter(patient=OuterRef("patient")).values(field))
    scans = project.scans.filter(patient__in=scores.values_list("patient", flat=True), exclusion_reason="")
    return scans.values(**scan_columns(), value=dice).order_by("value", "pk")


def listed(scans: QuerySet[Scan]) -> Rows:
    return scans.order_by("name").values(**scan_columns())


def scans_behind(project: Project, chart: Chart, layer: Layer, only: User | None, narrowed: Mapping[str, Any]) -> Rows:
    """`only` keeps to one person's readings. For effort, no iteration means the scans drawn without AI."""
    iteration = narrowed.get("iteration")
    proposer = proposer_key(layer, iteration or 0, narrowed.get("method"))
    match chart:
        case Chart.PROPOSALS:
            narrowed = narrowed if iteration is None else {**narrowed, "proposer": proposer}
            return scored_scans(proposal_scores(project, layer, only), narrowed)
        case Chart.EFFORT if iteration is None:
            return worked_scans(project, unaided_readings(project), only, unaided=True)
        case Chart.EFFORT:
            return worked_scans(project, aided_readings(project, layer).filter(proposer=proposer), only)
        case Chart.FORECAST:
            return worked_scans(project, Reading.objects.filter(pk__in=forecast_readings(project).values("pk")), only)
        case Chart.VALIDATION:
            return validated_scans(project, layer, iteration, proposer)
        case Chart.TRAINING:
            patients = learned_patients(version_of(project, layer, iteration))
            return listed(project.scans.filter(patient__in=patients, pk__in=truths(project, layer).values("scan")))
        case Chart.STATUS:
            return listed(project.scans.filter(status=narrowed.get("status", Scan.Status.FINISHED)))
        case Chart.BASELINE:
            return listed(baseline_scans(project))

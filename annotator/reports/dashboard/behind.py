"""The scans behind each chart."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from django.db.models import F, OuterRef, QuerySet, Subquery

from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.iterations.models import ModelVersion
from annotator.projects.models import Project
from annotator.reports.dashboard.iterations import effort_measures
from annotator.reports.dashboard.proposals import GROUPINGS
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


def version_of(project: Project, layer: str, iteration: int | None) -> ModelVersion:
    """Iteration 0 was measured along with the first version."""
    versions = project.model_versions.filter(layer=layer)
    if version := (versions.filter(iteration__number=iteration) if iteration else versions).first():
        return version
    raise InputError(f"That iteration trained no model for the layer {layer}.")


def validated_scans(project: Project, layer: str, iteration: int | None) -> Rows:
    """Each with its patient's Dice, worst first."""
    scores = version_of(project, layer, iteration).scores
    dice = Subquery(scores.filter(patient=OuterRef("patient")).values("dice" if iteration else "previous_dice"))
    scans = project.scans.filter(patient__in=scores.values("patient"), exclusion_reason="")
    return scans.values(**scan_columns(), value=dice).order_by("value", "pk")


def listed(scans: QuerySet[Scan]) -> Rows:
    return scans.order_by("name").values(**scan_columns())


def scans_behind(project: Project, chart: Chart, layer: str, only: User | None, narrowed: Mapping[str, Any]) -> Rows:
    """`only` keeps to one person's readings. For effort, no iteration means the scans drawn without AI."""
    iteration = narrowed.get("iteration")
    match chart:
        case Chart.PROPOSALS:
            return scored_scans(proposal_scores(project, layer, only), narrowed)
        case Chart.EFFORT if iteration is None:
            return worked_scans(project, unaided_readings(project), only, unaided=True)
        case Chart.EFFORT:
            return worked_scans(project, aided_readings(project).filter(iteration=narrowed["iteration"]), only)
        case Chart.FORECAST:
            return worked_scans(project, Reading.objects.filter(pk__in=forecast_readings(project).values("pk")), only)
        case Chart.VALIDATION:
            return validated_scans(project, layer, iteration)
        case Chart.TRAINING:
            patients = version_of(project, layer, iteration).patients.all()
            return listed(project.scans.filter(patient__in=patients, readings__is_truth=True))
        case Chart.STATUS:
            return listed(project.scans.filter(status=narrowed.get("status", Scan.Status.FINISHED)))
        case Chart.BASELINE:
            return listed(baseline_scans(project))

"""Effort, validation Dice and loss, iteration by iteration."""

from collections import defaultdict
from typing import Any

from django.db.models import Count, F, Q, Sum

from annotator.iterations.models import ValidationScore
from annotator.projects.models import Project
from annotator.reports.dashboard.selections import WITHOUT_AI, effort_readings
from annotator.reports.statistics.spread import Spread

# What is known of one reading's effort. Time is never invented, so a simulated reader has only counts.
MINUTES = {"minutes": F("work_seconds") / 60}
COUNTS = {
    "slices_corrected": Sum("work__strokes", default=0),
    "contour_cm": Sum("work__contour_mm", default=0) / 10,
}
LOSS_CURVES = 6
POINTS_PER_CURVE = 80


def effort_measures(project: Project) -> dict[str, Any]:
    return COUNTS if project.simulated else MINUTES


def effort_by_iteration(project: Project) -> dict[int | None, dict[str, Spread]]:
    """Each measure of effort per scan, by the iteration whose proposals the reader had; None is without AI."""
    measures = effort_measures(project)
    readings = effort_readings(project).values("pk").annotate(unaided=WITHOUT_AI, **measures)
    groups = defaultdict(list)
    for iteration, unaided, *values in readings.values_list("iteration", "unaided", *measures):
        groups[None if unaided else iteration].append(values)
    return {
        iteration: dict(zip(measures, map(Spread.of, zip(*rows, strict=True)), strict=True))
        for iteration, rows in groups.items()
    }


def validation_by_iteration(project: Project, layer: str) -> dict[int, dict[str, Any]]:
    """Dice over validation patients. Iteration 0 is the classical methods, which the first model was compared with."""
    scores = ValidationScore.objects.filter(version__project=project, version__layer=layer)
    sums = scores.values(number=F("version__iteration__number"), accepted=F("version__accepted")).annotate(
        patients=Count("pk"),
        helped=Count("pk", filter=Q(assisted=True)),
        total=Sum("dice"),
        squares=Sum(F("dice") * F("dice")),
        previous_total=Sum("previous_dice"),
        previous_squares=Sum(F("previous_dice") * F("previous_dice")),
    )
    first = project.model_versions.filter(layer=layer).values_list("iteration__number", flat=True).first()
    columns = {}
    for row in sums:
        dice = Spread(row["patients"], row["total"], row["squares"])
        columns[row["number"]] = {"dice": dice, "assisted": row["helped"] > 0, "accepted": row["accepted"]}
        if row["number"] == first:
            classical = Spread(row["patients"], row["previous_total"], row["previous_squares"])
            columns[0] = {"dice": classical, "assisted": row["helped"] > 0, "accepted": True}
    return columns


def loss_curves(project: Project, layer: str) -> list[dict[str, Any]]:
    """The latest versions' [step, loss] pairs, thinned to what a chart can show."""
    latest = project.model_versions.filter(layer=layer).order_by("-pk")[:LOSS_CURVES]
    return [
        {"iteration": number, "points": losses[:: -(-len(losses) // POINTS_PER_CURVE)]}
        for number, losses in reversed(list(latest.values_list("iteration__number", "record__losses")))
        if losses
    ]

"""Effort, validation Dice and loss, proposer by proposer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import Count, F, Q, Sum
from django.db.models.functions import NullIf

from annotator.iterations.models import ValidationScore
from annotator.projects.models import Project
from annotator.reports.dashboard.proposers import proposer_key
from annotator.reports.dashboard.selections import aided_readings, unaided_readings
from annotator.reports.statistics.spread import Spread
from imaging.layers import Layer

# Time is never invented, so a simulated reader has only counts. The last measure of each is the one that is charted.
MINUTES = {"minutes": F("work_seconds") / 60}
COUNTS = {
    "slices_corrected": F("simulated__slices"),
    "contour_cm": F("simulated__contour_mm") / 10,
    "contour_percent": 100 * F("simulated__contour_mm") / NullIf("simulated__unaided_contour_mm", 0.0),
}
UNAIDED_COUNTS = {
    "slices_corrected": F("simulated__unaided_slices"),
    "contour_cm": F("simulated__unaided_contour_mm") / 10,
}
LOSS_CURVES = 6
POINTS_PER_CURVE = 80


def effort_measures(project: Project, *, unaided: bool = False) -> Mapping[str, Any]:
    return (UNAIDED_COUNTS if unaided else COUNTS) if project.simulated else MINUTES


def spreads(measures: Iterable[str], rows: Iterable[Sequence[float | None]]) -> dict[str, Spread]:
    columns = ([value for value in column if value is not None] for column in zip(*rows, strict=True))
    return {measure: Spread.of(values) for measure, values in zip(measures, columns, strict=False) if values}


def effort_by_proposer(project: Project, layer: Layer) -> dict[str, dict[str, Spread]]:
    """Each measure of effort per scan, by what made the proposal that the reader had for this layer."""
    measures, groups = effort_measures(project), defaultdict(list)
    for proposer, *values in aided_readings(project, layer).values_list("proposer", *measures.values()):
        groups[proposer].append(values)
    return {proposer: spreads(measures, rows) for proposer, rows in groups.items()}


def unaided_effort(project: Project) -> dict[str, Spread]:
    measures = effort_measures(project, unaided=True)
    return spreads(measures, unaided_readings(project).values_list(*measures.values()))


def validation_by_proposer(project: Project, layer: Layer) -> dict[str, dict[str, Any]]:
    """Dice over validation patients as each model was first measured, and the recipe's method with the first of them.

    An imported model says nothing of that method, since the lead may have chosen another.
    """
    scores = ValidationScore.objects.filter(version__layer=layer.id)
    sums = scores.values(number=F("version__iteration__number")).annotate(
        patients=Count("pk"),
        helped=Count("pk", filter=Q(assisted=True)),
        total=Sum("dice"),
        squares=Sum(F("dice") * F("dice")),
        previous_total=Sum("previous_dice"),
        previous_squares=Sum(F("previous_dice") * F("previous_dice")),
    )
    first = project.model_versions.filter(layer=layer.id).values_list("iteration__number", "iteration__scans").first()
    found = {}
    for row in sums:
        assisted = {"assisted": row["helped"] > 0}
        found[str(row["number"])] = {"dice": Spread(row["patients"], row["total"], row["squares"]), **assisted}
        if first and row["number"] == first[0] and first[1]:
            previous = Spread(row["patients"], row["previous_total"], row["previous_squares"])
            found[proposer_key(layer, 0)] = {"dice": previous, **assisted}
    return found


def loss_curves(project: Project, layer: Layer) -> list[dict[str, Any]]:
    """The latest versions' [step, loss] pairs, thinned to what a chart can show."""
    latest = project.model_versions.filter(layer=layer.id).order_by("-pk")[:LOSS_CURVES]
    return [
        {"iteration": number, "points": losses[:: -(-len(losses) // POINTS_PER_CURVE)]}
        for number, losses in reversed(list(latest.values_list("iteration__number", "record__losses")))
        if losses
    ]

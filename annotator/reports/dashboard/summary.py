"""Everything the dashboard shows for one layer."""

from typing import Any

from annotator.accounts.models import User
from annotator.projects.models import Project
from annotator.reports.dashboard.behind import scored_scans
from annotator.reports.dashboard.iterations import (
    effort_by_iteration,
    loss_curves,
    unaided_effort,
    validation_by_iteration,
)
from annotator.reports.dashboard.progress import forecast, progress
from annotator.reports.dashboard.proposals import by_grouping, by_label, worst_first
from annotator.reports.dashboard.selections import proposal_scores
from annotator.reports.models import ALL_LABELS, ProposalScore
from imaging.layers import LESIONS, Layer

WORST_SCANS = 6


def shown_layer(project: Project, name: str | None) -> Layer:
    """The layer asked for, or else the lesions, where most of the work is."""
    if name:
        return project.layer(name)
    return next((layer for layer in project.layers if layer.name == LESIONS), project.layers[0])


def dashboard(project: Project, layer: Layer, only: User | None = None) -> dict[str, Any]:
    """`only` keeps the proposals' scores to one person's readings."""
    scores = proposal_scores(project, layer.name, only)
    proposals = by_grouping(scores)
    # Chosen first, so that only these few are joined to their scans.
    worst = scores.filter(label=ALL_LABELS).order_by("dice", "pk").values_list("pk", flat=True)[:WORST_SCANS]
    worst_scores = ProposalScore.objects.filter(pk__in=list(worst))
    effort = effort_by_iteration(project)
    validation = validation_by_iteration(project, layer.name)
    trained_on = [(0, 0, 0), *project.iterations.values_list("number", "scans", "slices")]
    return {
        "layer": layer.name,
        "simulated": project.simulated,
        "own_scores_only": only is not None,
        "unassisted": unaided_effort(project),
        "iterations": [
            {
                "number": number,
                "scans": scans,
                "slices": slices,
                "effort": effort.get(number, {}),
                "validation": validation.get(number),
                "proposals": proposals["iteration"].get(number),
            }
            for number, scans, slices in trained_on
        ],
        "by_label": by_label(scores, layer),
        "by_reader": worst_first(proposals["reader"], unnamed="Simulated reader"),
        "by_site": worst_first(proposals["site"], unnamed="No site given"),
        "worst": scored_scans(worst_scores, {}),
        "losses": loss_curves(project, layer.name),
        "progress": progress(project),
        "forecast": forecast(project),
    }

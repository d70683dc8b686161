"""Everything the dashboard shows for one layer."""

from collections.abc import Mapping
from typing import Any

from annotator.accounts.models import User
from annotator.iterations.in_use import in_use, title_of
from annotator.iterations.summary import describe_in_use
from annotator.iterations.validation import figures_in_use
from annotator.projects.models import Project
from annotator.reports.dashboard.behind import scored_scans
from annotator.reports.dashboard.iterations import (
    effort_by_proposer,
    loss_curves,
    unaided_effort,
    validation_by_proposer,
)
from annotator.reports.dashboard.progress import forecast, progress
from annotator.reports.dashboard.proposals import by_grouping, by_label, worst_first
from annotator.reports.dashboard.proposers import MADE_ELSEWHERE, key_of, proposer_key
from annotator.reports.dashboard.selections import proposal_scores
from annotator.reports.models import ALL_LABELS, ProposalScore
from annotator.reports.statistics.spread import Spread
from imaging.layers import Layer

WORST_SCANS = 6


def columns_of(
    project: Project, layer: Layer, effort: Mapping[str, Mapping[str, Spread]], proposals: Mapping[str, Spread]
) -> list[dict[str, Any]]:
    """One for each proposer: the recipe's, any other that needs no training, and then each iteration's model."""
    proposers, validation = in_use(project), validation_by_proposer(project, layer)
    used = key_of(proposers[layer.name])
    if figure := figures_in_use(project, proposers).get(layer.name):
        validation[used] = {"dice": Spread.of(score.dice for score in figure.scores), "assisted": figure.assisted}
    versions = project.model_versions.filter(layer=layer.id)
    trained = versions.values_list("iteration__number", "accepted", "record__scans", "record__slices")
    by_number = {number: details for number, *details in trained}

    def column(number: int, method: str = "") -> dict[str, Any]:
        key, (accepted, scans, slices) = proposer_key(layer, number, method), by_number.get(number, (None, 0, 0))
        return {
            "number": number,
            "method": method,
            "title": f"Iteration {number}" if number else title_of(None, method),
            "in_use": key == used,
            "accepted": accepted,
            "scans": scans,
            "slices": slices,
            "effort": effort.get(key, {}),
            "validation": validation[key] | {"accepted": accepted is not False} if key in validation else None,
            "proposals": proposals.get(key),
        }

    others = sorted(key for key in {used, *effort, *proposals} if not key.isdigit() and key != MADE_ELSEWHERE)
    untrained = [column(0, method) for method in dict.fromkeys([layer.recipe.first_proposer, *others])]
    return [*untrained, *map(column, project.iterations.values_list("number", flat=True))]


def dashboard(project: Project, layer: Layer, only: User | None, *, goodness_of_fit: bool) -> dict[str, Any]:
    """`only` keeps the proposals' scores to one person's readings."""
    scores = proposal_scores(project, layer, only)
    proposals = by_grouping(scores)
    # Chosen first, so that only these few are joined to their scans.
    worst = scores.filter(label=ALL_LABELS).order_by("dice", "pk").values_list("pk", flat=True)[:WORST_SCANS]
    worst_scores = ProposalScore.objects.filter(pk__in=list(worst))
    effort = effort_by_proposer(project, layer)
    return {
        "layer": layer.name,
        "simulated": project.simulated,
        "own_scores_only": only is not None,
        "unassisted": unaided_effort(project),
        "in_use": next(used for used in describe_in_use(project) if used["layer"] == layer.name),
        "made_elsewhere": max((spread.count for spread in effort.get(MADE_ELSEWHERE, {}).values()), default=0),
        "iterations": columns_of(project, layer, effort, proposals["proposer"]),
        "by_label": by_label(scores, layer),
        "by_reader": worst_first(proposals["reader"], unnamed="Simulated reader"),
        "by_site": worst_first(proposals["site"], unnamed="No site given"),
        "worst": scored_scans(worst_scores, {}),
        "losses": loss_curves(project, layer),
        "progress": progress(project),
        "forecast": forecast(project, goodness_of_fit=goodness_of_fit),
    }

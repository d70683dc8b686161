"""How near the proposals came to the readers' final masks."""

from collections import defaultdict
from typing import Any

from django.db.models import Count, F, QuerySet, Sum

from annotator.reports.models import ALL_LABELS, ProposalScore
from annotator.reports.statistics.spread import Spread
from imaging.layers import Layer

# What a chart may group scores by, and so what the list behind it may be narrowed to.
GROUPINGS = {"proposer": "proposer", "reader": "reading__reader__username", "site": "reading__scan__site"}


def sums_by(scores: QuerySet[ProposalScore], *fields: str) -> list[tuple[Any, ...]]:
    """Each group's values of `fields`, followed by the three sums of its `Spread`."""
    sums = {"n": Count("pk"), "total": Sum("dice"), "squares": Sum(F("dice") * F("dice"))}
    return list(scores.values_list(*fields).annotate(**sums))


def by_label(scores: QuerySet[ProposalScore], layer: Layer) -> list[dict[str, Any]]:
    found = {label: Spread(*sums) for label, *sums in sums_by(scores.exclude(label=ALL_LABELS), "label")}
    return [
        {"key": label.value, "name": label.name, "dice": found[label.value]}
        for label in layer.labels
        if label.value in found
    ]


def by_grouping(scores: QuerySet[ProposalScore]) -> dict[str, dict[Any, Spread]]:
    """Dice of all labels together, under each of `GROUPINGS`, from one pass over the scores."""
    rows = sums_by(scores.filter(label=ALL_LABELS).annotate(proposer=F("proposer")), *GROUPINGS.values())
    groupings = {}
    for position, name in enumerate(GROUPINGS):
        groups = defaultdict(list)
        for row in rows:
            groups[row[position]].append(row[len(GROUPINGS) :])
        groupings[name] = {key: Spread(*map(sum, zip(*sums, strict=True))) for key, sums in groups.items()}
    return groupings


def worst_first(groups: dict[str | None, Spread], *, unnamed: str) -> list[dict[str, Any]]:
    ranked = sorted(groups.items(), key=lambda group: group[1].mean)
    return [{"key": key or "", "name": key or unnamed, "dice": dice} for key, dice in ranked]

"""How near the proposals came to the readers' final masks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Count, F, QuerySet, Sum

from annotator.reports.models import ALL_LABELS, ProposalScore
from annotator.reports.statistics.spread import Spread
from imaging.layers import Layer

# What a chart may group scores by, and so what the list behind it may be narrowed to.
GROUPINGS = {"iteration": "reading__iteration", "reader": "reading__reader__username", "site": "reading__scan__site"}


def grouped(scores: QuerySet[ProposalScore], *fields: str) -> Iterator[tuple[list[Any], Spread]]:
    sums = scores.values_list(*fields).annotate(n=Count("pk"), total=Sum("dice"), squares=Sum(F("dice") * F("dice")))
    return ((keys, Spread(count, total, squares)) for *keys, count, total, squares in sums)


def by_label(scores: QuerySet[ProposalScore], layer: Layer) -> list[dict[str, Any]]:
    found = {label: dice for (label,), dice in grouped(scores.exclude(label=ALL_LABELS), "label")}
    return [
        {"key": label.value, "name": label.name, "dice": found[label.value]}
        for label in layer.labels
        if label.value in found
    ]


def by_grouping(scores: QuerySet[ProposalScore]) -> dict[str, dict[Any, Spread]]:
    """Dice of all labels together, under each of `GROUPINGS`, from one pass over the scores."""
    groups: dict[str, dict[Any, Spread]] = {name: defaultdict(Spread) for name in GROUPINGS}
    for keys, dice in grouped(scores.filter(label=ALL_LABELS), *GROUPINGS.values()):
        for name, key in zip(GROUPINGS, keys, strict=True):
            groups[name][key] += dice
    return groups


def worst_first(groups: dict[str | None, Spread], *, unnamed: str) -> list[dict[str, Any]]:
    ranked = sorted(groups.items(), key=lambda group: group[1].mean)
    return [{"key": key or "", "name": key or unnamed, "dice": dice} for key, dice in ranked]

"""The classes that a project tells apart, and the risk that their probabilities add up to."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from importlib.resources import files

RISK_CUTS = (0.3, 0.7)
RISK_LEVELS = ("low", "moderate", "high")


@dataclass(frozen=True)
class ScanClass:
    """Risk is the probability of the `positive` classes. One that pictures cannot show is not `learned`."""

    name: str
    hint: str = ""
    positive: bool = False
    learned: bool = True


PRESETS = {
    name: [ScanClass(**each) for each in classes]
    for name, classes in json.loads(files("fixtures").joinpath("class_presets.json").read_text()).items()
}


def risk_names(classes: Iterable[ScanClass], among: Collection[str]) -> list[str]:
    """Of a classifier's classes, those that make up the risk, sorted."""
    return sorted(each.name for each in classes if each.positive and each.name in among)


def risk_level(risk: float) -> str:
    return RISK_LEVELS[sum(risk >= cut for cut in RISK_CUTS)]

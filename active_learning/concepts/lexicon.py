"""The concepts by which lesions and tiles are described. Lung lesions have a lexicon of their own."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from active_learning.network.tree import UNKNOWN
from imaging.errors import InputError
from imaging.recipes import LUNG_LESION_RECIPE, Recipe

# What confirmed masks tell, in the order of the columns that hold it.
LESION_MEASURES = (
    "mean_hu",
    "edge_step_hu",
    "length_mm",
    "roundness",
    "leftwards",
    "downwards",
    "inwards",
    "pleural_share",
)
TILE_MEASURES = ("wrong_share", "missed_share", "excess_share", "lesion_share")
NEEDS_CORRECTION, MISSED, OVERDRAWN, DISEASED = "needs_correction", "missed", "overdrawn", "diseased"
MOST_CONCEPTS, MOST_STATES = 30, 9


@dataclass(frozen=True)
class Concept:
    """With a `measure`, confirmed masks label the concept: `cuts` part the measure's range into the `states`.

    Concepts of one `group` start under one hidden node. An `image_only` concept's SVM never sees the proposal.
    The answer `dismissed_by` leaves nothing else to ask or to infer.
    """

    name: str
    title: str
    group: str
    states: Sequence[str]
    question: str = ""
    measure: str = ""
    cuts: Sequence[float] = ()
    image_only: bool = False
    dismissed_by: str = ""

    def __post_init__(self) -> None:
        if not (self.name.isidentifier() and self.group.isidentifier()):
            raise InputError(f"The concept {self.name!r} needs a name and a group of letters, digits and underscores.")
        if not 2 <= len(set(self.states)) == len(self.states) <= MOST_STATES:
            raise InputError(f"The concept {self.name!r} needs 2 to {MOST_STATES} different states.")
        if self.measure and (len(self.cuts) != len(self.states) - 1 or list(self.cuts) != sorted(self.cuts)):
            raise InputError(f"The concept {self.name!r} needs rising cuts, one fewer than its states.")

    def measured(self, measures: NDArray[np.floating], names: Sequence[str]) -> NDArray[np.intp]:
        """The state of each row of `measures`, whose columns are `names`. NaN gives `UNKNOWN`."""
        if not self.measure:
            return np.full(len(measures), UNKNOWN)
        values = measures[:, names.index(self.measure)]
        return np.where(np.isnan(values), UNKNOWN, np.searchsorted(self.cuts, values))

    def answered(self, answers: Mapping[str, str]) -> int:
        """`UNKNOWN` too for an answer whose state has since left the lexicon."""
        return self.states.index(answers[self.name]) if answers.get(self.name) in self.states else UNKNOWN


class Lexicon(NamedTuple):
    """`lesion` holds the findings that readers are asked about; `tile`, what their corrections teach."""

    lesion: Sequence[Concept]
    tile: Sequence[Concept]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        try:
            parsed = cls(*([Concept(**concept) for concept in stored[part]] for part in cls._fields))
        except (KeyError, TypeError) as error:
            raise InputError(f"The findings lexicon has a missing or unknown field: {error}.") from error
        for concepts, measures in zip(parsed, (LESION_MEASURES, TILE_MEASURES), strict=True):
            if not 1 <= len({concept.name for concept in concepts}) == len(concepts) <= MOST_CONCEPTS:
                raise InputError(f"Each part of the findings lexicon needs 1 to {MOST_CONCEPTS} distinct concepts.")
            if unknown := {concept.measure for concept in concepts} - {"", *measures}:
                raise InputError(f"There is no measure {unknown.pop()!r}; choose from {', '.join(measures)}.")
        two_states = {concept.name for concept in parsed.tile if len(concept.states) == 2}
        if lacking := {NEEDS_CORRECTION, MISSED, OVERDRAWN, DISEASED} - two_states:
            raise InputError(f"The findings lexicon must keep the tile concept {lacking.pop()!r}, with two states.")
        return parsed


@cache
def lexicon(recipe: Recipe) -> Lexicon:
    name = "findings_lexicon.json" if recipe == LUNG_LESION_RECIPE else "general_lexicon.json"
    return Lexicon.from_json(json.loads(files("fixtures").joinpath(name).read_text()))

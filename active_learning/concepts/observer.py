"""A set of concepts with their SVMs, and the network that weighs what those see."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from active_learning.concepts.lexicon import Concept
from active_learning.concepts.svm import Features, Svm
from active_learning.network.fitting import table_from
from active_learning.network.search import search_structure
from active_learning.network.tree import UNKNOWN, Table, Tree, evidence_of

Margins = Mapping[str, Features]
Integers = NDArray[np.integer]

ROOT = "the root"
FOLDS = 3
FEWEST_ROWS = 20
SEARCHED_ROWS = 1000
# An observation is the SVM's class, and how clearly it won: these cuts part the gap between the two best margins.
CLEARNESS = ("barely", "fairly", "clearly")
CLEARNESS_CUTS = (1.0, 2.0)


@dataclass(frozen=True, eq=False)
class Rows:
    """Things to learn from. `states` is (row, concept), with `UNKNOWN` where neither measured nor answered.

    The first `image_columns` of the features owe nothing to a proposal.
    """

    features: Features
    states: Integers
    patients: Integers
    image_columns: int | None = None

    def folds(self) -> Iterator[NDArray[np.bool_]]:
        """The rows to hold out in turn. No patient is on both sides."""
        numbers = np.unique(self.patients, return_inverse=True)[1]
        return (numbers % FOLDS == fold for fold in np.unique(numbers % FOLDS))


@dataclass(frozen=True, eq=False)
class Observer:
    """`bics` is the score of the lexicon's own tree, and then of each change that the search accepted."""

    concepts: Sequence[Concept]
    svms: Mapping[str, Svm]
    tree: Tree
    bics: Sequence[float]
    rows: int

    @classmethod
    def learn(cls, concepts: Sequence[Concept], rows: Rows) -> tuple[Self, Margins]:
        """The observer, and each row's margins by SVMs that never saw its patient."""
        svms, margins, tables, evidence = {}, {}, {}, {}
        for concept, states in zip(concepts, rows.states.T, strict=True):
            evidence[concept.name] = evidence_of(states, len(concept.states))
            if learned := _learn_svm(concept, rows, states):
                svms[concept.name], margins[concept.name] = learned
                seen = _observations(margins[concept.name])
                tables[concept.name] = _reliability(states, seen, len(concept.states))
                evidence[concept.name] *= tables[concept.name][:, seen]
        searched = _rows_to_search(rows.states)
        fits = search_structure(expert_parents(concepts), {name: e[:, searched] for name, e in evidence.items()})
        found = fits[-1].tree
        tree = Tree(
            {**found.parents, **{observation_of(name): name for name in svms}},
            {**found.tables, **{observation_of(name): table for name, table in tables.items()}},
        )
        # The observations' tables are the same in every structure, so the search left out their share of the penalty.
        penalty = tree.bic(0, len(searched)) - found.bic(0, len(searched))
        return cls(concepts, svms, tree, [fit.bic + penalty for fit in fits], len(searched)), margins

    def margins(self, features: Features) -> Margins:
        return {
            concept.name: svm.margins(features[:, : len(svm.centre)], len(concept.states))
            for concept in self.concepts
            if (svm := self.svms.get(concept.name))
        }

    def evidence(self, margins: Margins, states: Integers) -> dict[str, Table]:
        """What the SVMs saw, with the (row, concept) `states` that are known."""
        known = {c.name: evidence_of(column, len(c.states)) for c, column in zip(self.concepts, states.T, strict=True)}
        return known | {
            observation_of(name): evidence_of(_observations(each), self.tree.states(observation_of(name)))
            for name, each in margins.items()
        }

    @property
    def state_names(self) -> dict[str, Sequence[str]]:
        """Of every node but the hidden ones."""
        names = {concept.name: concept.states for concept in self.concepts}
        seen = {name: [f"{how} {state}" for state in names[name] for how in CLEARNESS] for name in self.svms}
        return names | {observation_of(name): states for name, states in seen.items()}


def observation_of(concept: str) -> str:
    return f"SVM {concept}"


def expert_parents(concepts: Sequence[Concept]) -> dict[str, str]:
    """The tree that the lexicon's groups describe."""
    groups = {concept.name: f"{concept.group} group" for concept in concepts}
    return dict.fromkeys(groups.values(), ROOT) | groups


def _learn_svm(concept: Concept, rows: Rows, states: Integers) -> tuple[Svm, Features] | None:
    """None unless every fold leaves enough rows, of two states at least, to learn from."""
    features = rows.features[:, : rows.image_columns] if concept.image_only else rows.features
    known = states != UNKNOWN
    margins = np.empty((len(states), len(concept.states)), dtype=np.float32)
    for held_out in rows.folds():
        training = known & ~held_out
        if training.sum() < FEWEST_ROWS or np.ptp(states[training]) == 0:
            return None
        margins[held_out] = Svm.train(features[training], states[training]).margins(
            features[held_out], margins.shape[1]
        )
    return Svm.train(features[known], states[known]), margins


def _observations(margins: Features) -> Integers:
    best = np.sort(margins, axis=1)
    return margins.argmax(axis=1) * len(CLEARNESS) + np.searchsorted(CLEARNESS_CUTS, best[:, -1] - best[:, -2])


def _reliability(states: Integers, seen: Integers, count: int) -> Table:
    counts = np.zeros((count, count * len(CLEARNESS)))
    np.add.at(counts, (states[states != UNKNOWN], seen[states != UNKNOWN]), 1)
    return table_from(counts)


def _rows_to_search(states: Integers) -> Integers:
    """A sample that keeps first the rows which hold a rarely known concept, since readers' answers are scarce."""
    known = states != UNKNOWN
    rarity = (known / known.sum(axis=0).clip(1)).max(axis=1)
    shuffled = np.random.default_rng(0).permutation(len(states))
    return shuffled[np.argsort(-rarity[shuffled], kind="stable")[:SEARCHED_ROWS]]

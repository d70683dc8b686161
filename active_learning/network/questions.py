"""Which concept to ask the reader about, and when to stop."""

from collections.abc import Sequence

import numpy as np

from active_learning.network.tree import Beliefs, Evidence, Table, Tree, entropy

CONFIDENT = 0.9


def information_gains(tree: Tree, evidence: Evidence, concepts: Sequence[str]) -> Table:
    """The (concept, row) bits by which an answer is expected to lower the summed entropy of all `concepts`.

    That is H(C_j | e) plus the sum over i of I(C_i; C_j | e). It is 0 for a concept already answered.
    """
    now = Beliefs(tree, evidence)
    before = sum(entropy(now.posterior(concept)) for concept in concepts)
    gains = np.tile(before, (len(concepts), 1))
    for gain, asked in zip(gains, concepts, strict=True):
        for answer, chance in zip(np.eye(tree.states(asked)), now.posterior(asked), strict=True):
            then = Beliefs(tree, {**evidence, asked: np.tile(answer[:, None], now.rows)})
            gain -= chance * sum(entropy(then.posterior(concept)) for concept in concepts)
    return gains


def next_questions(
    tree: Tree, evidence: Evidence, concepts: Sequence[str], confident: float = CONFIDENT
) -> list[str | None]:
    """For each row, the most informative of the concepts still in doubt; None when all are `confident`."""
    beliefs = Beliefs(tree, evidence)
    in_doubt = np.array([beliefs.posterior(concept).max(axis=0) < confident for concept in concepts])
    best = np.where(in_doubt, information_gains(tree, evidence, concepts), -np.inf).argmax(axis=0)
    return [concepts[index] if doubts.any() else None for index, doubts in zip(best, in_doubt.T, strict=True)]

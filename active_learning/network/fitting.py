"""A tree's tables, by expectation-maximisation. Rows with unanswered concepts count for what they do hold."""

from typing import NamedTuple

from active_learning.network.tree import Beliefs, Evidence, Table, Tree

PSEUDO_COUNT = 1.0
SETTLED_WITHIN = 0.02


class Fit(NamedTuple):
    tree: Tree
    bic: float


def table_from(counts: Table) -> Table:
    counts = counts + PSEUDO_COUNT
    return counts / counts.sum(axis=1, keepdims=True)


def fit_tables(tree: Tree, evidence: Evidence, rounds: int) -> Fit:
    """Improve the tree's tables until the log-likelihood settles, or for `rounds` at most."""
    beliefs = Beliefs(tree, evidence)
    likelihood = beliefs.log_likelihood
    for _ in range(rounds):
        tree = Tree(tree.parents, {node: table_from(beliefs.expected_counts(node)) for node in tree.tables})
        beliefs = Beliefs(tree, evidence)
        previous, likelihood = likelihood, beliefs.log_likelihood
        if abs(likelihood - previous) < SETTLED_WITHIN:
            break
    return Fit(tree, tree.bic(likelihood, beliefs.rows))

"""RILML's search for the structure: insert a hidden node over three siblings, move parents, prune, and judge by BIC.

The leaves of the tree searched are the concepts, and every other node is hidden.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations, count

import numpy as np

from active_learning.network.fitting import Fit, fit_tables
from active_learning.network.tree import Beliefs, Evidence, Table, Tree, entropy

HIDDEN_STATES = 2
RESTARTS = 4
FULL_ROUNDS, TRIAL_ROUNDS, MOVE_ROUNDS = 100, 25, 3
# The work is bounded by counts, never by the clock, so that the same rows always give the same tree.
TRIPLETS_A_SWEEP = 12
NODE_UPDATES = 250_000
# A gain smaller than this may come from the extra rounds of fitting alone.
REAL_GAIN = 1.0
# A new node starts as a near copy of the parent that it stands in for.
NEAR_COPY = np.array([[0.85, 0.15], [0.15, 0.85]])


def search_structure(start: Mapping[str, str], evidence: Evidence, seed: int = 0) -> list[Fit]:
    """The tree whose nodes have the parents `start`, fitted, and then each better tree that was accepted."""
    search = _Search(evidence, np.random.default_rng(seed))
    accepted = [search.first(start)]
    while better := search.improve(accepted[-1]):
        accepted.append(better)
    return accepted


class _Search:
    def __init__(self, evidence: Evidence, rng: np.random.Generator) -> None:
        self.evidence, self.rng = evidence, rng
        self.updates_left = NODE_UPDATES

    def fit(self, tree: Tree, rounds: int) -> Fit:
        self.updates_left -= len(tree.tables) * (rounds + 1)
        return fit_tables(tree, self.evidence, rounds)

    def first(self, parents: Mapping[str, str]) -> Fit:
        tries = [self.fit(self.pruned(self.random_tree(parents)), FULL_ROUNDS) for _ in range(RESTARTS)]
        return max(tries, key=lambda fit: fit.bic)

    def random_tree(self, parents: Mapping[str, str]) -> Tree:
        tables = {}
        for node in dict.fromkeys([*parents.values(), *parents]):
            if node in self.evidence:
                tables[node] = self.rng.dirichlet(np.full(len(self.evidence[node]), 3.0), size=HIDDEN_STATES)
            else:
                tables[node] = NEAR_COPY if node in parents else np.full((1, HIDDEN_STATES), 1 / HIDDEN_STATES)
        return Tree(parents, tables)

    def improve(self, current: Fit) -> Fit | None:
        """The first candidate that beats `current`. The last one tried has no new node, only moves."""
        inserted = (with_hidden_node(current.tree, triplet) for triplet in self.triplets(current.tree))
        for tree in (*inserted, current.tree):
            if self.updates_left <= 0:
                break
            moved = self.after_moves(self.fit(tree, TRIAL_ROUNDS))
            candidate = self.fit(self.pruned(moved.tree), FULL_ROUNDS)
            if candidate.bic > current.bic + REAL_GAIN and candidate.tree.parents != current.tree.parents:
                return candidate
        return None

    def triplets(self, tree: Tree) -> list[tuple[str, ...]]:
        """Sibling triplets, by their parent's entropy and then by the dependence that the parent leaves unexplained."""
        beliefs = Beliefs(tree, self.evidence)
        ranked = []
        for parent, siblings in tree.children.items():
            if len(siblings) < 3:
                continue
            given = beliefs.posterior(parent)
            posteriors = {node: beliefs.posterior(node) for node in siblings}
            shared = {(a, b): _information(posteriors[a], posteriors[b], given) for a, b in combinations(siblings, 2)}
            spread = float(entropy(given.mean(axis=1)))
            found = [
                (spread, sum(shared[pair] for pair in combinations(triplet, 2)), triplet)
                for triplet in combinations(siblings, 3)
            ]
            ranked += sorted(found, reverse=True)[:TRIPLETS_A_SWEEP]
        return [triplet for *_, triplet in sorted(ranked, reverse=True)]

    def after_moves(self, current: Fit) -> Fit:
        """Apply the change of parent that raises BIC most, for as long as one does."""
        while self.updates_left > 0:
            tries = [self.fit(tree, MOVE_ROUNDS) for tree in self.moves(current.tree)]
            if not tries:
                break
            best = self.fit(max(tries, key=lambda fit: fit.bic).tree, TRIAL_ROUNDS)
            if best.bic <= current.bic + REAL_GAIN:
                break
            current = best
        return current

    def moves(self, tree: Tree) -> Iterator[Tree]:
        """Each is pruned at once, so that a move which empties a hidden node is credited with the saving."""
        beliefs = Beliefs(tree, self.evidence)
        posteriors = {node: beliefs.posterior(node) for node in tree.tables}
        hidden = [node for node in tree.tables if node not in self.evidence]
        for node, parent in tree.parents.items():
            for other in hidden:
                if other != parent and node not in _lineage(tree, other):
                    together = posteriors[other] @ posteriors[node].T + 1
                    table = together / together.sum(axis=1, keepdims=True)
                    yield self.pruned(Tree({**tree.parents, node: other}, {**tree.tables, node: table}))

    def pruned(self, tree: Tree) -> Tree:
        """Without the hidden nodes that have fewer than two children. A lone concept keeps the root above it."""
        for node, children in tree.children.items():
            is_root = node not in tree.parents
            if node in self.evidence or len(children) > 1 or (is_root and children[0] in self.evidence):
                continue
            parents = {below: above for below, above in tree.parents.items() if node not in (below, above)}
            tables = {other: table for other, table in tree.tables.items() if other != node}
            for child in children:
                tables[child] = tree.tables[node] @ tree.tables[child]
                if not is_root:
                    parents[child] = tree.parents[node]
            return self.pruned(Tree(parents, tables))
        return tree


def with_hidden_node(tree: Tree, siblings: tuple[str, ...]) -> Tree:
    name = next(name for number in count(1) if (name := f"hidden {number}") not in tree.tables)
    parents = {**tree.parents, name: tree.parents[siblings[0]], **dict.fromkeys(siblings, name)}
    return Tree(parents, {**tree.tables, name: NEAR_COPY})


def _lineage(tree: Tree, node: str) -> Iterator[str]:
    yield node
    if node in tree.parents:
        yield from _lineage(tree, tree.parents[node])


def _information(first: Table, second: Table, given: Table) -> float:
    """The conditional mutual information of two nodes, from each row's posteriors."""
    joint = np.einsum("an,bn,gn->abg", first, second, given) / given.shape[1] + 1e-12
    apart = joint.sum(axis=0, keepdims=True) * joint.sum(axis=1, keepdims=True) / joint.sum(axis=(0, 1))
    return float((joint * np.log(joint / apart)).sum())

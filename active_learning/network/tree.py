"""A tree of discrete nodes, with exact inference for many rows at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]
# For each node that has any, the (state, row) likelihood of what is known about it; all ones where nothing is.
Evidence = Mapping[str, Table]

UNKNOWN = -1


def evidence_of(states: NDArray[np.integer], count: int) -> Table:
    return ((np.arange(count)[:, None] == states) | (states == UNKNOWN)).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Tree:
    """`tables[node][p, s]` is the chance of state s given the parent's state p. The root has no parent, and one row."""

    parents: Mapping[str, str]
    tables: Mapping[str, Table]

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {node: [] for node in self.tables}
        for node, parent in self.parents.items():
            children[parent].append(node)
        return children

    @cached_property
    def downwards(self) -> list[str]:
        """The root, and then every node after its parent."""
        order = [node for node in self.tables if node not in self.parents]
        for node in order:
            order.extend(self.children[node])
        return order

    @property
    def free_parameters(self) -> int:
        return sum(table.size - len(table) for table in self.tables.values())

    def states(self, node: str) -> int:
        return self.tables[node].shape[1]

    def bic(self, log_likelihood: float, rows: int) -> float:
        """Higher is better."""
        return log_likelihood - self.free_parameters / 2 * log(max(rows, 1))

    def to_json(self) -> dict[str, Any]:
        return {"parents": dict(self.parents), "tables": {node: table.tolist() for node, table in self.tables.items()}}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(stored["parents"], {node: np.array(table) for node, table in stored["tables"].items()})


class Beliefs:
    """Pearl's two passes. Only the upward one is made until a posterior is asked for."""

    def __init__(self, tree: Tree, evidence: Evidence) -> None:
        self.tree = tree
        self.rows = next(iter(evidence.values())).shape[1]
        self._below: dict[str, Table] = {}
        self._sent: dict[str, Table] = {}
        for node in reversed(tree.downwards):
            below = evidence[node] if node in evidence else np.ones((tree.states(node), self.rows))
            for child in tree.children[node]:
                below = below * self._sent[child]
            self._below[node], self._sent[node] = below, tree.tables[node] @ below

    @property
    def log_likelihood(self) -> float:
        return float(np.log(self._sent[self.tree.downwards[0]]).sum())

    @cached_property
    def _above(self) -> dict[str, Table]:
        """Each parent's posterior, divided by what the node itself told it."""
        above: dict[str, Table] = {}
        posteriors: dict[str, Table] = {}
        for node in self.tree.downwards:
            parent = posteriors[self.tree.parents[node]] if node in self.tree.parents else 1.0
            above[node] = parent / self._sent[node]
            if self.tree.children[node]:
                posteriors[node] = (self.tree.tables[node].T @ above[node]) * self._below[node]
        return above

    def posterior(self, node: str) -> Table:
        """(state, row) probabilities."""
        return (self.tree.tables[node].T @ self._above[node]) * self._below[node]

    def expected_counts(self, node: str) -> Table:
        """How many rows have each pair of states of the parent and the node."""
        return (self._above[node] @ self._below[node].T) * self.tree.tables[node]


def entropy(probabilities: Table) -> NDArray[np.float64]:
    """In bits, over the first axis."""
    return -(probabilities * np.log2(np.maximum(probabilities, 1e-300))).sum(axis=0)

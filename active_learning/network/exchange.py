"""A tree as a pgmpy model."""

import re
from collections.abc import Mapping, Sequence

from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.readwrite import BIFWriter

from active_learning.network.tree import Tree


def to_pgmpy(tree: Tree, state_names: Mapping[str, Sequence[str]]) -> DiscreteBayesianNetwork:
    """The checked model. Nodes without `state_names` are the hidden ones."""
    names = {node: list(state_names.get(node, map(str, range(tree.states(node))))) for node in tree.tables}
    edges = [(parent, node) for node, parent in tree.parents.items()]
    model = DiscreteBayesianNetwork(edges, latents=set(tree.tables) - set(state_names))
    for node, table in tree.tables.items():
        given = [tree.parents[node]] if node in tree.parents else []
        states = {name: names[name] for name in (node, *given)}
        model.add_cpds(TabularCPD(node, tree.states(node), table.T, given, [len(table)] * len(given), states))
    model.check_model()
    return model


def to_bif(tree: Tree, state_names: Mapping[str, Sequence[str]]) -> str:
    """In the Bayesian Interchange Format, whose names are single words."""

    def word(name: str) -> str:
        return re.sub(r"\W+", "_", name)

    parents = {word(node): word(parent) for node, parent in tree.parents.items()}
    renamed = Tree(parents, {word(node): table for node, table in tree.tables.items()})
    return str(BIFWriter(to_pgmpy(renamed, {word(node): list(map(word, each)) for node, each in state_names.items()})))

"""The minimum cut of a graph of voxels."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

# The gain of a node whose side of the cut is not in question.
CERTAIN = 50


def best_nodes(
    gain: NDArray[np.floating], first: NDArray[np.integer], second: NDArray[np.integer], link: NDArray[np.floating]
) -> NDArray[np.bool_]:
    """The nodes whose total `gain`, less the `link` of each pair (`first`, `second`) that they part, is greatest."""
    nodes, source, sink = np.arange(len(gain)), len(gain), len(gain) + 1
    tails = np.concatenate([first, second, np.where(gain > 0, source, nodes)])
    heads = np.concatenate([second, first, np.where(gain > 0, nodes, sink)])
    # SciPy's max-flow takes whole numbers, and is quicker the smaller they are.
    capacity = np.rint(30 * np.concatenate([link, link, np.abs(gain)])).astype(np.int32)
    graph = sparse.csr_array((capacity, (tails, heads)), shape=(sink + 1, sink + 1))
    residual = graph - maximum_flow(graph, source, sink).flow
    residual.eliminate_zeros()
    return np.isin(nodes, breadth_first_order(residual, source, return_predecessors=False))

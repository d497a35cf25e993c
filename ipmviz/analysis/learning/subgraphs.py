"""Count the connected, induced subgraphs of three or four nodes in a directed graph with coloured edges.

A graph is a square array whose cell `[i, j]` has one bit for each colour of edge from i to j. A subgraph's code
packs those cells for its ordered pairs of nodes, and is the least such number over all orders of the nodes.

Every connected subgraph has a spanning tree: a wedge for three nodes, a star or a path for four. The graph's
trees can be numbered. Visiting them all, each weighted by one over its subgraph's number of spanning trees,
counts exactly; visiting a uniform sample gives an unbiased estimate at a fixed cost.
"""

import itertools
from functools import cache

import numpy as np

BITS = 3


@cache
def ordered_pairs(size: int) -> tuple[tuple[int, ...], ...]:
    return tuple(itertools.permutations(range(size), 2))


def cells_of(code: int, size: int) -> np.ndarray:
    """The small graph that a code stands for."""
    cells = np.zeros((size, size), np.uint8)
    for place, pair in enumerate(ordered_pairs(size)):
        cells[pair] = code >> BITS * place & 2**BITS - 1
    return cells


def count(graph: np.ndarray, size: int, budget: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
    """Codes, their counts, and how many trees each visited one stood for: 1 if the counts are exact."""
    linked = (graph > 0) | (graph.T > 0)
    nodes, scale = _trees(linked, size, budget, rng)
    undirected = np.zeros(len(nodes), np.intp)
    for place, (i, j) in enumerate(itertools.combinations(range(size), 2)):
        undirected |= linked[nodes[:, i], nodes[:, j]].astype(np.intp) << place
    first, second = np.array(ordered_pairs(size)).T
    cells = graph[nodes[:, first], nodes[:, second]]
    # 36 bits at most, so the product is exact in floats, where it is fastest.
    place_values = _place_values(size)
    labelled, which = np.unique(cells @ place_values[:, 0], return_inverse=True)
    example = np.zeros(len(labelled), np.intp)
    example[which] = np.arange(len(which))
    codes, canonical = np.unique((cells[example] @ place_values).min(axis=1), return_inverse=True)
    counts = np.bincount(canonical[which], scale / _spanning_trees(size)[undirected], len(codes))
    return codes.astype(np.int64), counts, scale


def _trees(linked: np.ndarray, size: int, budget: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The nodes of all trees of `size` nodes, or of a uniform sample of `budget`."""
    tail, neighbour = np.nonzero(linked)
    degree = np.bincount(tail, minlength=len(linked))
    start = np.cumsum(degree) - degree
    stars = degree * (degree - 1) // 2 if size == 3 else degree * (degree - 1) * (degree - 2) // 6
    middle = np.flatnonzero(tail < neighbour) if size == 4 else np.zeros(0, int)
    paths = (degree[tail[middle]] - 1) * (degree[neighbour[middle]] - 1)
    per_group = np.concatenate([stars, paths])
    ends = np.cumsum(per_group)
    total = int(per_group.sum())
    numbers = np.arange(total) if total <= budget else np.sort(rng.integers(total, size=budget))
    group = np.searchsorted(ends, numbers, "right")
    within = numbers - (ends - per_group)[group]

    is_star = group < len(stars)
    centre, rest = group[is_star], within[is_star]
    columns = [centre]
    k = np.arange(len(linked))
    for binomials in [k * (k - 1) * (k - 2) // 6, k * (k - 1) // 2, k][4 - size :]:  # the combinatorial number system
        leaf = np.searchsorted(binomials, rest, "right") - 1
        rest = rest - binomials[leaf]
        columns.append(neighbour[start[centre] + leaf])
    nodes = np.column_stack(columns)
    if size == 4:
        edge = middle[group[~is_star] - len(stars)]
        u, v = tail[edge], neighbour[edge]
        outer = []
        for node, other, choice in zip(
            (u, v), (v, u), np.divmod(within[~is_star], (degree[v] - 1).clip(1)), strict=True
        ):
            place = start[node] + choice
            outer.append(neighbour[place + (neighbour[place] >= other)])  # any neighbour but the other end
        nodes = np.concatenate([nodes, np.column_stack([u, v, *outer])[outer[0] != outer[1]]])
    return nodes, max(total / budget, 1)


@cache
def _place_values(size: int) -> np.ndarray:
    """What each ordered pair's cell is multiplied by, for each order of the nodes."""
    pairs = ordered_pairs(size)
    orders = list(itertools.permutations(range(size)))
    return np.array([[2.0 ** (BITS * pairs.index((order[i], order[j]))) for order in orders] for i, j in pairs])


@cache
def _spanning_trees(size: int) -> np.ndarray:
    """For each set of undirected edges, by Kirchhoff's theorem."""
    pairs = list(itertools.combinations(range(size), 2))
    counts = []
    for edges in range(2 ** len(pairs)):
        linked = np.zeros((size, size))
        for place, (i, j) in enumerate(pairs):
            linked[i, j] = linked[j, i] = edges >> place & 1
        counts.append(round(np.linalg.det((np.diag(linked.sum(axis=1)) - linked)[1:, 1:])))
    return np.array(counts)

"""Network motifs, as in the poster: subgraphs that occur more often than in rewired copies of a run's graph."""

import numpy as np
import pandas as pd
import scipy

from ipmviz.analysis.learning import subgraphs
from ipmviz.model.calls import Kind, of_kind, status_ignored
from ipmviz.model.run import Run

# The edges of each colouring. An edge goes from the rank that logged the call to its peer or root.
COLLECTIVE, SEND, RECEIVE = 1, 2, 4
COLOURINGS = {
    1: {"any call": COLLECTIVE | SEND | RECEIVE},
    2: {"collective": COLLECTIVE, "point-to-point": SEND | RECEIVE},
    3: {"collective": COLLECTIVE, "send": SEND, "receive": RECEIVE},
}
FAMILIES = ((3, 1), (3, 2), (3, 3), (4, 1), (4, 2))  # nodes and colours
MOST_NODES = 128
REWIRINGS = 10
SWAP_ROUNDS = 12
TREES = 3000
SIGNIFICANT = 2


def call_graph(run: Run) -> np.ndarray:
    """Cell `[i, j]` has the bits of the kinds of call in which rank i names rank j.

    Of a larger run it holds the MOST_NODES ranks nearest to its middle one by sends, so that neighbourhoods stay whole.
    """
    entries, known = run.entries, run.known
    rank, peer = entries["rank"].to_numpy(), entries["peer"].to_numpy()
    named = (peer >= 0) & (peer != rank) & known[peer]
    kinds = {
        COLLECTIVE: of_kind(entries["call"], Kind.ROOTED),
        SEND: of_kind(entries["call"], Kind.SEND, Kind.SEND_SETUP),
        RECEIVE: of_kind(entries["call"], Kind.RECEIVE, Kind.RECEIVE_SETUP) & ~status_ignored(entries),
    }
    nodes = np.flatnonzero(known)
    if len(nodes) > MOST_NODES:
        sends = named & kinds[SEND]
        links = scipy.sparse.csr_array((np.ones(sends.sum(), bool), (rank[sends], peer[sends])), (len(known),) * 2)
        near = scipy.sparse.csgraph.breadth_first_order(links, nodes[len(nodes) // 2], return_predecessors=False)
        nodes = np.sort(pd.unique(np.concatenate([near, nodes]))[:MOST_NODES])
    node_of = np.full(len(known), -1, np.int16)
    node_of[nodes] = np.arange(len(nodes))
    tail, head = node_of[rank], node_of[peer]
    inside = named & (tail >= 0) & (head >= 0)
    graph = np.zeros((len(nodes),) * 2, np.uint8)
    for bit, chosen in kinds.items():
        graph[tail[inside & chosen], head[inside & chosen]] |= bit
    return graph


def motif_profile(graph: np.ndarray, seed: int = 0) -> pd.DataFrame:
    """One row per subgraph seen in the graph or a rewiring. Columns: nodes, colours, code, count, expected, z."""
    rng = np.random.default_rng(seed)
    layers = {
        bits: np.concatenate([[graph & bits > 0], rewire(graph & bits > 0, REWIRINGS, rng)]).astype(np.uint8)
        for bits in sorted({bits for colouring in COLOURINGS.values() for bits in colouring.values()})
    }
    tables = []
    for nodes, colours in FAMILIES:
        graphs = sum(layers[bits] << colour for colour, bits in enumerate(COLOURINGS[colours].values()))
        assert isinstance(graphs, np.ndarray)
        # The same draws for each, so that a graph that cannot be rewired deviates by exactly nothing.
        counted = [subgraphs.count(one, nodes, TREES, np.random.default_rng(seed)) for one in graphs]
        codes = np.unique(np.concatenate([codes for codes, _, _ in counted]))
        counts = np.zeros((len(graphs), len(codes)))
        for row, (seen, occurrences, _) in enumerate(counted):
            counts[row, np.searchsorted(codes, seen)] = occurrences
        expected = counts[1:].mean(axis=0)
        # Where no rewiring differs from another, a deviation is measured in occurrences that could be seen.
        spread = np.maximum(counts[1:].std(axis=0, ddof=1), counted[0][2])
        z = ((counts[0] - expected) / spread).round(9)
        tables.append(
            pd.DataFrame(
                {"nodes": nodes, "colours": colours, "code": codes, "count": counts[0], "expected": expected, "z": z}
            )
        )
    return pd.concat(tables, ignore_index=True)


def strongest(profile: pd.DataFrame, each: int) -> pd.DataFrame:
    """The most over-represented subgraphs of each family."""
    significant = profile[profile["z"] >= SIGNIFICANT].sort_values("z", ascending=False, kind="stable")
    return significant.groupby(["nodes", "colours"]).head(each).sort_values(["nodes", "colours"], kind="stable")


def rewire(edges: np.ndarray, copies: int, rng: np.random.Generator) -> np.ndarray:
    """Random copies of one colour's edges in which every node keeps its one-way and its two-way degrees."""
    graphs = np.repeat(edges[None], copies, axis=0)
    mutual = edges & edges.T
    for _ in range(2):  # each sort of edge blocks places of the other, so they take turns
        for two_way in (True, False):
            if (mutual.sum() // 2 if two_way else (edges & ~mutual).sum()) >= 2:
                _swap(graphs, two_way, rng)
    return graphs


def _swap(graphs: np.ndarray, two_way: bool, rng: np.random.Generator) -> None:
    """Pair up all edges and turn a→b, c→d into a→d, c→b, wherever that makes no loop and no edge twice."""
    copies, nodes, _ = graphs.shape
    reverse = graphs.transpose(0, 2, 1)
    _, tail, head = np.nonzero(np.triu(graphs & reverse) if two_way else graphs & ~reverse)
    edges = len(tail) // copies
    half = edges // 2
    cells = graphs.reshape(-1)
    base = np.repeat(np.arange(copies) * nodes**2, half)
    for _ in range(SWAP_ROUNDS // 2):
        if two_way:
            flip = rng.random(len(tail)) < 0.5
            tail, head = np.where(flip, head, tail), np.where(flip, tail, head)
        order = rng.permuted(np.arange(len(tail)).reshape(copies, edges), axis=1)
        i, j = order[:, :half].ravel(), order[:, half : 2 * half].ravel()
        a, b, c, d = tail[i], head[i], tail[j], head[j]
        new = np.stack([base + a * nodes + d, base + c * nodes + b])
        back = np.stack([base + d * nodes + a, base + b * nodes + c])
        # Sitting some swaps out keeps a small graph from only ever flipping back and forth.
        free = (a != d) & (c != b) & ~(cells[new] | cells[back]).any(axis=0) & (rng.random(len(a)) < 0.9)
        claimed = np.minimum(new, back)
        ok = free & (np.bincount(claimed[:, free].ravel(), minlength=cells.size)[claimed] == 1).all(axis=0)
        for first, second in ((a, b), (c, d), *(((b, a), (d, c)) if two_way else ())):
            cells[(base + first * nodes + second)[ok]] = False
        cells[new[:, ok]] = True
        cells[back[:, ok]] = two_way
        head[i[ok]], head[j[ok]] = d[ok], b[ok]

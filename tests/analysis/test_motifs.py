import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from ipmviz.analysis.learning import motifs, subgraphs
from tests.support import case, load


def random_graph(nodes, density, colours, rng):
    graph = sum((rng.random((nodes, nodes)) < density).astype(np.uint8) << colour for colour in range(colours))
    np.fill_diagonal(graph, 0)
    return graph


def canonical(cells):
    return min(cells[np.ix_(order, order)].tobytes() for order in itertools.permutations(range(len(cells))))


def counted(graph, size, budget=10**7, seed=0):
    codes, counts, _ = subgraphs.count(graph, size, budget, np.random.default_rng(seed))
    return {canonical(subgraphs.cells_of(code, size)): n for code, n in zip(codes.tolist(), counts, strict=True)}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("size", "colours"), motifs.FAMILIES)
def test_counts_agree_with_brute_force(size, colours, seed):
    graph = random_graph(9, (0.1 + 0.2 * seed) / colours, colours, np.random.default_rng(seed))
    parts = (graph[np.ix_(nodes, nodes)] for nodes in itertools.combinations(range(9), size))
    expected = Counter(canonical(part) for part in parts if connected_components(part)[0] == 1)
    assert counted(graph, size) == pytest.approx(dict(expected))


def test_a_sample_estimates_the_counts():
    graph = random_graph(40, 0.2, 1, np.random.default_rng(0))
    exact, estimate = counted(graph, 4), counted(graph, 4, budget=20_000)
    for key in sorted(exact, key=exact.get)[-5:]:
        assert estimate[key] == pytest.approx(exact[key], rel=0.12)


@pytest.mark.parametrize("seed", range(6))
def test_rewiring_keeps_one_way_and_two_way_degrees(seed):
    def degrees(edges):
        return [part.sum(axis).tolist() for part in (edges & edges.T, edges & ~edges.T) for axis in (0, 1)]

    rng = np.random.default_rng(seed)
    edges = random_graph(20, 0.1 + seed / 10, 1, rng) > 0
    for copy in motifs.rewire(edges, 5, rng):
        assert degrees(copy) == degrees(edges)
        assert not copy.diagonal().any()
        assert (copy != edges).any()


def test_a_planted_motif_is_found():
    planted = np.array([[0, motifs.SEND, 0], [0, 0, motifs.SEND], [motifs.COLLECTIVE, 0, 0]], np.uint8)
    graph = random_graph(60, 0.01, 3, np.random.default_rng(0))
    for start in range(0, 60, 3):
        graph[start : start + 3, start : start + 3] = planted
    best = motifs.strongest(motifs.motif_profile(graph), 1).query("nodes == 3 and colours == 3").iloc[0]
    assert canonical(subgraphs.cells_of(int(best["code"]), 3)) == canonical(planted)
    assert best["count"] >= 20


def test_complete_and_empty_graphs():
    complete = motifs.motif_profile(motifs.SEND * (1 - np.eye(30, dtype=np.uint8)))
    assert len(complete) == len(motifs.FAMILIES)
    assert (complete["z"] == 0).all()
    assert motifs.motif_profile(np.zeros((5, 5), np.uint8)).empty


def test_the_graph_of_a_known_program():
    graph = motifs.call_graph(load(case("collectives")))
    assert np.argwhere(graph == motifs.COLLECTIVE).tolist() == [[0, 2], [1, 0], [1, 2], [2, 0], [3, 0], [3, 2]]

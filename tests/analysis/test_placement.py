import itertools
from dataclasses import replace

import numpy as np
import pytest

from ipmviz.analysis.reasons import Why
from ipmviz.analysis.traffic import partition
from ipmviz.analysis.traffic.coverage import Coverage
from ipmviz.analysis.traffic.matrix import Traffic
from ipmviz.analysis.traffic.pattern import describe
from ipmviz.analysis.traffic.placement import place
from ipmviz.workspace.open_run import OpenRun
from tests.support import RING, case, load, public, run_of, sample


def placed(run, ranks_per_node=None):
    matrix = Traffic(run).matrix()
    return place(run, matrix, describe(matrix), Coverage(), ranks_per_node)


def run_from(dense, hosts=""):
    return run_of([(a, "MPI_Send", dense[a, b], b, 1) for a, b in np.argwhere(dense)], len(dense), hosts)


def leaving(dense, node):
    node = np.asarray(node)
    return dense[node[:, None] != node].sum() / (dense.sum() - dense.trace())


@pytest.fixture(params=["with METIS", "without METIS"])
def either_way(request, monkeypatch):
    if request.param == "without METIS":
        monkeypatch.setattr(partition, "pymetis", None)


@pytest.mark.parametrize(
    ("find", "name", "ranks_per_node", "before", "best"),
    [
        (public, "partisn-0.983", 24, 0.271, 0.143),
        (public, "partisn-0.983", 4, 0.584, 0.459),
        (sample, "lulesh-s10-np64", 8, 0.479, 0.356),
        (sample, "npb_mg-g128-np128", 16, 0.517, 0.361),
        (sample, "npb_cg-s-np128", 16, 0.176, 0.176),
    ],
)
def test_the_best_known_shares_are_reached(either_way, find, name, ranks_per_node, before, best):
    placement = placed(load(find(name)), ranks_per_node)
    assert placement.before == pytest.approx(before, abs=0.0005)
    assert placement.after <= best * (1.02 if partition.pymetis else 1.05)
    assert np.bincount(placement.node).max() == ranks_per_node
    assert (placement.node == placement.present).all() == (before == best)


def test_any_graph_gets_a_valid_order_that_is_no_worse(either_way, capfd):
    rng = np.random.default_rng(0)
    for _ in range(25):
        ranks = rng.integers(2, 60)
        size = int(rng.choice([1, 2, 3, 5, 8, 64]))
        dense = (rng.random((ranks, ranks)) < rng.choice([0.02, 0.2, 1])) * 2 ** rng.integers(0, 40, (ranks, ranks))
        dense[0, 1] = 8
        placement, plain = placed(run_from(dense), size), np.arange(ranks) // size
        assert sorted(placement.node) == plain.tolist()
        assert placement.before == pytest.approx(leaving(dense, plain))
        assert placement.after == pytest.approx(leaving(dense, placement.node))
        assert placement.after <= placement.before
        assert (placed(run_from(dense), size).node == placement.node).all()
    assert capfd.readouterr().out == ""  # METIS prints its complaints, which would spoil JSON


def test_a_small_graph_gets_the_best_of_all_orders():
    dense = np.random.default_rng(1).integers(0, 1000, (8, 8))
    best = min(leaving(dense, node) for node in set(itertools.permutations([0, 0, 0, 1, 1, 1, 2, 2])))
    assert placed(run_from(dense), 3).after == pytest.approx(best)


def test_scattered_groups_are_brought_together(either_way):
    group = np.random.default_rng(2).permutation(120) // 6
    assert placed(run_from((group[:, None] == group) * 100), 6).after == 0


def test_the_logs_own_hosts_are_the_present_order_and_keep_their_sizes():
    ring = np.roll(np.eye(7, dtype=int), 1, axis=1) * 100
    run = run_from(ring, list("abcabca"))
    own = placed(run)
    assert (own.ranks_per_node, own.hosts, np.bincount(own.node).tolist()) == (3, ("a", "b", "c"), [3, 2, 2])
    assert (own.before, own.after) == pytest.approx((6 / 7, 3 / 7))
    assert placed(run, 3).before == own.before
    assert (placed(run, 4).before, placed(run, 4).hosts) == (pytest.approx(2 / 7), ())


def test_it_declines_what_it_cannot_know():
    assert placed(load(case("partial")), 2).why is Why.RANKS_MISSING
    assert placed(load(case("terse")), 2).why is Why.TERSE
    assert placed(load(case("collectives")), 2).why is Why.NO_BYTES_TO_PLACE
    ring = load(RING)
    assert placed(replace(ring, tasks=ring.tasks.assign(host=["a", "a", "b", ""]))).why is Why.NO_RANKS_PER_NODE


def test_wrong_peers_get_no_order():
    assert OpenRun.from_run("", load(public("minidft-2.0.0"))).placement(3).why is Why.WRONG_PEERS


def test_many_links_of_equal_weight_are_not_all_dropped():
    group = np.random.default_rng(3).permutation(160) // 80
    assert placed(run_from((group[:, None] == group) * 100), 80).after == 0

"""Each figure is true of the ranks and calls that it covers, and says which those are."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

from ipmviz.analysis.filters import Filter
from ipmviz.analysis.traffic.sketch import LOWEST
from ipmviz.logs import formats
from ipmviz.logs.reader import Log, Options
from ipmviz.views.comparing import compare
from ipmviz.views.keys import Key
from ipmviz.views.run import balance, calls, collectives, hosts, job, traffic
from ipmviz.workspace.open_run import OpenRun
from tests.support import RING, case, load, public, sample, sample_bytes, unpacked_bytes


def opened(run):
    return OpenRun.from_run("run", run)


def by_key(panels):
    return {panel.key: panel for panel in panels}


def calls_panel(run, **filter):
    return calls.calls_panels(opened(run), Filter(**filter))[0]


def compared(first, second, **filter):
    return by_key(compare.changes_panels(compare.Pair(opened(first), opened(second)), Filter(**filter)))


def cut_after(log, tasks):
    return b"".join(part + b"</task>" for part in log.split(b"</task>")[:tasks])


def thinned(log, tasks):
    """With entries for the first tasks only."""
    kept = cut_after(log, tasks)
    return kept + re.sub(rb"<hash.*?</hash>", b"", log[len(kept) :], flags=re.S)


def on_hosts(log, per_host):
    ranks = iter(range(10**6))
    return re.sub(rb">[^<]*</host>", lambda _: b">node%d</host>" % (next(ranks) // per_host), log)


def test_a_filtered_call_keeps_its_share_of_the_time():
    funcs = re.findall(rb'<func name="(\w+)"[^>]*>([^<]*)', sample_bytes("lulesh-s10-np64"))
    expected = sum(float(time) for call, time in funcs if call == b"MPI_Isend") / sum(float(time) for _, time in funcs)
    (row,) = calls_panel(load(sample("lulesh-s10-np64")), calls=("MPI_Isend",)).body.rows.to_dict("records")
    assert row["share of MPI time"] == pytest.approx(expected, rel=1e-3)
    assert round(100 * row["share of MPI time"], 1) == 0.1


def test_a_terse_log_answers_a_filter_by_call():
    (row,) = calls_panel(load(public("lulesh-terse")), calls=("MPI_Allreduce",)).body.rows.to_dict("records")
    assert (row["calls"], round(row["seconds"])) == (25_137, 21)


@pytest.mark.parametrize("name", ["partial", "terse"])
def test_totals_answer_for_the_ranks_without_entries(name):
    run = load(case(name))
    panel = calls_panel(run, calls=("MPI_Isend",))
    assert (panel.body.rows["calls"].tolist(), "over all ranks" in panel.caption) == ([104], True)
    roots = by_key(collectives.collectives_panels(opened(run), traffic.MatrixView()))[Key.ROOTS]
    assert roots.body.rows[["call", "ranks", "calls"]].to_numpy().tolist() == [["MPI_Allreduce", 4, 4]]
    facts = job.job_facts(opened(run)).set_index("fact")["value"]
    assert (facts["messages"], facts["bytes sent"]) == ("104", "104 KiB")


def test_what_totals_cannot_answer_says_whose_it_is():
    panel = calls_panel(load(case("partial")), smallest=1000)
    assert panel.body.rows.set_index("call")["calls"]["MPI_Isend"] == 52
    assert "only 2 of the 4 ranks" in panel.caption
    assert "only totals" in calls_panel(load(case("terse")), smallest=1000).body


def test_totals_answer_a_filter_by_region(read):
    terse = read(thinned(case("regions-nested").read_bytes(), 0))
    for region, expected in {"setup": {"MPI_Sendrecv": 4}, "dot": {"MPI_Allreduce": 16}}.items():
        assert calls_panel(terse, regions=(region,)).body.rows.set_index("call")["calls"].to_dict() == expected
    inside = calls_panel(terse, regions=("solve",)).body.rows.set_index("call")["calls"].to_dict()
    assert inside == {"MPI_Sendrecv": 16, "MPI_Allreduce": 16}


def test_a_mean_per_rank_counts_the_ranks_that_never_make_the_call():
    runs = (load(sample(f"gromacs-water_seppme-np{ranks}")) for ranks in (16, 32))
    (row,) = compared(*runs, calls=("MPI_Send",))[Key.CALLS].body.rows.to_dict("records")
    assert (row["calls A"], row["calls B"]) == (0.625, 1.25)


def test_a_log_and_its_own_beginning_get_no_ratio(read):
    log = sample_bytes("lulesh-s10-np27")
    panels = compared(read(log), read(log[: len(log) * 6 // 10]))
    assert panels[Key.CALLS].body.rows.filter(like="B/A").isna().all(axis=None)
    assert re.search(r"no ratios, because B has only \d+ of the 27 ranks", panels[Key.CALLS].caption)
    changes = panels[Key.CHANGES].body.rows.set_index("quantity").drop("ranks")
    assert changes["B/A"].isna().all()
    assert (changes["note"] != "").all()


def test_a_comparison_with_a_terse_log_misses_no_ranks():
    panels = compared(load(RING), load(case("terse")))
    assert panels[Key.CALLS].body.rows.set_index("call")["calls B/A"]["MPI_Isend"] == 1
    notes = set(panels[Key.CHANGES].body.rows["note"])
    assert notes == {"", "on shared cores", "B has totals only", "A: 0 → 1; B has totals only"}


def test_times_are_those_of_the_chosen_region():
    changes = compared(load(case("regions")), load(case("regions-nested")), regions=("setup",))[Key.CHANGES]
    wall = changes.body.rows.set_index("quantity").loc["wall time", ["A", "B"]]
    assert wall.tolist() == pytest.approx([20.99e-3, 6.937e-3], rel=0.005)


@pytest.mark.parametrize("tasks", [4, 12])
def test_what_leaves_a_node_is_unknown_if_the_log_is_cut(read, tasks):
    log = unpacked_bytes(public("partisn-0.983"))
    whole = by_key(hosts.hosts_panels(opened(read(log)), traffic.MatrixView()))[Key.HOSTS].body.rows
    assert round(100 * whole["share leaving"][0], 1) == 42.4
    first, *others = hosts.hosts_panels(opened(read(cut_after(log, tasks))), traffic.MatrixView())
    assert "unknown" in (first.caption or first.body)
    for panel in others:
        shares = panel.body.rows["share leaving"]
        assert (shares.isna() | (shares == whole["share leaving"][: len(shares)])).all()


def test_a_host_without_data_has_not_sent_nothing(read):
    run = read(thinned(on_hosts(RING.read_bytes(), 2), 2))
    table = by_key(hosts.hosts_panels(opened(run), traffic.MatrixView()))[Key.HOSTS].body.rows
    np.testing.assert_array_equal(table[["bytes sent", "bytes leaving"]], [[53248, 26624], [np.nan, np.nan]])


def test_ipm_2_gives_the_memory_of_one_rank(read):
    run = read(RING.read_bytes().replace(b'gflop="0.00000e+00"', b'gflop="2.5"'))
    panels = by_key(balance.balance_panels(opened(run)))
    (bar,) = panels[Key.MEMORY].body.data
    assert (bar.y, bar.x) == (("rank 0, the writing rank",), (pytest.approx(1.64032e-02 * 2**30),))
    spread = panels[Key.SPREAD].body.rows.set_index("quantity").loc[["memory", "Gflop per second"]]
    assert spread[["total", "mean", "imbalance"]].isna().all(axis=None)
    assert spread["writing rank"].iloc[1] == 2.5


def test_memory_that_differs_between_ranks_is_each_rank_s_own(read):
    run = read(RING.read_bytes().replace(b'gbyte="1.64032e-02"', b'gbyte="1"', 1))
    (bars,) = by_key(balance.balance_panels(opened(run)))[Key.MEMORY].body.data
    assert np.asarray(bars.y) / 2**30 == pytest.approx([1, *[1.64032e-02] * 3])


@pytest.mark.parametrize("cell", ["", "n/a"])
def test_an_empty_time_is_unknown(read, cell):
    run = opened(read(f"sender,receiver,bytes,seconds\n0,1,8,0.5\n1,2,8,{cell}\n2,0,8,1\n2,0,8,{cell}\n"))
    np.testing.assert_array_equal(run.matrix().table()["seconds"], [0.5, math.nan, math.nan])
    panel = traffic.matrix_panel(run, traffic.MatrixView("seconds"))
    (grey,) = (trace for trace in panel.body.data if trace.name == "unmeasured")
    assert np.argwhere(grey.z == 1).tolist() == [[1, 2], [2, 0]]
    assert "Grey cells" in panel.caption


def test_the_own_block_of_a_collective_is_not_its_volume():
    table = calls_panel(load(sample("npb_is-b-np16"))).body.rows.set_index("call")
    assert (math.isnan(table["bytes"]["MPI_Alltoallv"]), table["bytes"]["MPI_Allreduce"] > 0) == (True, True)


def test_a_log_with_few_detailed_ranks_has_a_thumbnail_of_those(read):
    pixels = opened(read(thinned(sample_bytes("lulesh-s10-np64"), 4))).sketch().pixels
    assert (pixels >= LOWEST).mean() > 0.2
    assert (opened(load(case("terse"))).sketch().pixels >= LOWEST).all()


def test_a_download_names_the_ranks_that_it_covers():
    assert calls_panel(load(case("partial")), smallest=1).settings[0] == "only 2 of the 4 ranks"
    assert calls_panel(load(RING)).settings == ()


def test_the_start_of_mpi_is_no_part_of_the_wall_time():
    """A trace times MPI_Init, which can take far longer than the rest of a short run."""
    run = load(RING)
    starts = run.entries["call"] == "MPI_Init"
    traced = replace(
        run, entries=run.entries.assign(seconds=run.entries["seconds"].mask(starts, 100)), totals=run.totals[:0]
    )
    table = calls_panel(traced).body.rows.set_index("call")
    assert table["seconds"]["MPI_Init"] == 400
    assert math.isnan(table["share of wall time"]["MPI_Init"])
    assert table["share of MPI time"].sum() == pytest.approx(1)
    bars = balance.balance_panels(opened(traced))[0].body.data
    np.testing.assert_allclose(sum(np.array(bar.y) for bar in bars), run.tasks["wall"], rtol=1e-3)


def test_persistent_traffic_that_the_log_lacks_is_not_zero():
    persistent = load(case("persistent"))
    facts = job.job_facts(opened(persistent)).set_index("fact")["value"]
    assert facts[["pairs", "messages", "bytes sent"]].tolist() == ["unknown"] * 3
    changes = compared(persistent, load(RING))[Key.CHANGES].body.rows.set_index("quantity")
    assert "pairs in this run only" not in changes.index
    assert changes["note"]["bytes"] == "A without persistent requests"


def test_a_matrix_of_seconds_has_no_sizes_to_round_and_its_times_make_its_pattern(tmp_path):
    """Every pair has some time, but nearly all of it is round a ring."""
    ring = np.roll(np.eye(8), 1, axis=1) * 1000 + 1 - np.eye(8)
    np.savetxt(tmp_path / "times.csv", ring, "%d", ",")
    times, volume = (
        formats.read(replace(Log.of(tmp_path / "times.csv"), options=Options(unit))) for unit in ("seconds", "bytes")
    )
    assert "rounds" not in compared(times, volume)[Key.CHANGES].caption
    assert opened(times).pattern() == opened(volume).pattern()

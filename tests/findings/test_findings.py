"""Each kind fires on a known fault and is silent without it: recorded programs, and real logs with edited times."""

import lzma
import re
from dataclasses import replace

import numpy as np
import pytest

import ipmviz
from ipmviz.analysis.profile.efficiency import by_region, efficiency
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.model.run import table
from ipmviz.views.comparing import compare
from ipmviz.views.run import findings, job
from ipmviz.views.run.placement import order_of
from ipmviz.workspace.open_run import OpenRun
from tests.support import CASES, case, load, public, read_bytes, run_of, sample, sample_bytes

TIMED = "retired-faults-none-np16"
LULESH = "lulesh-s10-np64"  # a 4 x 4 x 4 grid


def found(run):
    return {str(one.kind): one for one in OpenRun.from_run("run", run).diagnosis().findings}


def with_times(run, useful, hosts=None, wall=None):
    """The run, as if each rank had a core of its own and had computed for so long."""
    useful = np.asarray(useful, float)
    wall = wall or useful.max() * 1.05
    tasks = run.tasks.assign(wall=wall, mpi=wall - useful, user=wall, system=0.0, runnable=np.nan)
    tasks = tasks if hosts is None else tasks.assign(host=[f"n{host:02}" for host in hosts])
    return replace(run, tasks=tasks, entries=run.entries.assign(seconds=0.0))


def noise(seed, size=64):
    return np.random.default_rng(seed).normal(1, 0.015, size)


def with_calls(rows, useful, wall):
    """From rows of rank, call, bytes, peer, count and seconds."""
    run = with_times(run_of([row[:5] for row in rows], len(useful)), useful, wall=wall)
    return replace(run, entries=run.entries.assign(seconds=[row[5] for row in rows]))


def test_a_worked_example_of_the_efficiencies():
    values = efficiency(with_times(run_of([(0, "MPI_Barrier", 0, -1, 1)], 4), [8, 6, 4, 2], wall=10))
    assert (values.parallel, values.load_balance, values.communication) == pytest.approx((0.5, 5 / 8, 0.8))


@pytest.mark.parametrize(
    ("name", "balance", "communication", "kinds"),
    [
        ("lulesh-2.0.6", 0.745, 0.924, ["load-imbalance", "waiting"]),
        ("lulesh-terse", 0.773, 0.925, ["load-imbalance", "waiting"]),
        ("partisn-0.983", 0.796, 0.583, ["slow-hosts", "placement"]),
        ("minidft-2.0.0", 0.989, 0.959, []),
    ],
)
def test_logs_of_real_clusters(cli, name, balance, communication, kinds):
    answer = cli("diagnose", public(name), "--json").json
    expected = {"parallel": balance * communication, "load_balance": balance, "communication": communication}
    assert answer["efficiency"] == pytest.approx(
        expected | dict.fromkeys(["serialisation", "transfer", "threads"]), abs=1e-3
    )
    assert [finding["kind"] for finding in answer["findings"]] == kinds


@pytest.mark.parametrize(
    ("name", "kinds", "words"),
    [
        ("none-np16", [], ""),
        (
            "heavy_row-np16",
            ["load-imbalance", "waiting"],
            "second axis of the 4 x 4 grid and is heaviest at position 3",
        ),
        ("heavy_corner-np16", ["load-imbalance", "waiting"], "corner of the 4 x 4 grid that holds rank 0"),
        ("hot_rank-np8", ["hot-rank"], "Rank 0 sends or receives 100%"),
        ("tiny_sums-np2", ["small-collectives"], "400,020 tiny collective calls per rank, of 8 B"),
        ("tiny_messages-np2", ["small-messages"], "400,020 messages per rank"),
    ],
)
def test_recorded_programs_with_planted_faults(name, kinds, words):
    listed = ipmviz.diagnose(sample(f"retired-faults-{name}"))["findings"]
    assert [finding["kind"] for finding in listed] == kinds
    assert all(words in finding["summary"] for finding in listed[:1])


@pytest.mark.usefixtures("many_runs")
def test_the_samples_with_call_sites_name_their_lines_and_predict_the_fix():
    (row,), (slab,) = (
        ipmviz.diagnose(sample(f"faults-{name}"))["findings"] for name in ("heavy_row-np16", "lammps_slab-np2")
    )
    assert (row["kind"], row["ranks"], row["sites"][0][:9]) == ("load-imbalance", [12, 13, 14, 15], "faults.c:")
    before, after = (
        load(sample(f"faults-lammps_{name}-np2")).tasks["wall"].max() for name in ("slab", "slab_balanced")
    )
    assert (slab["kind"], slab["seconds"]) == ("load-imbalance", pytest.approx(before - after, rel=0.25))
    for name in ("none-np16", "lammps_slab_balanced-np2", "gromacs_water-np2"):
        assert ipmviz.diagnose(sample(f"faults-{name}"))["findings"] == []


def test_the_saving_is_what_was_planted_and_waiting_adds_none():
    """Twenty steps of 0.4 s on four ranks and 0.2 s on twelve would take 0.25 s each if they were even."""
    imbalance, waiting = found(load(sample("retired-faults-heavy_row-np16"))).values()
    assert (imbalance.ranks, imbalance.seconds) == ((12, 13, 14, 15), pytest.approx(20 * 0.15, rel=0.02))
    assert (waiting.ranks, waiting.seconds) == (tuple(range(12)), 0)


def test_a_region_has_its_own_efficiencies():
    (region,) = by_region(load(sample("retired-faults-heavy_row-np16"))).to_dict("records")
    assert (region["region"], region["ranks"], region["communication"]) == ("compute", 16, 1)
    assert region["load_balance"] == pytest.approx(0.25 / 0.4, rel=0.01)


def test_a_run_without_findings_says_what_was_checked(cli):
    out = cli("diagnose", sample(TIMED)).out
    assert out.startswith("No fault was found in the MPI calls")  # it sleeps in place of working
    assert re.search("Checked for .*uneven load", out)
    assert re.search("Not checked for slow hosts.*one host", out)


@pytest.mark.parametrize("name", [LULESH, "phyml-*", "tachyon-mpich_rings-np4"])
def test_shared_cores_hold_back_all_that_rests_on_times(name):
    assert list(found(load(sample(name)))) == ["shared-cores"]


def test_shared_cores_come_before_a_finding_about_bytes():
    run = load(sample(LULESH))
    assert list(found(replace(run, tasks=run.tasks.assign(host=[f"n{rank // 8}" for rank in range(64)])))) == [
        "shared-cores",
        "placement",
    ]


def test_no_placement_is_advised_where_the_hosts_hold_blocks():
    x, y, z = np.unravel_index(np.arange(64), (4, 4, 4), order="F")
    assert not found(with_times(load(sample(LULESH)), noise(0), x // 2 + y // 2 * 2 + z // 2 * 4))


@pytest.mark.parametrize("slow", [[5], [1, 6, 11], [0, 2, 3, 7, 9, 12, 14]])
def test_slow_hosts_are_all_listed_and_are_no_imbalance(slow):
    hosts = np.arange(64) // 4
    useful = np.where(np.isin(hosts, slow), 60, 37) * noise(len(slow))
    listed = found(run := with_times(load(sample(LULESH)), useful, hosts))
    words = " ".join([listed["slow-hosts"].summary, *findings.remarks(OpenRun.from_run("run", run))])
    assert all(f"n{host:02}" in words for host in slow)
    assert listed["slow-hosts"].hosts == tuple(f"n{host:02}" for host in slow)
    assert listed["slow-hosts"].seconds == pytest.approx(23, abs=3)
    assert "load-imbalance" not in listed


@pytest.mark.parametrize("profile", [[30, 40, 50, 60], [37, 37, 37, 60], [60, 37, 37, 60], [37, 60, 37, 37]])
def test_work_that_follows_the_grid_is_not_blamed_on_the_hosts(profile):
    listed = found(with_times(load(sample(LULESH)), np.repeat(profile, 16) * noise(1), np.arange(64) // 4))
    assert "slow-hosts" not in listed
    assert "third axis of the 4 x 4 x 4 grid" in listed["load-imbalance"].summary


@pytest.mark.parametrize(
    ("profile", "per_host"),
    [([37, 60, 37, 60], 4), ([37, 37, 37, 60], 5), ([37, 37, 60, 60], 6), ([37, 39, 42, 48], 4)],
)
def test_an_axis_is_named_however_the_hosts_cut_it(profile, per_host):
    listed = found(with_times(load(sample(LULESH)), np.repeat(profile, 16) * noise(1), np.arange(64) // per_host))
    assert "slow-hosts" not in listed
    assert "third axis" in listed["load-imbalance"].summary


def test_work_that_rises_steadily_is_not_blamed_on_the_hosts_where_no_grid_is_known():
    run = with_calls([(rank, "MPI_Barrier", 0, -1, 1, 0) for rank in range(56)], [1] * 56, 60)
    assert list(found(with_times(run, np.repeat(30 + 4 * np.arange(7), 8), np.arange(56) // 4))) == ["load-imbalance"]


def test_one_busy_rank_neither_hides_the_slow_hosts_nor_makes_a_corner():
    hosts = np.arange(64) // 4
    useful = np.where(np.isin(hosts, [1, 6, 11]), 60, 37)
    useful[0] = 70
    listed = found(with_times(load(sample(LULESH)), useful, hosts))
    usual = (51 * 37 + 70) / 52
    assert (listed["slow-hosts"].seconds, listed["load-imbalance"].seconds) == pytest.approx((60 - usual, 10))
    assert "corner" not in listed["load-imbalance"].summary


def test_many_busy_ranks_are_counted():
    summary = found(with_times(load(sample(LULESH)), np.tile([37, 37, 60, 60], 16)))["load-imbalance"].summary
    assert summary.startswith("32 ranks, starting with 2–3, 6–7 and 10–11, spent")


@pytest.mark.parametrize("everywhere", [0, 6])
def test_a_wait_in_a_tiny_broadcast_is_named_among_large_ones(everywhere):
    useful = [9, 5, 5, 5]
    rows = [(rank, "MPI_Bcast", 4, 0, 100, 9 - useful[rank] + everywhere) for rank in range(4)]
    rows += [(rank, "MPI_Bcast", 2**22, 0, 20, 0.1) for rank in range(4)]
    assert "MPI_Bcast, mostly those of 4 B," in found(with_calls(rows, useful, 9.1 + everywhere))["waiting"].summary


def test_a_wait_in_another_call_is_not_taken_from_the_tiny_ones():
    rows = [(rank, "MPI_Allreduce", 8, -1, 22000, 32) for rank in range(40)]
    rows += [(rank, "MPI_Bcast", 2**20, 0, 1, 30 * (rank > 0)) for rank in range(40)]
    assert found(with_calls(rows, [68] + [38] * 39, 100))["small-collectives"].seconds == pytest.approx(32)


@pytest.mark.parametrize("totals_have_bytes", [True, False])
def test_the_ranks_with_entries_lend_their_sizes_to_the_others(totals_have_bytes):
    rows = [(rank, "MPI_Allreduce", 8, -1, 22000, 3.2) for rank in range(4)]
    run = with_calls(rows + [(rank, "MPI_Allreduce", 2**23, -1, 5, 0.01) for rank in range(4)], [6.79] * 4, 10)
    volume = 22000 * 8 + 5 * 2**23 if totals_have_bytes else np.nan
    totals = run.entries[:4].assign(count=22005, bytes=volume, seconds=3.21)
    totals = totals[["rank", "call", "region", "count", "bytes", "seconds"]]
    first = run.entries[run.entries["rank"] == 0]
    partial = replace(run, entries=first, totals=totals[1:], tasks=run.tasks.assign(detailed=[True] + [False] * 3))
    assert found(partial)["small-collectives"].seconds == pytest.approx(3.2, rel=0.01)
    terse = replace(run, entries=table("entries"), totals=totals, tasks=run.tasks.assign(detailed=False))
    assert ("small-collectives" in dict(OpenRun.from_run("run", terse).diagnosis().unchecked)) != totals_have_bytes


@pytest.mark.parametrize("seed", range(20))
def test_noise_blames_no_host(seed):
    rng, hosts = np.random.default_rng(seed), np.arange(64) // 4
    useful = 40 * rng.normal(1, 0.03, 16)[hosts] * rng.normal(1, 0.002 + seed / 200, 64)
    assert "slow-hosts" not in found(with_times(load(sample(LULESH)), useful, hosts))


def test_a_wait_in_a_tiny_call_is_a_symptom_and_not_the_cost_of_the_call():
    useful = [9, 5, 5, 5]
    listed = found(with_calls([(rank, "MPI_Bcast", 4, 0, 50000, 9.1 - useful[rank]) for rank in range(4)], useful, 9.1))
    assert list(listed) == ["load-imbalance", "waiting"]
    assert "MPI_Bcast of 4 B" in listed["waiting"].summary


def test_time_that_the_bytes_explain_is_not_waiting():
    rows = [(rank, "MPI_Send", 1e8, rank % 3 + 1, 40, 4) for rank in (1, 2, 3)]
    assert list(found(with_calls([(0, "MPI_Barrier", 0, -1, 1, 0), *rows], [9, 5, 5, 5], 9.1))) == ["load-imbalance"]


@pytest.mark.parametrize(
    ("call", "size", "count", "seconds", "kinds"),
    [
        ("MPI_Allreduce", 8, 22000, 3.2, ["small-collectives"]),
        ("MPI_Allreduce", 8, 22000, 0.3, []),
        ("MPI_Allreduce", 8, 200, 3.2, []),
        ("MPI_Allreduce", 2**20, 22000, 3.2, []),
        ("MPI_Alltoallv", 8, 22000, 3.2, []),
        ("MPI_Sendrecv", 8, 10**6, 3.2, ["small-messages"]),
        ("MPI_Sendrecv", 8, 10**6, 0.3, []),
        ("MPI_Sendrecv", 8, 12000, 3.2, []),
        ("MPI_Sendrecv", 2**16, 10**6, 3.2, []),
    ],
)
def test_tiny_calls_must_be_tiny_many_and_costly(call, size, count, seconds, kinds):
    rows = [(rank, call, size, (rank + 1) % 4, count, seconds) for rank in range(4)]
    run = with_calls(rows, [10 - seconds] * 4, 10)
    assert list(found(run)) == kinds
    totals = run.entries.assign(bytes=size * count)[["rank", "call", "region", "count", "bytes", "seconds"]]
    terse = replace(run, entries=table("entries"), totals=totals, tasks=run.tasks.assign(detailed=False))
    assert list(found(terse)) == kinds


def test_a_master_that_keeps_its_workers_busy_is_no_fault():
    rows = [(0, "MPI_Send", 64, worker, 100, 0.01) for worker in range(1, 8)] + [(0, "MPI_Recv", 8, -1, 700, 9.8)]
    rows += [(worker, "MPI_Send", 8, 0, 100, 0.2) for worker in range(1, 8)]
    assert not found(with_calls(rows, [0.1] + [9.8] * 7, 10))


def test_a_cut_off_log_gets_no_efficiency_and_no_clean_bill(cli, tmp_path):
    whole = sample_bytes(TIMED)
    (tmp_path / "cut.log").write_bytes(whole[: len(whole) // 2])
    answer = cli("diagnose", tmp_path / "cut.log", "--json").json
    assert (answer["findings"], set(answer["efficiency"].values())) == ([], {None})
    assert "cannot be judged, because the log lacks some ranks" in cli("diagnose", tmp_path / "cut.log").out


def test_a_low_efficiency_without_a_finding_is_not_called_healthy():
    run = OpenRun.from_run(
        "run", with_calls([(rank, "MPI_Alltoall", 2**20, -1, 9, 6) for rank in range(4)], [4] * 4, 10)
    )
    assert "efficiency is low" in findings.without_findings(run.diagnosis())
    assert "MPI_Alltoall (60%)" in findings.remarks(run)[0]


def test_more_mpi_time_than_wall_time_gives_no_efficiency():
    run = with_times(load(sample(TIMED)), [1] * 16, wall=2)
    assert efficiency(replace(run, tasks=run.tasks.assign(mpi=3.0))) == Reason(Why.TIMES_OVERLAP)


def test_a_table_without_times_is_not_called_healthy():
    run = OpenRun.from_run("run", read_bytes("sender,receiver,bytes\n0,1,8\n1,0,8\n"))
    assert findings.without_findings(run.diagnosis()).startswith("The timings cannot be judged")


def test_the_panels_behind_the_findings_have_the_times_of_the_log():
    text = lzma.decompress(sample("retired-faults-heavy_row-np16").read_bytes()).decode()
    walls = [int(wall) / 1e9 for wall in re.findall(r"^task .* wall=(\S+)", text, re.M)]
    panels = ipmviz.inspect(sample("retired-faults-heavy_row-np16"))
    assert panels["Ranks"]["wall time"].tolist() == pytest.approx(walls)
    assert panels["Ranks"]["partners"].tolist() == [2, 3, 3, 2, 3, 4, 4, 3, 3, 4, 4, 3, 2, 3, 3, 2]
    assert np.round(panels["Time on the grid"].data[0].z).tolist() == [[4] * 4] * 3 + [[8] * 4]


def test_the_report_opens_with_a_summary(cli, tmp_path):
    cli("report", case("ring"), "-o", tmp_path / "report.html")
    assert re.findall("<h2>(.*?)</h2>", (tmp_path / "report.html").read_text().rpartition("<body>")[2])[0] == "Summary"


def planes(slow_planes, seed, side=4):
    """29 planes of a grid, each on a host of its own. On a slow one, some or all ranks need up to twice the time."""
    rng, size = np.random.default_rng(seed), side * side
    grid = np.arange(29 * size).reshape(29, side, side)
    links = [
        (a, b) for axis in range(3) for a, b in zip(*(np.delete(grid, end, axis).flat for end in (-1, 0)), strict=True)
    ]
    run = run_of([(a, "MPI_Send", 4096, b, 100) for link in links for a, b in (link, link[::-1])], grid.size)
    useful = 38 * rng.uniform(0.92, 1.08, (29, size))
    for plane in slow_planes:
        hit = rng.permutation(size)[: rng.integers(size // 4, size + 1)]
        useful[plane, hit] = 38 * rng.uniform(1.3, 2, len(hit))
    return with_times(run, useful.ravel(), np.arange(grid.size) // size)


@pytest.mark.parametrize("seed", range(6))
def test_scattered_hosts_with_some_slow_ranks_are_slow_hosts(seed):
    slow = sorted(np.random.default_rng(seed).choice(29, 12, replace=False))
    listed = found(planes(slow, seed))
    assert listed["slow-hosts"].hosts == tuple(f"n{host:02}" for host in slow)
    assert "load-imbalance" not in listed


def test_slow_ranks_in_neighbouring_planes_are_uneven_work():
    assert "slow-hosts" not in found(planes(range(9, 21), 0))


@pytest.mark.parametrize("seed", range(5))
def test_busy_ranks_that_ignore_the_hosts_are_uneven_work(seed):
    run = planes([], seed)
    useful = np.where(np.random.default_rng(seed).random(run.facts.ranks) < 0.04, 70, 38)
    assert list(found(with_times(run, useful)))[:1] == ["load-imbalance"]


def busy_run(**tasks):
    run = with_calls([(rank, "MPI_Send", 8, rank ^ 1, 100, 0.1) for rank in range(4)], [9.9] * 4, 10)
    return OpenRun.from_run("run", replace(run, tasks=run.tasks.assign(**tasks)))


def test_a_job_with_next_to_no_mpi_is_not_judged():
    run = OpenRun.from_run(
        "run", with_calls([(rank, "MPI_Bcast", 128, 0, 1, 0.07) for rank in range(4)], [9.9] * 4, 10)
    )
    assert run.diagnosis().efficiency == Reason(Why.LITTLE_MPI)
    assert "next to no MPI traffic" in findings.without_findings(run.diagnosis())


def test_a_job_is_healthy_only_if_its_cpu_times_show_one_thread_computing():
    assert findings.without_findings(busy_run().diagnosis()) == "Nothing stands out."
    asleep, threads = busy_run(user=[10, 10, 2, 10]), busy_run(user=40)
    assert "not all the time outside them was computing" in findings.without_findings(asleep.diagnosis())
    assert findings.remarks(asleep)[0].startswith("Rank 2 was neither in MPI nor computing for at least 79%")
    assert "threads" in findings.without_findings(threads.diagnosis())


def test_a_rank_that_sleeps_is_not_said_to_have_more_work():
    run = with_calls([(rank, "MPI_Barrier", 0, -1, 100, 6 * (rank > 0)) for rank in range(4)], [10, 4, 4, 4], 10)
    finding = found(replace(run, tasks=run.tasks.assign(user=[4, 10, 10, 10])))["load-imbalance"]
    assert "file I/O" in finding.advice


def test_a_helper_thread_that_waits_gives_no_efficiency(cli):
    answer = cli("diagnose", CASES / "wrong" / "listener.ipmviz", "--json").json
    assert (answer["findings"], set(answer["efficiency"].values())) == ([], {None})


def test_wall_time_is_the_longest_everywhere():
    run = busy_run(wall=[100, 0.2, 0.1, 0.1])
    assert "100 s wall time" in job.headline(run)
    assert job.job_facts(run).set_index("fact")["value"]["wall time"] == "100 s"
    assert run.measures().values["wall_seconds"] == 100
    assert compare.Pair(run, run).changes().set_index("quantity")["A"]["wall time"] == 100


def test_a_rankfile_gives_each_rank_the_cores_that_it_used():
    lines = order_of(busy_run(user=[49, 45, 38, 10]), 2).file("rankfile").splitlines()
    assert [line.partition("slot=")[2] for line in lines] == ["0-4", "5-9", "0-4", "5"]

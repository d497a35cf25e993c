"""Edited copies of a ring whose ranks each send 26 messages of 1,024 bytes, and make one MPI_Allreduce."""

import re

import numpy as np
import pytest

import ipmviz
from ipmviz.analysis.comparing import rounding
from ipmviz.analysis.learning.features import rounded
from tests.support import RING, SAMPLES, case, run_of, sample, sample_bytes


@pytest.fixture
def edited(tmp_path):
    def edited(call="MPI_Isend", size=None, calls=None, version="2.0.6", log=None):
        text = (log or RING.read_bytes()).decode().replace('ipm_version="2.0.6"', f'ipm_version="{version}"')
        if size:
            text = re.sub(rf'(call="{call}" bytes=)"\d+"', rf'\1"{size}"', text)
        if calls:
            text = re.sub(rf'(call="{call}"[^>]* count=)"(\d+)"', lambda m: f'{m[1]}"{round(int(m[2]) * calls)}"', text)
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.xml"
        path.write_text(text)
        return path

    return edited


def fault(name):
    return SAMPLES / "retired" / f"retired-faults-{name}-np16.ipmviz.xz"


def status(cli, old, new, *rules):
    return cli("compare", old, new, *(word for rule in rules for word in ("--fail-if", rule))).status


def test_five_times_the_allreduce_calls_open_the_comparison(cli, edited):
    old, new = sample("lammps-lj_melt-np8"), edited("MPI_Allreduce", calls=5, log=sample_bytes("lammps-lj_melt-np8"))
    answer = cli("compare", old, new, "--fail-if", "MPI_Allreduce.calls>+5%", "--fail-if", "messages>+0%")
    assert "MPI_Allreduce's calls per rank rose 5-fold, from 83 to 415." in answer.out.partition("What changed")[0]
    assert answer.status == 3
    assert "failed: MPI_Allreduce.calls>+5%: MPI_Allreduce's calls rose 5-fold, from 664 to 3,320." in answer.out
    assert "passed: messages>+0%" in answer.out
    panels = ipmviz.compare(old, new)
    assert panels["What changed"].set_index("quantity")["B/A"]["MPI_Allreduce's calls per rank"] == 5
    assert panels["Summary"]["topic"].tolist()[:2] == ["Time", "Volume"]


def test_findings_come_and_go_only_where_both_runs_were_checked(cli):
    worse = cli("compare", fault("none"), fault("heavy_row"), "--json").json
    assert "load-imbalance" in worse["findings"]["came"]
    assert re.match(r"Wall time rose by .* more in MPI_Sendrecv", worse["summary"][0])
    assert re.search(r"load balance fell from 99\.\d% to 62\.\d%", worse["summary"][2])
    assert "Gone in B: load-imbalance" in cli("compare", fault("heavy_row"), fault("none")).out
    unchecked = cli("compare", fault("heavy_row"), sample("comd-lj-np16"), "--json").json["findings"]
    assert (unchecked["went"], "load-imbalance" in unchecked["unsure"]) == ([], True)


def test_the_ks_test_says_what_else_differs(cli, edited):
    assert cli("compare", RING, RING, "--json").json["ks"]["summary"] == "The mix of calls is the same"
    ks = cli("compare", RING, edited(size=8192), "--json").json["ks"]
    assert ks["summary"] == "The mix of calls is the same, but the runs differ in bytes per rank"


@pytest.mark.parametrize(
    ("old", "new", "rule", "expected"),
    [
        ({}, {}, "bytes>+10%", 0),
        ({}, {}, "bytes>+0%", 0),
        ({}, {}, "bytes>=+0%", 3),
        ({}, {"calls": 1.5}, "bytes>+10%", 3),
        ({}, {"calls": 1.5}, "messages>+50%", 0),
        ({}, {"calls": 1.5}, " Messages >= 50 % ", 3),
        ({}, {"calls": 0.5}, "bytes<-10%", 3),
        ({}, {"calls": 0.5}, "bytes>+10%", 0),
        ({}, {"size": 1280}, "bytes>+10%", 2),  # perhaps from 1,279 to 1,280
        ({}, {"size": 1280}, "mpi_isend.BYTES>+10%", 2),
        ({}, {"size": 1280}, "bytes>+50%", 0),  # at most from 1,024 to 1,535
        ({}, {"size": 1536}, "bytes>+10%", 3),  # at least from 1,279 to 1,536
        ({}, {"size": 1200, "version": "0.983"}, "bytes>+10%", 2),
        ({"version": "0.983"}, {"size": 1200, "version": "0.983"}, "bytes>+10%", 3),
        ({"size": 2**23}, {"size": 2**24}, "bytes>+10%", 2),  # perhaps from 72 to 16 MiB
        ({}, {}, "MPI_Alltoall.calls>+5%", 0),
        ({}, {}, "MPI_Put.calls>+5%", 2),
        ({}, {}, "MPI_Alreduce.calls>+5%", 2),
        ({}, {}, "MPI_Wait.bytes>+5%", 0),
        ({}, {}, "partners>+0%", 0),
    ],
)
@pytest.mark.usefixtures("many_runs")
def test_a_rule_is_decided_only_if_rounding_cannot_change_it(cli, edited, old, new, rule, expected):
    assert status(cli, edited(**old), edited(**new), rule) == expected


def test_the_bounds_hold_for_sizes_that_were_really_rounded():
    rng = np.random.default_rng(0)
    exact = [(2 ** rng.uniform(0, 25.9, 40)).astype(int) for _ in range(2)]
    tables = [rounding.logged_sizes(run_of([(0, "MPI_Send", size, 0, 1) for size in rounded(one)], 1)) for one in exact]
    for sizes, table in zip(exact, tables, strict=True):
        assert all(((table["low"] <= size) & (size <= table["high"])).any() for size in sizes)
    least, most = rounding.excess(tables[0], rounding.one_amount(exact[1].sum()), 1.1)
    assert least <= exact[1].sum() - 1.1 * exact[0].sum() <= most


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("wall>+50%", 3), ("mpi>+50%", 3), ("parallel<-10%", 3), ("Load Balance<0.8", 3), ("efficiency<50%", 0),
     ("efficiency ≤ 99%", 3), ("wall>1h", 0), ("wall>1h, wall>1ms", 3),
     ("communication_efficiency<-1%", 0), ("MPI_Allreduce.seconds>+10%", 3), ("bytes>+1%", 0)],
)  # fmt: skip
@pytest.mark.usefixtures("many_runs")
def test_rules_on_true_times(cli, rule, expected):
    assert status(cli, fault("none"), fault("heavy_row"), rule) == expected


@pytest.mark.parametrize(
    ("name", "rule", "why"),
    [
        ("partial", "bytes>+10%", "B has the messages of only 2 of the 4 ranks"),
        ("truncated", "wall>+10%", "B has only 3 of the 4 ranks"),
        ("truncated", "MPI_Isend.calls>+10%", "B has only 3 of the 4 ranks"),
        ("truncated", "parallel<0.8", "B has only 3 of the 4 ranks"),
        ("terse", "partners>+10%", "B is terse"),
        ("persistent", "messages<-10%", "persistent requests"),
    ],
)
def test_what_a_log_lacks_decides_nothing(cli, name, rule, why):
    answer = cli("compare", RING, case(name), "--fail-if", rule, "--json")
    (result,) = answer.json["rules"]
    assert (answer.status, result["outcome"]) == (2, "undecided")
    assert why in result["reason"] in answer.err


def test_totals_decide_what_they_can_and_a_failure_comes_first(cli):
    assert status(cli, RING, case("partial"), "wall>+1%", "MPI_Isend.calls>+1%", "MPI_Isend.bytes>+30%") == 0
    assert status(cli, RING, case("partial"), "bytes>+10%", "wall>=+0%") == 3
    assert status(cli, RING, case("collectives"), "MPI_Bcast.calls>+500%") == 3  # a call that is new


@pytest.mark.parametrize(
    ("rule", "remedy"),
    [("bytes", "in quotes"), ("bytes>10", "+10%"), ("bytes<10%", "-10%"), ("parallel<80", "80%"), ("mpi>30%", "+10%"),
     ("", "not a rule"),
     ("speed>+1%", "choose from"), ("MPI_Send.speed>+1%", "choose from"), ("bytes>nan%", "not a rule"),
     ("wall<-200%", "smaller limit")],
)  # fmt: skip
def test_a_bad_rule_is_refused_before_any_log_is_read(cli, rule, remedy):
    answer = cli("compare", "missing", "missing", "--fail-if", rule)
    assert (answer.status, answer.out, answer.err.count("\n"), remedy in answer.err) == (2, "", 1, True)


def test_one_rank_that_ends_late_fails_a_rule_on_wall_time(cli, tmp_path):
    walls = iter([10, 10, 10, 10, 13, 10, 10, 10])
    for name in ("old", "new"):
        text = re.sub(r'(<perf wtime=)"[^"]*"', lambda m: f'{m[1]}"{next(walls)}"', RING.read_text())
        (tmp_path / name).write_text(text)
    answer = cli("compare", tmp_path / "old", tmp_path / "new", "--fail-if", "wall>+10%")
    assert answer.status == 3
    assert "Wall time rose by 30%, from 10 s to 13 s. On average, a rank of B spends 750 ms more" in answer.out

"""Totals against IPM's own, and views of runs whose programs are known."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from ipmviz.analysis.overview import overview
from ipmviz.analysis.profile import calls, resources
from ipmviz.analysis.profile.collectives import collectives
from ipmviz.analysis.profile.efficiency import usage
from ipmviz.analysis.profile.roles import rank_groups
from ipmviz.analysis.traffic.matrix import REQUESTS, Traffic
from tests.support import RING, case, load, run_of, sample, sample_bytes


def calls_of(run):
    return calls.call_table(run, calls.rank_calls(run), calls.rank_calls(run)).set_index("call")


def test_the_call_table_equals_ipms_own_totals():
    counts, seconds = Counter(), Counter()
    text = sample_bytes("gromacs-slab_min-np12").decode()
    for call, count, time in re.findall(r'<func name="(\w+)" count="(\d+)"[^>]*>([^<]*)', text):
        counts[call] += int(count)
        seconds[call] += float(time)
    table = calls_of(load(sample("gromacs-slab_min-np12")))
    assert table["calls"].to_dict() == counts
    assert table["seconds"].to_dict() == pytest.approx(dict(seconds), rel=1e-3)


@pytest.mark.parametrize("name", ["terse", "partial"])
def test_totals_stand_in_for_ranks_without_entries(name):
    assert calls_of(load(case(name))).loc["MPI_Isend", "calls"] == 4 * 26


def test_nested_regions_are_not_counted_twice(read):
    whole = load(case("regions-nested"))
    terse = read(re.sub(rb"<hash.*?</hash>", b"", case("regions-nested").read_bytes(), flags=re.S))
    assert calls_of(terse)["calls"].to_dict() == calls_of(whole)["calls"].to_dict()


def test_sizes_leave_out_receives():
    assert calls.sizes(load(RING))[["call", "size", "calls"]].to_numpy().tolist() == [
        ["MPI_Allreduce", 8, 4],
        ["MPI_Isend", 1024, 104],
    ]


def test_counters(read):
    counter = b'<hpm api="PAPI" ><counter name="PAPI_FP_OPS" > 250 </counter></hpm>\n<func '
    run = read(RING.read_bytes().replace(b'<func name="MPI_Init"', counter + b'name="MPI_Init"'))
    assert resources.counter_table(run)[["counter", "total", "mean"]].to_numpy().tolist() == [
        ["PAPI_FP_OPS", 1000, 250]
    ]


def test_collectives_and_their_roots():
    run = load(case("collectives"))
    result = collectives(run, calls.rank_calls(run))
    roots = dict(zip(result.table["call"], result.table["roots"], strict=True))
    assert roots == {"MPI_Allreduce": "", "MPI_Alltoall": "", "MPI_Bcast": "2", "MPI_Reduce": "0"}
    assert (result.values["calls"] == 5).all()


def test_runs_with_no_sends_still_have_a_picture():
    abinit, petsc = load(sample("abinit-al_kpt-np8")), load(sample("petsc_ex19-asm-np16"))
    assert overview(abinit, Traffic(abinit).matrix()).collectives_only
    assert overview(petsc, Traffic(petsc).matrix()).measures[0] == REQUESTS


def test_the_pme_ranks_of_gromacs_are_a_group():
    run = load(sample("gromacs-water_seppme-np64"))
    assert "-npme 16" in run.facts.command
    groups = rank_groups(calls.rank_calls(run).table)
    assert groups["size"].tolist() == [48, 16]
    assert "MPI_Alltoall" in groups["also calls"][1]
    assert rank_groups(calls.rank_calls(load(sample("comd-lj-np16"))).table).empty


@pytest.mark.parametrize(("cpu", "core_hours"), [(5 * 7200, 4 * 5 * 2), (7200, 4 * 2), (60, 4 * 2), (np.nan, 4 * 2)])
def test_core_hours_count_the_cores_that_threads_kept_busy(cpu, core_hours):
    run = run_of([(rank, "MPI_Send", 8, (rank + 1) % 4, 100) for rank in range(4)], 4)
    tasks = run.tasks.assign(wall=7200.0, mpi=10.0, user=float(cpu), system=0.0)
    assert usage(replace(run, tasks=tasks)).core_hours == core_hours

"""Seeded properties of all the panels of a run, and of a pair."""

import dataclasses
import functools
import random
import re

import numpy as np
import pandas as pd
import pytest

from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.model.run import NO_REGION
from ipmviz.views.comparing.compare import Pair
from ipmviz.views.files import report
from ipmviz.views.keys import Key
from ipmviz.views.panels import Table
from ipmviz.views.run.traffic import MatrixView
from ipmviz.workspace.open_run import OpenRun
from tests.support import case, read_bytes, sample_bytes
from tests.views.test_coverage import cut_after, on_hosts, thinned

LOGS = {
    "nested": lambda: case("regions-nested").read_bytes(),
    "gromacs": lambda: sample_bytes("gromacs-water_seppme-np8"),
}
# Each table's identifying columns, and those that add up.
SUMS = {
    Key.PAIRS: (["sender", "receiver"], ["messages", "bytes", "seconds"]),
    Key.CALLS: (["call"], ["calls", "bytes", "seconds", "share of MPI time", "share of wall time"]),
    Key.CALLS_BY_SIZE: (["call", "size"], ["calls", "bytes", "seconds"]),
    Key.ROOTS: (["call"], ["calls", "bytes", "seconds"]),
    Key.HOSTS: (["host"], ["bytes sent", "bytes leaving"]),
}
SAYS_SO = re.compile(r"only \d+ of the \d+ ranks|ranks with data|has totals only|terse")


@functools.cache
def run_of(name, change=None, tasks=0):
    log = on_hosts(LOGS[name](), 2)
    return OpenRun.from_run("run", read_bytes(change(log, tasks) if change else log))


@functools.cache
def panels(run, filter=EVERYTHING):
    return {panel.key: panel for panel in report.panels_of([run], MatrixView(filter=filter))}


def tables(run, filter):
    shown = panels(run, filter)
    return {key: shown[key].body.rows for key in SUMS if key in shown and isinstance(shown[key].body, Table)}


def calls_in(run):
    return sorted(run.rank_calls().table["call"].unique())


RUNS = [
    ("nested", None, 0),
    ("gromacs", None, 0),
    ("nested", thinned, 2),
    ("nested", thinned, 0),
    ("gromacs", cut_after, 5),
]


@pytest.mark.parametrize("which", RUNS)
def test_a_filter_never_changes_a_row_that_passes_it_whole(which):
    run = run_of(*which)
    chosen = tuple({"MPI_Allreduce", *random.Random(which[2]).sample(calls_in(run), len(calls_in(run)) // 2)})
    whole, filtered = tables(run, EVERYTHING), tables(run, Filter(calls=chosen))
    by_call = [key for key in filtered if "call" in SUMS[key][0]]
    assert Key.CALLS in by_call
    for key in by_call:
        expected = whole[key][whole[key]["call"].isin(chosen)]
        same(filtered[key], expected, SUMS[key][0])
    all_of_them = Filter(tuple(calls_in(run)), run.overview().regions)
    for key, table in tables(run, all_of_them).items():
        same(table, whole[key], SUMS[key][0])

    before, after = (Pair(run, run_of("nested")).call_changes(filter) for filter in (EVERYTHING, Filter(calls=chosen)))
    same(after, before[before["call"].isin(chosen)], ["call"])


def same(table, expected, keys):
    pd.testing.assert_frame_equal(*(rows.sort_values(keys, ignore_index=True) for rows in (table, expected)))


def splits(run, rng):
    calls = rng.sample(calls_in(run), len(calls_in(run)))
    yield [Filter(calls=tuple(calls[part::2])) for part in range(2)]
    if len(run.overview().regions) > 1:
        yield [Filter(regions=("setup", NO_REGION)), Filter(regions=("solve",))]
    if run.matrix().known.all():
        bound = 2 ** rng.randrange(4, 12)
        yield [Filter(largest=bound), Filter(smallest=bound + 1)]


@pytest.mark.parametrize("which", RUNS)
def test_the_parts_of_a_split_add_up_to_the_total(which):
    run = run_of(*which)
    for split in splits(run, random.Random(which[2])):
        parts = [tables(run, filter) for filter in split]
        for key, whole in tables(run, EVERYTHING).items():
            keys, amounts = SUMS[key]
            added = pd.concat([part[key] for part in parts if key in part]).groupby(keys)[amounts].sum()
            expected = whole.set_index(keys)[amounts].sort_index()
            if split[0].by_size:  # a call whose size is unknown is in no part
                expected = expected[expected[amounts[1]].notna()] if key in (Key.CALLS, Key.ROOTS) else expected
                added = added.loc[expected.index]
            np.testing.assert_allclose(added.where(expected.notna()), expected, rtol=1e-3, err_msg=f"{key}, {split}")


def numbers(panel):
    if isinstance(panel.body, Table):
        return panel.body.rows.drop(columns=["note", "fastest", "slowest"], errors="ignore")
    if isinstance(panel.body, str):
        return pd.DataFrame({"text": [panel.body]})
    drawn = [
        np.ravel(trace[axis])
        for trace in panel.body.data
        for axis in "xyz"
        if axis in trace and trace[axis] is not None
    ]
    return pd.DataFrame({"value": pd.to_numeric(pd.Series(np.concatenate(drawn, dtype=object)), errors="coerce")})


def unchanged(panel, whole):
    try:  # IPM prints its totals with five digits
        pd.testing.assert_frame_equal(numbers(panel), numbers(whole), rtol=1e-3, atol=1e-6, check_dtype=False)
    except AssertionError:
        return False
    return True


def words(panel):
    if isinstance(panel.body, Table):
        return " ".join([panel.caption, *panel.body.rows.get("note", [])])
    return panel.body if isinstance(panel.body, str) else panel.caption


@pytest.mark.parametrize("change", [cut_after, thinned])
@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("seed", range(2))
def test_cutting_or_thinning_a_log_changes_a_figure_only_if_the_figure_says_so(name, change, seed):
    whole, rng = run_of(name), random.Random(f"{name} {seed}")
    run = run_of(name, change, rng.randrange(1, whole.facts.ranks))
    filter = Filter(calls=tuple(rng.sample(calls_in(whole), 5))) if seed else EVERYTHING
    view = MatrixView(filter=filter)
    compared = [{panel.key: panel for panel in report.pair_panels(Pair(whole, one), view)} for one in (run, whole)]
    changed = 0
    for after, before in ((panels(run, filter), panels(whole, filter)), compared):
        for key, panel in after.items():
            if not unchanged(panel, before.get(key, dataclasses.replace(panel, body=""))):
                changed += 1
                assert SAYS_SO.search(words(panel)), key
    assert changed > 3

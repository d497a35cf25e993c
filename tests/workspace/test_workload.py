"""A centre's month, made of copies of a small log whose user, date and times are set by hand."""

import re
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy import sparse

from ipmviz.classify.identification import families
from ipmviz.classify.identification.families import Families
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.views.centre import bars as views
from ipmviz.workspace import workload
from ipmviz.workspace.conditions import meeting
from ipmviz.workspace.library import adding
from ipmviz.workspace.library.samples import load_samples
from ipmviz.workspace.workspace import SAMPLES_HIDDEN
from tests.support import case, sample, sample_bytes

# Name, the sample that it copies, user, day of December 2026, hours, the share in MPI, and its labels.
JOBS = [
    ("a1", "comd-lj-np8", "ann", 1, 1, 0.25, {"code": "ours", "input": "big"}),
    ("a2", "comd-lj-np8", "ann", 6, 1.1, 0.25, {"code": "ours", "input": "big"}),
    ("a3", "comd-lj-np8", "ann", 7, 3, 0.5, {"code": "ours", "input": "big"}),
    ("a4", "npb_cg-s-np8", "ann", 8, 1, 0.1, {"code": "ours", "input": "big"}),
    ("b1", "lulesh-s10-np27", "bob", 21, 2, 0.1, {}),
]


def job_log(copy_of, user, day, hours, share):
    wall, text = hours * 3600, sample_bytes(copy_of).decode()
    start = datetime(2026, 12, day, 12, tzinfo=UTC).timestamp()
    text = re.sub(r'username="[^"]*"', f'username="{user}"', text)
    text = re.sub(r'(stamp_init|start)="[^"]*"', rf'\1="{start:.0f}"', text)
    return re.sub(r"<perf [^>]*>", f'<perf wtime="{wall}" utime="{wall}" stime="0" mtime="{wall * share}" >', text)


@pytest.fixture
def centre(workspace, tmp_path, many_runs):
    load_samples(workspace)
    for name, *job, labels in JOBS:
        (tmp_path / f"{name}.xml").write_text(job_log(*job))
        adding.add_paths(workspace, [tmp_path / f"{name}.xml"], Pool(1), labels)
    adding.add_paths(workspace, [sample("faults-none-np16"), sample("faults-heavy_row-np16"), case("terse")], Pool(1))
    return workspace


def test_the_workload_adds_up_by_hand(centre, cli):
    cli("authorise", "ours")
    answer = cli("workload", "--json", "--where", "wall > 1min").json
    assert (answer["jobs"], answer["samples"], answer["core_hours"]) == (5, False, pytest.approx(8 * 6.1 + 54))

    def totals(by):
        return {(row[by], row["source"]): (row["jobs"], round(row["core_hours"], 6)) for row in answer[f"by_{by}"]}

    assert totals("code") == {("ours", "label"): (4, 48.8), ("lulesh", "verdict"): (1, 54)}
    assert totals("dwarf") == {(None, "label"): (4, 48.8), ("Unstructured Grids", "verdict"): (1, 54)}
    assert totals("user") == {("ann", "label"): (4, 48.8), ("bob", "verdict"): (1, 54)}
    weeks = {("2026-11-30", "label"): (2, 16.8), ("2026-12-07", "label"): (2, 32), ("2026-12-21", "verdict"): (1, 54)}
    assert totals("week") == weeks
    assert [(row["name"], round(row["wasted"], 6)) for row in answer["wasted"][:2]] == [("a3", 12), ("b1", 5.4)]
    assert [row["name"] for row in answer["unauthorised"]] == ["b1"]
    why = {row["name"]: row["why"] for row in answer["unusual"]}
    assert why.keys() == {"a3", "a4"}
    assert "took 10,800 s, against 3,600 s to 3,960 s" in why["a3"]
    assert "calls are at most" in why["a4"]


def test_unknown_runs_form_a_family_and_a_terse_one_is_not_identified(centre, cli):
    answer = cli("workload", "--json").json
    (family,) = answer["unknown_families"]
    assert set(family["runs"]) == {centre.find("faults-none-np16"), centre.find("faults-heavy_row-np16")}
    assert [row["jobs"] for row in answer["by_code"] if row["source"] == "not identified"] == [1]
    assert "8 jobs" in cli("workload").out


@pytest.mark.parametrize("by", views.GROUPINGS)
def test_every_bar_leads_to_the_runs_that_it_counts(samples, by):
    runs = workload.request(samples).get(Pool(1)).runs
    bars = [
        pair
        for trace in views.bars_panel(runs, by, "jobs").body.data
        if trace.type == "bar"
        for pair in zip(trace.customdata, trace["y" if by == "week" else "x"], strict=True)
    ]
    assert sum(count for _, count in bars) == len(runs)
    assert all(len(views.runs_of_bar(runs, bar, "jobs")[1]) == count for bar, count in bars)


def test_without_a_reference_the_runs_are_still_counted(workspace, cli):
    load_samples(workspace)
    workspace.library.set(SAMPLES_HIDDEN, True)
    adding.add_paths(workspace, [case("ring")], Pool(1))
    out = cli("workload").out
    assert "1 not identified" in out
    assert "no labelled runs" in out


def test_a_new_label_shows_in_the_next_workload(centre):
    workload.request(centre).get(Pool(1))
    centre.library.relabel(centre.find("b1"), {"code": "theirs"})
    runs = workload.request(centre).get(Pool(1)).runs.set_index("title")
    assert runs.loc["b1", ["code", "source"]].tolist() == ["theirs", "label"]


def test_conditions_as_people_type_them(centre, cli):
    runs = centre.runs().query("wall > 1000")
    for conditions, names in {
        "user=ann": "a1 a2 a3 a4",
        "User == ANN, Wall Time >= 2 h": "a3",
        "user!=ann": "b1",
        "wall>1:05:00 and wall<7201s": "a2 b1",
        "wall > 65 minutes; efficiency < 60 %": "a3",
        "core-hours>8,5 mpi share<0.3": "a2 b1",
        "date=2026-12-06": "a2",
        "date=December 2026, date<2027, date>2026-11": "a1 a2 a3 a4 b1",
        "date>2026-12": "",
        "date>6 Dec 2026, date<=Dec 8, 2026": "a3 a4",
        "date ≥ 2026/12/21": "b1",
        "ranks<1,000": "a1 a2 a3 a4 b1",
    }.items():
        assert " ".join(sorted(meeting(runs, conditions)["name"])) == names, conditions
    (row,) = cli("list", "--json", "--where", "user=bob").json
    assert [row[key] for key in ("date", "wall", "core_hours")] == ["2026-12-21", 7200, 54]
    assert (row["mpi_share"], row["efficiency"]) == pytest.approx((0.1, 0.9))


@pytest.mark.parametrize("conditions", ["date>01/02/2026", "efficiency<80", "wall>soon", "speed>3", "user>a", "wall"])
def test_a_condition_in_doubt_is_refused(workspace, conditions):
    with pytest.raises(InputError, match="write"):
        meeting(workspace.runs(), conditions)


def test_very_many_runs_get_the_families_that_a_few_would(monkeypatch):
    rng = np.random.default_rng(0)
    programs = np.repeat([0, 1, 2, 3], [90, 50, 9, 1])
    prints = (rng.random((4, 300)) < 0.1)[programs] * rng.uniform(0.8, 1, (150, 300))
    monkeypatch.setattr(families, "MOST_RUNS", 10)
    assert Families(np.ones(300), 0.5).group(sparse.csr_array(prints)).tolist() == (programs + 1).tolist()

"""A month of a small centre: copies of one log, with their accounting. The figures are worked out by hand."""

import os
import re
import tarfile

import pandas as pd
import pytest

import ipmviz
from ipmviz.dashboard.pages import library
from ipmviz.dashboard.settings import Settings
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.views.centre import bars, lists, overview, status
from ipmviz.workspace.conditions import meeting
from ipmviz.workspace.library.watching import Watch
from tests.support import sample_bytes

DECEMBER = 1796083200
# Each job's user, executable, day, share of MPI, allocated cores and state. All have 8 ranks and take an hour.
JOBS = {
    1: ("ann", "md", 1, 0.5, 8, "COMPLETED"),
    2: ("ann", "md", 2, 0.5, 8, "COMPLETED"),
    3: ("ann", "md", 3, 0.125, 8, "COMPLETED"),
    4: ("bob", "md", 4, 0.25, 32, "COMPLETED"),
    5: ("<b>cy", "ocean", 5, 0.25, 8, "FAILED"),
}


def log(number, user, executable, day, share):
    text = sample_bytes("comd-lj-np8").decode()
    text = re.sub(r'(stamp_init|start)="[^"]*"', rf'\1="{DECEMBER + day * 86400}"', text)
    text = re.sub(r"(<job [^>]*>)[^<]*", rf"\g<1>{number}", text)
    text = re.sub(r"(<cmdline [^>]*>)[^<]*", rf"\1./{executable} -n 4", text)
    return re.sub(r"<perf [^>]*>", f'<perf wtime="3600" utime="3600" stime="0" mtime="{3600 * share}" >', text)


@pytest.fixture
def centre(own_few_runs, tmp_path):
    """The reference runs count as the centre's too, so the conditions pick the project."""
    (folder := tmp_path / "spool").mkdir()
    rows = [
        "JobID|User|Account|State|Start|ElapsedRaw|AllocCPUS",
        f"6|dee|p|TIMEOUT|{DECEMBER}|7200|5",
        f"7|ann|p|COMPLETED|{DECEMBER}|3600|4",
        "8|",
    ]
    for number, (user, executable, day, share, cores, state) in JOBS.items():
        (folder / f"job{number}.xml").write_text(log(number, user, executable, day, share))
        rows.append(f"{number}|{user}|p|{state}|{DECEMBER + day * 86400}|3600|{cores}")
    (folder / "sacct.txt").write_text("\n".join(rows) + "\n")
    (folder / "bad.ipmviz").write_text("ipmviz-record 2\nrubbish\n")
    watch = Watch(own_few_runs, folder, 1)
    for now in (0, 5):
        watch.look()
        list(watch.take(Pool(1), now))
    return own_few_runs


def test_the_bill_the_waste_and_what_to_fix_first(centre):
    answer = ipmviz.workload("account=p")
    assert [answer[key] for key in ("jobs", "core_hours", "unrecorded_jobs", "unrecorded_core_hours")] == [5, 64, 2, 14]
    assert answer["waste"] == pytest.approx({"failed": 8, "unused": 24, "inefficient": 11, "failed_unrecorded": 10})
    first = [(row["user"], row["executable"], row["wasted"], row["loss"]) for row in answer["fix_first"]]
    assert first == [("bob", "md", 26, "unused"), ("ann", "md", 9, "inefficient"), ("<b>cy", "ocean", 8, "failed")]
    assert [answer["fix_first"][1][key] for key in ("earlier", "lately")] == [0.5, 0.125]
    row = ipmviz.runs().set_index("name").loc["job5"]
    assert row[["job", "account", "state", "executable", "core_hours_from"]].tolist() == [
        "5",
        "p",
        "FAILED",
        "ocean",
        "accounting",
    ]


def test_a_user_s_report_has_nobody_else_s_jobs(centre, cli, tmp_path):
    for name, conditions in (("ann.html", ["--where", "user=ann"]), ("all.html", [])):
        assert cli("workload", *conditions, "-o", tmp_path / name).status == 0
    own, whole = ((tmp_path / name).read_text() for name in ("ann.html", "all.html"))
    assert "down from 50% to 12%" in own
    assert "9 of 28 core-hours" in own
    assert not re.search(r"bob|ocean|job[45]|spool", own)
    assert "&lt;b&gt;cy" in whole
    assert (">dee<" in own, ">dee<" in whole) == (False, True)


def test_the_page_s_other_answers(centre):
    watched, failed = (panel.body.rows for panel in status.intake_panels(centre.library))
    assert watched["state"][0].startswith("watched")
    assert [re.search(r"bad.ipmviz|line \d", line)[0] for line in failed["problem"]] == ["bad.ipmviz", "line 4"]
    assert {row["code"] for row in ipmviz.workload("account=p")["by_code"]} == {"comd"}
    found = library._chosen(centre, Settings("code=comd&where=account%3Dp"))
    assert sorted(found["name"]) == [f"job{number}" for number in JOBS]


def made_up(*changes):
    """Runs of a workload, each a job of its own that wastes half of 10 core-hours."""
    usual = {"id": "a", "title": "a", "user": "ann", "executable": "md", "code": "md", "source": "label", "family": 0}
    usual |= {"core_hours": 10, "wasted": 5, "inefficient": 5, "failed": 0, "unused": 0, "job": "", "ranks": 2}
    usual |= {"finding": "", "site": "", "summary": "", "ending": "finished", "state": "COMPLETED", "wall": 1}
    return pd.DataFrame([usual | {"allocation": place} | change for place, change in enumerate(changes)])


def test_a_job_counts_under_each_of_its_programs():
    runs = made_up({}, {"allocation": 0}, {"allocation": 0, "executable": "post", "code": "post"})
    assert overview.fixes_panel(runs).body.rows["jobs"].tolist() == [1, 1]
    assert [bars.totals(runs, by)["jobs"].tolist() for by in ("code", "user")] == [[1, 1], [1]]


IMBALANCE = {"finding": "load-imbalance", "site": "a.c:1"}
LOST = {"wasted": 10, "failed": 10, "inefficient": 0}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ([IMBALANCE, {}, {}], "no known fault"),
        ([IMBALANCE, IMBALANCE, {}], "load-imbalance at a.c:1"),
        ([IMBALANCE | LOST | {"state": "TIMEOUT"}], "did not end well (TIMEOUT); also load-imbalance at a.c:1"),
        ([LOST | {"finding": "stuck", "site": "a.c:2", "ending": "crashed"}], "crashed at a.c:2"),
    ],
)
def test_the_cause_is_that_of_the_waste(changes, cause):
    assert overview.fixes_panel(made_up(*changes)).body.rows["cause"].tolist() == [cause]


def test_a_job_that_accounting_saw_end_is_not_running():
    runs = made_up(*({"ending": "running", "state": state, "job": state} for state in ("NODE_FAIL", "RUNNING", "")))
    assert status.running_panel(runs).body.rows["job"].tolist() == ["RUNNING", ""]


def test_jobs_without_a_log_add_up_by_user():
    jobs = pd.DataFrame({"user": [f"u{n}" for n in range(30)], "core_hours": range(30), "state": "COMPLETED"})
    (panel,) = lists.unrecorded_panels(jobs.assign(state=jobs["state"].mask(jobs["user"] == "u3", "FAILED")))
    assert panel.body.rows.iloc[[0, -1]].to_numpy().tolist() == [["u29", 1, 29, 0], ["10 others", 10, 45, 3]]


def test_a_condition_names_one_user():
    runs = made_up({"user": "ann"}, {"user": "Ann"}, {"user": "bob"})
    found = [meeting(runs, f"user={name}")["user"].tolist() for name in ("ann", "Ann", "BOB", "'a,b'")]
    assert found == [["ann"], ["Ann"], ["bob"], []]
    with pytest.raises(InputError, match="takes one user"):
        meeting(runs, "user=ann,bob")


@pytest.mark.skipif(os.geteuid() != 0, reason="Giving a file away needs root")
def test_a_user_cannot_change_the_bill_or_a_label_through_the_spool(workspace, tmp_path):
    (folder := tmp_path / "spool").mkdir()
    folder.chmod(0o3733)
    for number, name in enumerate(["spool/centre.txt", "spool/user.txt", "packed.txt"], 1):
        (tmp_path / name).write_text(f"JobID|User|CPUTimeRAW\n{number}|ann|3600\n")
    with tarfile.open(folder / "user.tar", "w") as archive:
        archive.add(tmp_path / "packed.txt", "packed.txt")
    (folder / "job.xml").write_bytes(sample_bytes("comd-lj-np8"))
    (folder / "labels.csv").write_text("file,code\njob.xml,harmless\n")
    for path in [*folder.glob("user.*"), folder / "labels.csv"]:
        os.chown(path, 61001, 61001)
    watch = Watch(workspace, folder, 1)
    for now in (0, 5):
        watch.look()
        list(watch.take(Pool(1), now))
    assert (workspace.jobs()["job"].tolist(), workspace.runs()["code"].tolist()) == (["1"], [""])
    assert len(status.intake_panels(workspace.library)[1].body.rows) == 2

"""Files of sacct's, and their join with runs. The bills are added up by hand."""

import gzip
import io
import json
import time

import pandas as pd
import pytest

from ipmviz.analysis.centre.allocations import merged
from ipmviz.analysis.centre.joining import joined, unrecorded
from ipmviz.errors import InputError
from ipmviz.logs.accounting import reading
from ipmviz.logs.files.content import Content
from ipmviz.storage import accounting

HEADER = "JobID|JobIDRaw|JobName|User|Account|Partition|State|Start|Elapsed|AllocCPUS"
ROWS = """\
10|10|md|ann|bio|big|COMPLETED|2026-03-01T10:00:00|02:00:00|8
10.batch|10.batch|batch||bio||COMPLETED|2026-03-01T10:00:00|02:00:00|8
10.0|10.0|lmp||bio||COMPLETED|2026-03-01T10:00:00|01:00:00|4
10.1|10.1|lmp||bio||COMPLETED|2026-03-01T11:00:00|01:00:00|4
11_0|12|scan|bob|geo|small|CANCELLED by 1001|2026-03-01T12:00:00|00:30:00|2
11_1|11|scan|bob|geo|small|TIMEOUT|2026-03-01T12:00:00|1-00:00:00|2
11_[2-9%2]|13|scan|bob|geo|small|PENDING|Unknown|00:00:00|2
14|14|again|ann|bio|big|REQUEUED|2026-03-02T08:00:00|00:15:00|4
14|14|again|ann|bio|big|COMPLETED|2026-03-02T08:20:00|01:00:00|4
15+0|15|both|cy|geo|big|COMPLETED|2026-03-03T00:00:00|01:00:00|1
15+1|16|both|cy|geo|small|COMPLETED|2026-03-03T00:00:00|01:00:00|2
10|10|later|bob|geo|big|COMPLETED|2026-11-01T10:00:00|03:00:00|1
"""
CLEAN = f"{HEADER}\n{ROWS}"
BILL = [16, 1, 48, 1, 4, 1, 2, 3]


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    set_zone("UTC")
    yield set_zone
    monkeypatch.undo()
    time.tzset()


def read(text):
    return reading.read(Content(io.BufferedReader(io.BytesIO(text if isinstance(text, bytes) else text.encode()))))


def table(change, sep="|", **options):
    rows = pd.read_csv(io.StringIO(CLEAN), sep="|", dtype=str, keep_default_na=False)
    return change(rows).to_csv(sep=sep, index=False, **options)


def test_a_clean_file():
    result = read(CLEAN)
    jobs = result.jobs.to_pandas()
    assert (jobs["core_hours"].tolist(), result.bad) == (BILL, 0)
    assert jobs["steps"].tolist() == [2, *[0] * 7]
    assert jobs.loc[1, ["job", "number", "user", "state", "started"]].tolist() == [
        "11_0",
        12,
        "bob",
        "CANCELLED",
        1772366400,
    ]


SAVED = {
    "other order": table(lambda rows: rows[rows.columns[::-1]]),
    "lower case": table(lambda rows: rows.rename(columns=str.lower)),
    "--parsable": CLEAN.replace("\n", "|\n"),
    "spreadsheet": table(lambda rows: rows.assign(JobName='a;"b"', Start=rows["Start"].str.replace("T", " ")), ";"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "title and empty rows": f"March\n\n{HEADER}\n\n{ROWS}\n|||||||||\n",
    "no last line break": CLEAN.rstrip(),
    "compressed": gzip.compress(CLEAN.encode()),
    "separator in a name": CLEAN.replace("|md|", "|m|d|").replace("|scan|", "|a|b|c|"),
    "line break in a name": CLEAN.replace("|md|", "|m\nd\n|"),
    "resources": table(lambda rows: rows.assign(AllocTRES="billing=9,cpu=" + rows.pop("AllocCPUS") + ",node=1")),
    "two calls": "".join(
        table(lambda rows, part=part, step=step: rows[part][rows.columns[::step]])
        for part, step in ((slice(4), 1), (slice(4, None), -1))
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_as_people_save_it(name):
    result = read(SAVED[name])
    pd.testing.assert_frame_equal(result.jobs.to_pandas(), read(CLEAN).jobs.to_pandas())
    assert result.problems == ()


def test_bad_rows_are_counted_and_named():
    text = CLEAN.replace("00:15:00", "soon").replace("2026-11-01", "2026-02-30") + "17|17|cut|ann"
    result = read(text)
    assert [problem.partition(":")[0] for problem in result.problems] == ["line 9", "line 13", "line 14"]
    assert (result.bad, sum(result.jobs["core_hours"].to_pylist())) == (3, sum(BILL) - 4)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n1|a|b|c|2|COMPLETED|0:0\n", "--format="),
        ("JobID   State  Elapsed AllocCPUS\n------ ----- ------- -----\n", "--parsable2"),
        (CLEAN.replace("2026-", "26/").replace("11_[2-9%2]", "x"), "its start cannot be read"),
        ("JobID,User,CPUTimeRAW\n10.0,ann,3600\n11.0,bob,60\n", "is a step's"),
        ('{"meta": {"Slurm": {}}, "jobs": [{"job_id": 1', "cut off"),
    ],
)
def test_what_cannot_be_billed_is_refused(text, remedy):
    with pytest.raises(InputError, match=remedy):
        read(text)


def test_the_json_of_newer_releases():
    def number(value):
        return {"set": value is not None, "infinite": False, "number": value or 0}

    job = {
        "job_id": 12,
        "array": {"job_id": 11, "task_id": number(0)},
        "het": {"job_id": 0, "job_offset": number(None)},
        "user": "bob",
        "account": "geo",
        "partition": "small",
        "state": {"current": ["CANCELLED"]},
        "time": {"start": 1772366400, "elapsed": 1800},
        "tres": {"allocated": [{"type": "mem", "count": 99}, {"type": "cpu", "count": 2}]},
    }
    result = read(json.dumps({"jobs": [job, {"job_id": 3}]}) * 2)
    assert (
        result.jobs.to_pandas()
        .drop(columns="local")
        .loc[0]
        .equals(read(CLEAN).jobs.to_pandas().drop(columns="local").loc[1])
    )
    assert (len(merged([result.jobs])), result.bad) == (1, 2)


def bill(*texts):
    return sorted(merged([read(text).jobs for text in texts])["core_hours"])


def test_a_job_counts_once_however_often_it_is_listed(zone):
    running = f"{HEADER}\n10|10|md|ann|bio|big|RUNNING|2026-03-01T10:00:00|00:10:00|8\n"
    others = [
        running,
        CLEAN,
        table(lambda rows: rows.drop(columns="JobID")),
        table(lambda rows: rows.drop(columns="JobIDRaw")),
    ]
    for other in [*others, table(lambda rows: rows.drop(columns="Start"))]:
        assert bill(CLEAN, other) == bill(other, CLEAN) == sorted(BILL)
    assert bill(*[table(lambda rows: rows.drop(columns="Start"))] * 2) == sorted(BILL)
    here = read(CLEAN).jobs
    zone("IST-5:30")
    assert sorted(merged([here, read(CLEAN).jobs])["core_hours"]) == sorted(BILL)


def one_job(*rows, header="JobID|User|State|Start|ElapsedRaw|AllocCPUS"):
    return read("\n".join([header, *rows, ""])).jobs


def test_the_days_of_a_truncated_job_are_one_job():
    days = [
        one_job("7|ann|RUNNING|2026-03-01T18:00:00|21600|2"),
        one_job("7|ann|RUNNING|2026-03-02T00:00:00|86400|2"),
        one_job("7|ann|RUNNING|2026-03-03T00:00:00|86400|2"),
        one_job("7|ann|TIMEOUT|2026-03-04T00:00:00|3600|2"),
    ]
    two_days = one_job("7|ann|RUNNING|2026-03-02T00:00:00|172800|2")
    for files in (days, days[::-1], [*days, two_days]):
        assert merged(files)[["state", "core_hours"]].to_numpy().tolist() == [["TIMEOUT", 2 * (6 + 24 + 24 + 1)]]


def test_a_resized_job_is_one_job_and_one_that_restarts_at_once_is_two():
    for state, expected in (("RESIZING", [10]), ("REQUEUED", [8, 2])):
        jobs = one_job(f"7|ann|{state}|2026-03-01T10:00:00|3600|8", "7|ann|COMPLETED|2026-03-01T11:00:00|3600|2")
        assert merged([jobs])["core_hours"].tolist() == expected


def test_a_file_with_fewer_columns_takes_nothing_away():
    scant = table(lambda rows: rows[["JobID", "JobIDRaw", "Start", "Elapsed", "AllocCPUS"]][rows["User"] != ""])
    columns, full = ["job", "user", "account", "state", "steps", "core_hours"], read(CLEAN).jobs
    for files in ([full, read(scant).jobs], [read(scant).jobs, full]):
        assert merged(files)[columns].to_numpy().tolist() == merged([full])[columns].to_numpy().tolist()


def test_two_days_in_one_file_without_starts():
    jobs = one_job("7|RUNNING|3600", "7|COMPLETED|7200", header="JobID|State|CPUTimeRAW")
    assert merged([jobs])["core_hours"].tolist() == [2]


RUNS = pd.DataFrame(
    [
        ("10", "", "ann", "2026-03-01 10:00:05", 3500, 4),
        ("10", "", "ann", "2026-03-01 11:00:05", 3500, 4),
        ("10", "", "bob", "2026-11-01 10:00:01", 10000, 1),
        ("12", "11_0", "bob", "2026-03-01 12:00:02", 1700, 2),
        ("14", "", "ann", "2026-03-02 08:20:03", 3500, 4),
        ("16", "", "cy", "2026-03-03 00:00:03", 3500, 3),
        ("10", "", "ann", "2026-06-01 10:00:00", 1800, 2),  # a third job of that id, which the file lacks
        ("", "", "ann", "2026-03-01 10:00:05", 3600, 5),
    ],
    columns=["job", "array_task", "user", "started", "wall", "cores"],
).assign(
    started=lambda runs: [pd.Timestamp(one).timestamp() for one in runs["started"]],
    core_hours=lambda runs: runs["cores"] * runs["wall"] / 3600,
)


@pytest.mark.parametrize(("here", "without"), [("UTC", []), ("UTC", ["JobIDRaw"]), ("EST5", []), ("JST-9", [])])
def test_each_run_finds_its_job_and_the_bill_adds_up(zone, here, without):
    zone(here)
    jobs = merged([read(table(lambda rows: rows.drop(columns=without))).jobs])
    runs = joined(RUNS, jobs)
    assert runs["core_hours"].tolist() == pytest.approx([8, 8, 3, 1, 4, 3, 1, 5])
    assert runs["core_hours_from"].tolist() == ["accounting"] * 6 + ["log"] * 2
    assert runs["job"].tolist() == ["10", "10", "10", "11_0", "14", "15", "10", ""]
    assert runs["unused"].tolist() == pytest.approx([*(runs["core_hours"] - RUNS["core_hours"])[:6], 0, 0])
    assert unrecorded(runs, jobs)[["job", "core_hours"]].to_numpy().tolist() == [["11_1", 48], ["14", 1]]


def test_cores_are_not_called_unused_while_an_unrecorded_step_may_have_run():
    assert joined(RUNS[:1], merged([read(CLEAN).jobs]))["unused"][0] == pytest.approx(4 * 3500 / 3600)


def test_nor_are_those_that_accounting_saw_busy():
    jobs = merged([read(table(lambda rows: rows.assign(TotalCPU="15:00:00"))).jobs])
    assert joined(RUNS[:2], jobs)["unused"].sum() == pytest.approx(16 - 15)


def test_the_library_keeps_it_and_repairs_it(workspace, cli, tmp_path):
    path = tmp_path / "sacct.txt"
    path.write_text(CLEAN[: CLEAN.index("14|14")] + "oops\n")
    assert "line 9" in cli("add", path).err
    path.write_text(CLEAN + "oops\n")
    assert "8 jobs" in cli("add", path).out
    assert "already" in cli("add", path).out
    path.unlink()
    (stored,) = (workspace.library_folder / "accounting").iterdir()
    (stored / "jobs.arrow").write_bytes(b"damaged")
    ((ledger, jobs),) = accounting.tables(workspace.library)
    assert (jobs["core_hours"].to_pylist(), ledger.bad) == (BILL, 1)


def test_it_is_no_log(cli, tmp_path):
    (tmp_path / "sacct.txt").write_text(CLEAN)
    assert "ipmviz add" in cli("info", tmp_path / "sacct.txt").err

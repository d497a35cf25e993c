"""A year of a mid-sized centre: a million rows of accounting, and 50,000 runs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

from benchmarks.material import Material
from benchmarks.measure import Line, in_turns, scaled
from ipmviz.analysis.centre.joining import FROM_ACCOUNTING, joined
from ipmviz.parallel import Pool
from ipmviz.workspace.library import adding
from ipmviz.workspace.workspace import Workspace

JOBS, RUNS = 333_334, 50_000  # each job has a row, and so have its batch script and one step
NEW_YEAR = 1767225600


def year() -> pd.DataFrame:
    random = np.random.default_rng(0)
    users = random.integers(0, 800, JOBS)
    return pd.DataFrame(
        {
            "job": (4_000_000 + np.arange(JOBS)).astype(str),
            "user": [f"user{one}" for one in users],
            "account": [f"project{one // 8}" for one in users],
            "started": NEW_YEAR + np.sort(random.integers(0, 365 * 86400, JOBS)),
            "wall": random.integers(60, 86400, JOBS),
            "cores": 2 ** random.integers(0, 11, JOBS),
            "state": random.choice(
                ["COMPLETED", "FAILED", "TIMEOUT", "CANCELLED by 1001"], JOBS, p=[0.8, 0.1, 0.05, 0.05]
            ),
        }
    )


def write_accounting(jobs: pd.DataFrame, path: Path) -> Path:
    start, end = (jobs["started"] + more for more in (0, jobs["wall"]))
    columns = {
        "JobID": jobs["job"],
        "JobIDRaw": jobs["job"],
        "JobName": "simulation",
        "User": jobs["user"],
        "Account": jobs["account"],
        "Partition": "compute",
        "State": jobs["state"],
        **{
            name: times.to_numpy().astype("datetime64[s]").astype(str)
            for name, times in (("Start", start), ("End", end))
        },
        "ElapsedRaw": jobs["wall"],
        "AllocCPUS": jobs["cores"],
        "NNodes": jobs["cores"] // 64 + 1,
        "ExitCode": "0:0",
    }
    rows = pd.DataFrame(columns)
    steps = [
        rows.assign(JobID=rows["JobID"] + step, JobIDRaw=rows["JobID"] + step, User="", Partition="")
        for step in (".batch", ".0")
    ]
    pd.concat([rows, *steps]).sort_index(kind="stable").to_csv(path, sep="|", index=False)
    return path


def accounting(material: Material) -> Iterator[Line]:
    jobs = year()
    path, recorded = write_accounting(jobs, material.folder / "sacct.txt"), jobs.sample(RUNS, random_state=0)
    runs = recorded.assign(
        array_task="", started=recorded["started"] + 3.0, core_hours=recorded.eval("cores * wall / 3600")
    )

    def with_arrow(_: int) -> None:
        pyarrow.csv.read_csv(path, parse_options=pyarrow.csv.ParseOptions(delimiter="|"))

    def take_in(turn: int) -> None:
        workspace = Workspace.at(material.folder / f"centre-{turn}")
        adding.add_paths(workspace, [path], Pool(1))
        assert (joined(runs, workspace.jobs())["core_hours_from"] == FROM_ACCOUNTING).all()

    work = "Read and store a million rows of accounting, and join 50,000 runs, against `pyarrow.csv`"
    yield scaled(work, *in_turns(take_in, with_arrow, 5), 5)

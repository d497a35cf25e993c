"""Which allocation each run belongs to, and its share of what that cost."""

import numpy as np
import pandas as pd

from ipmviz.analysis.centre.allocations import MOST_ZONES, ZONE_STEP

NO_ALLOCATION = -1
SLACK = 120  # seconds by which the clocks of a node and of the scheduler may differ
FROM_ACCOUNTING, FROM_LOG = "accounting", "log"


def joined(runs: pd.DataFrame, jobs: pd.DataFrame) -> pd.DataFrame:
    """`runs` with: allocation (the job's `whole`), account, partition, state, core_hours_from, used and unused.

    Accounting decides the job's id, the user and the core-hours, which the job's runs share. `used` are the core-hours
    that the log shows, and `unused` the run's share of those for which neither a log nor accounting shows any use.
    """
    rows = _rows_of(runs, jobs)
    own, job = runs[rows >= 0], jobs.iloc[rows[rows >= 0]].set_axis(runs.index[rows >= 0])
    whole = job["whole"]
    billed, busy = (np.bincount(jobs["whole"], jobs[name].fillna(0))[whole] for name in ("core_hours", "cpu_hours"))
    logged = own["core_hours"].fillna(0)
    share = (logged / logged.groupby(whole).transform("sum")).fillna(1 / logged.groupby(whole).transform("size"))
    cost = share * billed
    # While a step without a log ran, it may have used all the cores.
    timed = own["wall"].groupby(whole)
    all_seen = timed.transform("count") >= np.maximum(job["steps"], timed.transform("size"))
    seen = (timed.transform("sum") / job["wall"]).clip(0, 1).fillna(0).mask(all_seen, 1)
    unused = np.minimum(cost * seen - logged, cost - share * busy).clip(lower=0)

    def column(values: pd.Series, others: object) -> pd.Series:
        return values.reindex(runs.index).fillna(others)

    def words(name: str) -> pd.Series:
        return job[name].astype("str").replace("", None)

    return runs.assign(
        allocation=column(whole, NO_ALLOCATION).astype(int),
        job=column(job["job"].str.replace(r"\+.*", "", regex=True), runs["job"]),
        user=column(words("user"), runs["user"]),
        **{name: column(words(name), "").astype("str") for name in ("account", "partition", "state")},
        core_hours=column(cost, runs["core_hours"]),
        core_hours_from=pd.Series(np.where(rows >= 0, FROM_ACCOUNTING, FROM_LOG), runs.index, "str").where(
            (rows >= 0) | runs["core_hours"].notna(), ""
        ),
        used=column(np.minimum(own["core_hours"], cost - unused), runs["core_hours"]),
        unused=column(unused, 0),
    )


def unrecorded(runs: pd.DataFrame, jobs: pd.DataFrame) -> pd.DataFrame:
    """The jobs without any of the `joined` runs, one row for each."""
    recorded = np.zeros(len(jobs) + 1, bool)
    recorded[runs["allocation"]] = True
    cost = np.bincount(jobs["whole"], jobs["core_hours"].fillna(0), len(jobs))
    rest = jobs.assign(core_hours=cost)[(jobs["whole"] == jobs.index) & ~recorded[:-1]]
    return rest[["job", "user", "account", "partition", "state", "started", "wall", "core_hours"]]


def _rows_of(runs: pd.DataFrame, jobs: pd.DataFrame) -> np.ndarray:
    """For each run, its row among the jobs, or NO_ALLOCATION."""
    rows = np.full(len(runs), NO_ALLOCATION)
    if jobs.empty:
        return rows
    own = runs[["job", "array_task", "user", "started"]].reset_index(drop=True).rename_axis("run").reset_index()
    digits = own["job"].str.replace(r"\..*", "", regex=True)  # IPM may add the step
    own["number"] = digits.where(digits.str.fullmatch(r"\d{1,12}"), "-2").astype("int64[pyarrow]").to_numpy(np.int64)
    own["job"] = own["array_task"].where(own["array_task"] != "", own["job"])
    tasks = own[own["job"].str.contains("_", regex=False)]
    by_number, by_name = jobs[np.isin(jobs["number"], own["number"])], jobs[jobs["job"].isin(tasks["job"])]
    pairs = pd.concat(
        ours.merge(theirs.rename_axis("row").reset_index(), on=key, suffixes=("", " of job"))
        for ours, theirs, key in ((own, by_number, "number"), (tasks, by_name, "job"))
    ).drop_duplicates(["run", "row"], ignore_index=True)
    after, wall = pairs["started"] - pairs["started of job"], pairs["wall"].fillna(0)
    # A job that was still running when sacct was asked may have gone on for any time.
    wall = wall.where(pairs["state"] != "RUNNING", np.maximum(wall, 30 * 86400))
    their_user = pairs["user of job"].astype("str")
    stranger = (pairs["user"] != their_user) & (pairs["user"] != "") & (their_user != "")
    local = pairs["local"] & ~stranger & (pairs["state"] != "REQUEUED")
    after -= _zone(after[local], wall) * pairs["local"]
    outside = np.maximum(-after, after - wall).clip(lower=0)
    # Only one of the two zones may have summer time.
    hours_off = local & (_inside(after - 3600, wall) | _inside(after + 3600, wall))
    alone = ~pairs["run"].duplicated(keep=False)
    fits = (outside <= SLACK) | hours_off | (after.isna() & alone & ~stranger)
    ranked = pairs.assign(far=outside > SLACK, stranger=stranger, outside=outside, after=after.abs())[fits]
    best = ranked.sort_values(["far", "stranger", "outside", "after"]).drop_duplicates("run")
    rows[best["run"]] = best["row"]
    return rows


def _inside(after: pd.Series, wall: pd.Series) -> pd.Series:
    return after.between(-SLACK, wall[after.index] + SLACK)


def _zone(after: pd.Series, wall: pd.Series) -> float:
    """By how much the scheduler's time zone is not this machine's. Most runs start soon after their jobs do."""
    after = after[after.abs() <= MOST_ZONES]
    shifts = ((after + SLACK) // ZONE_STEP * ZONE_STEP).mode()
    return float(max([0.0, *shifts[:1]], key=lambda shift: _inside(after - shift, wall).sum()))

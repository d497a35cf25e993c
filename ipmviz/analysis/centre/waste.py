"""The core-hours that gave no result, and the programs that lose the most."""

from enum import StrEnum

import numpy as np
import pandas as pd

from ipmviz.analysis.centre.joining import NO_ALLOCATION
from ipmviz.model.jobs import FAILED, UNDER_WAY
from ipmviz.model.run import Ending

GROUP = ["user", "executable"]
TREND_POINTS, MOST_RECENT = 8, 5


class Loss(StrEnum):
    """The columns that add up to `wasted`."""

    FAILED = "failed"  # the job hung or failed
    UNUSED = "unused"  # cores that were allocated and never used
    INEFFICIENT = "inefficient"  # what the parallel efficiency leaves of the rest


def losses(runs: pd.DataFrame) -> pd.DataFrame:
    """Of `joined` runs. Columns: each Loss, and `wasted`, which is NaN if nothing of the run can be judged."""
    ended_badly = runs["ending"].isin([Ending.ABORTED, Ending.CRASHED, Ending.KILLED]) | runs["state"].isin(FAILED)
    failed = ended_badly | (runs["finding"] == "stuck")
    inefficient = (runs["used"] * (1 - runs["efficiency"])).mask(runs["shared_cores"])
    parts = pd.DataFrame(
        {
            Loss.FAILED: runs["core_hours"].where(failed),
            Loss.UNUSED: runs["unused"].where(~failed & (runs["unused"] > 0)),
            Loss.INEFFICIENT: inefficient.where(~failed),
        }
    ).rename(columns=str)
    return parts.fillna(0).assign(wasted=parts.sum(axis="columns", min_count=1))


def first_of_job(runs: pd.DataFrame, *within: pd.Series) -> pd.Series:
    """Whether no earlier run has its job, and its values of `within`. Without accounting, each run is a job."""
    return (runs["allocation"] == NO_ALLOCATION) | ~pd.concat([runs["allocation"], *within], axis=1).duplicated()


def job_count(runs: pd.DataFrame) -> int:
    return int(first_of_job(runs).sum())


def running(runs: pd.DataFrame) -> pd.DataFrame:
    """A log cannot say that its node has failed, but accounting does."""
    return runs[(runs["ending"] == Ending.RUNNING) & runs["state"].isin(["", *UNDER_WAY])]


def worst_groups(runs: pd.DataFrame, most: int) -> pd.DataFrame:
    """By GROUP, from runs in the order of time.

    Columns: GROUP, jobs, core_hours, wasted, `loss` (the largest), the commonest `finding` with its `site`, the
    `summary`, `id`, `ending` and `state` of the latest such run, `shares` (of waste, over time), and those shares
    `earlier` and `lately`.
    """
    losing = runs[runs["wasted"] > 0].groupby(GROUP)["wasted"].sum().nlargest(most)
    chosen = runs[runs["user"].isin(losing.index.unique(0)) & runs["executable"].isin(losing.index.unique(1))]
    groups = chosen.groupby(GROUP)
    columns = [*GROUP, "jobs", "core_hours", "wasted", "loss", "finding", "site", "summary", "id", "ending", "state"]
    rows = [(*key, *_of_group(groups.get_group(key))) for key in losing.index]
    return pd.DataFrame(rows, columns=[*columns, "shares", "earlier", "lately"])


def _of_group(runs: pd.DataFrame) -> tuple:
    loss = str(runs[[*map(str, Loss)]].sum().idxmax())
    # The finding is that of the runs that make up the largest loss.
    costs = runs.groupby(["finding", "site"])[loss].sum()
    finding = costs.groupby("finding").sum().idxmax()
    site = costs[finding].idxmax()
    example = runs[(runs["finding"] == finding) & (runs["site"] == site) & (runs[loss] > 0)].iloc[-1]
    sums = runs[["core_hours", "wasted"]].to_numpy()[runs["wasted"].notna() & (runs["core_hours"] > 0)]
    recent = min(max(len(sums) // 4, 1), MOST_RECENT)

    def share(part: np.ndarray) -> float:
        return float(part[:, 1].sum() / part[:, 0].sum()) if len(part) else np.nan

    shares = [share(part) for part in np.array_split(sums, min(len(sums), TREND_POINTS))]
    return (
        *(job_count(runs), runs["core_hours"].sum(), runs["wasted"].sum(), loss, finding, site),
        *(example["summary"] if finding else "", *example[["id", "ending", "state"]]),
        *(shares, share(sums[:-recent]), share(sums[-recent:])),
    )

"""The jobs of all files of accounting as one table, in which each allocation stands once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ipmviz.model.jobs import JOBS, NAMES, NO_NUMBER, UNDER_WAY

# Time zones differ by multiples of this, and by no more than that.
ZONE_STEP, MOST_ZONES = 900, 26 * 3600


def merged(files: Sequence[pa.Table]) -> pd.DataFrame:
    """The oldest file comes first. `whole` is the row that stands for the job: a heterogeneous one has several."""
    jobs = pa.concat_tables([JOBS.empty_table(), *files]).to_pandas(categories=list(NAMES))
    jobs["file"] = np.repeat(np.arange(len(files)), [len(one) for one in files])
    # One file may have only JobID, and another only JobIDRaw.
    if (jobs["number"] == NO_NUMBER).any():
        jobs = _once(jobs, pd.factorize(jobs["job"])[0])
    jobs = _once(jobs, np.where(jobs["number"] == NO_NUMBER, -1 - np.arange(len(jobs)), jobs["number"]))
    jobs = jobs.drop(columns="file").reset_index(drop=True)
    parts = jobs[jobs["job"].str.contains("+", regex=False)]
    leaders = [parts["job"].str.replace(r"\+.*", "", regex=True), parts["started"].fillna(0)]
    whole = np.arange(len(jobs))
    whole[parts.index] = parts.index.to_series().groupby(leaders).transform("min")
    return jobs.assign(whole=whole)


def _once(jobs: pd.DataFrame, key: np.ndarray) -> pd.DataFrame:
    """Of the rows with one key and one start, the one that knows most. Ids come round again, and jobs are requeued."""
    ordered = np.sort(key)
    if not len(repeated := np.unique(ordered[1:][ordered[1:] == ordered[:-1]])):
        return jobs
    chosen = np.isin(key, repeated)
    rows = jobs[chosen].assign(key=key[chosen], over=lambda rows: ~rows["state"].isin(UNDER_WAY))
    timed, untimed = rows[rows["started"].notna()], rows[rows["started"].isna()]
    # Without a start, only its place among the job's rows in its file tells one time that it ran from another.
    untimed = untimed[~untimed["key"].isin(timed["key"])].drop_duplicates(["key", "file", "state", "core_hours"])
    untimed = untimed.assign(attempt=untimed.groupby(["key", "file"]).cumcount())
    # Files that were made under different time zones disagree on the start.
    timed = timed.assign(beat=timed["started"] % ZONE_STEP).sort_values(["key", "beat", "started"])
    gap = timed["started"].diff()
    shifted = (
        (gap <= MOST_ZONES) & (timed["file"].diff() != 0) & (timed["local"] | timed["local"].shift(fill_value=False))
    )
    same = (timed["key"].diff() == 0) & (timed["beat"].diff() == 0) & ((gap == 0) | shifted)
    rows = pd.concat([timed.assign(attempt=(~same).cumsum()), untimed])
    rows = rows.assign(numbered=rows["number"] != NO_NUMBER, zoned=~rows["local"])
    rows = rows.sort_values(["over", "core_hours", "numbered", "zoned", "file"], kind="stable")
    kept = rows.drop_duplicates(["key", "attempt"], keep="last").index
    return jobs[~chosen | jobs.index.isin(kept)]

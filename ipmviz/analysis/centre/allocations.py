"""The jobs of all files of accounting as one table, in which each allocation stands once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ipmviz.model.jobs import JOBS, NAMES, NO_NUMBER, UNDER_WAY

# Time zones differ by multiples of this, and by no more than that.
ZONE_STEP, MOST_ZONES = 900, 26 * 3600
_DAY = 86400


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
    untimed = untimed[untimed["over"] | ~untimed.duplicated(["key", "file"], keep="last")]
    untimed = untimed.assign(attempt=untimed.groupby(["key", "file"]).cumcount())
    # Files that were made under different time zones disagree on the start.
    timed = timed.assign(beat=timed["started"] % ZONE_STEP).sort_values(["key", "beat", "started"])
    gap = timed["started"].diff()
    shifted = (
        (gap <= MOST_ZONES) & (timed["file"].diff() != 0) & (timed["local"] | timed["local"].shift(fill_value=False))
    )
    # A job's next day under --truncate also starts a whole number of steps later.
    shifted &= (gap != timed["wall"].shift()) | ((timed["wall"].diff() == 0) & (gap != _DAY))
    same = (timed["key"].diff() == 0) & (timed["beat"].diff() == 0) & ((gap == 0) | shifted)
    rows = pd.concat([timed.assign(attempt=(~same).cumsum()), untimed])
    rows = rows.assign(numbered=rows["number"] != NO_NUMBER, zoned=~rows["local"])
    rows = rows.sort_values(["over", "core_hours", "numbered", "zoned", "file"], kind="stable")
    # A file may lack columns that another has.
    attempts = [rows["key"], rows["attempt"]]
    for name in NAMES:
        rows[name] = rows[name].where(rows[name] != "").groupby(attempts).ffill().fillna(rows[name])
    rows[["steps", "cpu_hours"]] = rows[["steps", "cpu_hours"]].groupby(attempts).transform("max")
    kept = _in_one_piece(rows.drop_duplicates(["key", "attempt"], keep="last"))
    return pd.concat([jobs[~chosen], kept[jobs.columns]]).sort_index()


def _in_one_piece(rows: pd.DataFrame) -> pd.DataFrame:
    """sacct has several rows for a job that was resized, and with --truncate one for each span of time."""
    rows = rows.sort_values(["key", "started"])
    end = rows["started"] + rows["wall"]
    before, reached = rows.shift(), end.groupby(rows["key"]).cummax().shift()
    goes_on = (rows["key"] == before["key"]) & (rows["user"] == before["user"]) & (rows["started"] <= reached)
    goes_on &= before["state"].isin([*UNDER_WAY, "RESIZING"]) | (rows["state"] == before["state"])
    if not goes_on.any():
        return rows
    new = ((end - reached) / rows["wall"]).clip(0, 1).fillna(0).where(goes_on, 1)
    piece, amounts = (~goes_on).cumsum(), ["wall", "core_hours"]
    rows[amounts] = rows[amounts].mul(new, axis="index").groupby(piece).transform("sum")
    rows["state"] = rows["state"].where(new > 0).groupby(piece).transform("last")
    rows[["steps", "cpu_hours"]] = rows[["steps", "cpu_hours"]].groupby(piece).transform("max")
    return rows[~goes_on]

"""The runs that a page opens on when its URL names none."""

import pandas as pd

from ipmviz.errors import InputError
from ipmviz.storage.labels import MINE


def worth_seeing(runs: pd.DataFrame) -> pd.DataFrame:
    """The user's own, newest first; then the samples, the largest of each code in turn."""
    mine = runs["collection"] == MINE
    samples = runs[~mine].sort_values(["ranks", "entries"], ascending=False)
    place = samples.groupby("code").cumcount().sort_values(kind="stable")
    return runs.loc[runs["added"][mine].sort_values(ascending=False, kind="stable").index.append(place.index)]


def first_run(runs: pd.DataFrame) -> str:
    if runs.empty:
        raise InputError("The library has no runs; drop some logs here, or show the samples in the Library.")
    ordered = worth_seeing(runs)
    return str(ordered["id"].iloc[int((ordered["entries"] > 0).argmax())])


def partner(runs: pd.DataFrame, run_id: str) -> str:
    """Another run, of the same code and rank count if there is one."""
    this, others = runs[runs["id"] == run_id], runs[(runs["id"] != run_id) & (runs["entries"] > 0)]
    if this.empty or others.empty:
        return run_id
    similarity = 2 * (others["code"] == this["code"].iloc[0]) + 1 / (
        1 + (others["ranks"] - this["ranks"].iloc[0]).abs()
    )
    return str(others["id"][similarity.idxmax()])

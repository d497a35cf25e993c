"""Why the ranks waited: for a chain of calls, or for a rank that had more to do in some stretch.

Waiting is counted as a mean over the ranks. The wall time is the mean work, plus the mean transfer, plus the mean
waiting. So a fix that removes some waiting, and leaves the total work as it is, saves just that much.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from ipmviz.analysis.course.parts import STRETCH
from ipmviz.analysis.course.places import Places
from ipmviz.analysis.course.replay import critical_path, replay
from ipmviz.analysis.course.sample import Sample
from ipmviz.model.calls import COLLECTIVES, kind_of
from ipmviz.model.conventions import NO_SITE

# Windows that cover this share of the run say more than its slices do.
WELL_COVERED = 0.5
# Where a slice names no stretch, the rank's lead over the whole run tells which it is, if that is this share of it.
TELLING = 0.25
_PIECE = [*STRETCH, "is_io"]
COLUMNS = ["slice", "cause", "rank", *_PIECE, "seconds"]


class Cause(StrEnum):
    LASTING = "lasting"  # a rank has more to do over the whole run
    SHIFTING = "shifting"  # over a slice
    FLEETING = "fleeting"  # over a step
    CHAIN = "chain"


@dataclass(frozen=True, eq=False)
class Replayed:
    """What the windows show.

    `chained` is, by site, the share of its waiting that would stay if every rank took equally long over each stretch.
    `uneven` is the share of all waiting that would go then. `longer` has the seconds by which a stretch took longer
    than usual on the critical path, by rank. `oftener` has those by which it was there more than on an average rank.
    """

    chained: pd.Series
    chained_at_the_end: float  # in MPI_Finalize
    uneven: float
    longer: pd.Series
    oftener: pd.Series
    seconds: float  # that the windows cover


def replayed(sample: Sample, ending: np.ndarray) -> Replayed:
    """`ending` marks the sites of MPI_Finalize."""
    calls = sample.calls
    known, ranks = calls["known"], calls["rank"].nunique()
    usual = calls.groupby(["window", "before", "site"])["gap"].transform("mean")
    transfer = calls["end"] - calls["start"] - calls["waiting"]
    even = replay(sample, usual.to_numpy(), transfer.to_numpy())["waiting"]
    sums = pd.DataFrame({"real": calls["waiting"], "even": even, "all": usual + even + transfer})[known]
    by_rank, by_site = sums.groupby(calls["rank"]).sum(), sums.groupby(calls["site"]).sum()
    by_rank = by_rank[by_rank["all"] >= by_rank["all"].median() / 4]
    # Waiting for the busiest rank is imbalance. Only what that rank waits too is a chain.
    shares = by_rank["even"] / by_rank["all"]
    of_busiest = shares.min() / shares.mean() if shares.mean() > 0 else 0
    chained = (np.minimum(by_site["even"], by_site["real"]) / by_site["real"] * of_busiest).fillna(0)

    path = pd.Series(critical_path(sample), calls.index)
    stretch = [calls["before"], calls["site"].rename("after")]
    begins, ends = (calls["start"].where(path).groupby(calls["window"]).transform(end) for end in ("min", "max"))
    beside = ~calls["first"] & calls["start"].between(begins, ends)
    oftener = (usual * (path - beside / max(ranks, 1))).groupby(stretch).sum()
    longer = (calls["gap"] - usual)[path].groupby([calls["rank"], *stretch]).sum()
    real = sums["real"].sum()
    return Replayed(
        chained,
        float(chained[ending[chained.index]].to_numpy().max(initial=0)),
        float(1 - chained.mul(by_site["real"]).sum() / real) if real else 0,
        longer[longer > 0],
        oftener[oftener > 0],
        float((calls["gap"] + calls["end"] - calls["start"])[known].sum() / max(ranks, 1)),
    )


def causes(
    steps: pd.DataFrame, cells: pd.DataFrame, idle: np.ndarray, windows: Replayed, wall: float, places: Places
) -> pd.DataFrame:
    """COLUMNS: the mean waiting in a slice that a Cause explains, and the rank and the stretch that are to blame.

    `is_io` is whether it is the stretch's file I/O. `idle` is the mean time in each slice after ranks had finished.
    """
    ranks, slices = steps["rank"].nunique(), pd.RangeIndex(len(idle), name="slice")

    def mean(values: pd.Series) -> pd.Series:
        return pd.Series(np.bincount(cells["slice"], values.fillna(0), len(slices)) / ranks, slices)

    waiting = mean(cells["waiting"]) + idle
    totals = (steps["computing"] + steps["io"]).groupby(steps["rank"]).sum()
    width = int(cells["rank"].max()) + 1
    cell = cells["slice"].to_numpy(np.int64) * width + cells["rank"].to_numpy()
    work = np.bincount(cell, cells["computing"] + cells["io"], len(slices) * width).reshape(-1, width)
    busiest, ahead = pd.Series(work.argmax(axis=1), slices), work.max(axis=1) - work.sum(axis=1) / ranks

    if windows.chained.empty:  # without windows, only the waiting that no busier rank explains can be a chain
        chain = (waiting - ahead).clip(lower=0)
    else:
        chain = mean(cells["waiting"] * cells["after"].map(windows.chained).fillna(1 - windows.uneven))
        chain += idle * windows.chained_at_the_end
    chain *= np.clip((waiting.sum() - totals.max() + totals.mean()) / chain.sum(), 0, 1) if chain.any() else 0
    seen = np.minimum(ahead, waiting - chain).clip(lower=0)
    rest = (waiting - chain - seen).clip(lower=0)
    if windows.uneven < 0.25:  # the windows show a chain and little else
        chain, rest = chain + rest, rest * 0

    in_run, in_slices = _pieces(steps, ["rank"]), _pieces(cells, ["slice", "rank"])
    io_share = (steps.groupby(STRETCH)["io"].sum() / in_run.groupby(STRETCH)["seconds"].sum()).fillna(0)
    longer = _shares(_with_io(windows.longer, io_share))
    usual = in_run.groupby(_PIECE)["seconds"].sum() / ranks
    same_work = functools.cache(lambda one, other: one[0] == other[0] or one[1] == other[1] or places.alike(one, other))
    rows = [
        _spread(chain, _shares(_with_io(windows.oftener, io_share)).assign(rank=-1), Cause.CHAIN),
        _spread(rest, longer, Cause.FLEETING),
    ]
    for rank, own in seen[seen > 0].groupby(busiest):
        excess = _excess(in_run[in_run["rank"] == rank], usual, same_work)
        lasting = min(1, max(totals[rank] - totals.mean(), 0) / own.sum())
        rows.append(_spread(own * lasting, _shares(excess).assign(rank=rank), Cause.LASTING))
        if windows.seconds >= WELL_COVERED * wall and len(longer):
            rows.append(_spread(own * (1 - lasting), longer, Cause.SHIFTING))
            continue
        for number in own.index if lasting < 1 else ():
            pieces = in_slices[in_slices["slice"] == number]
            now = _excess(pieces[pieces["rank"] == rank], pieces.groupby(_PIECE)["seconds"].sum() / ranks, same_work)
            unnamed = now["seconds"][(now["before"] == NO_SITE) & (now["after"] == NO_SITE)].sum()
            shares = _shares(excess if lasting >= TELLING and unnamed > now["seconds"].sum() / 2 else now)
            rows.append(_spread(own[[number]] * (1 - lasting), shares.assign(rank=rank), Cause.SHIFTING))
    if windows.chained.empty and chain.any():
        leads = _leads_at_collectives(steps, pd.concat(rows[1:]), places)
        part = min(leads["seconds"].sum() / chain.sum(), 1)
        rows[0]["seconds"] *= 1 - part
        rows.append(_spread(chain * part, _shares(leads), Cause.LASTING))
    table = pd.concat(rows, ignore_index=True)[COLUMNS].astype({"cause": "str", "is_io": bool})
    return table[table["seconds"] > 0].astype(dict.fromkeys(["slice", "rank", *STRETCH], int)).reset_index(drop=True)


def _leads_at_collectives(steps: pd.DataFrame, blamed: pd.DataFrame, places: Places) -> pd.DataFrame:
    """The waiting for a rank that is ahead in one stretch, but not in all, as far as it is not `blamed` already.

    Without windows that shows only in a stretch which all ranks pass equally often, and which ends in a collective.
    """
    ends = [site for site in steps["after"].unique() if site != NO_SITE and kind_of(places.call(site)) in COLLECTIVES]
    steps, ranks = steps[steps["after"].isin(ends)], steps["rank"].nunique()
    groups = steps.groupby(STRETCH)
    lead = np.minimum(groups["computing"].max() - groups["computing"].mean(), groups["waiting"].mean())
    lead -= blamed.groupby(STRETCH)["seconds"].sum().astype(float).reindex(lead.index, fill_value=0)
    rank = steps["rank"][groups["computing"].idxmax()].to_numpy()
    leads = lead.rename("seconds").reset_index().assign(rank=rank, is_io=False)
    return leads[((groups.size() == ranks) & (groups["count"].nunique() == 1) & (lead > 0)).to_numpy()]


def _pieces(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A stretch's computing and its file I/O, each as a row."""
    parts = [rows[[*keys, *STRETCH]].assign(is_io=part == "io", seconds=rows[part]) for part in ("computing", "io")]
    return pd.concat([part[part["seconds"] > 0] for part in parts], ignore_index=True)


def _excess(own: pd.DataFrame, usual: pd.Series, same_work: Callable[[tuple, tuple], bool]) -> pd.DataFrame:
    """Of one rank's pieces over the `usual` ones.

    A rank that skips a call has its work under another stretch than the other ranks have. So what it lacks in a
    stretch is taken off one that starts or ends at the same site, or lies between the same lines.
    """
    excess = own.groupby(_PIECE)["seconds"].sum().sub(usual, fill_value=0)
    more, less = excess[excess > 0].nlargest(16).to_dict(), excess[excess < 0].nsmallest(16).to_dict()
    for lacking, amount in less.items():
        alike = [one for one in more if one[2] == lacking[2] and same_work(one[:2], lacking[:2])]
        for piece in sorted(alike, key=lambda one: abs(more[one] + amount)):
            more[piece], amount = max(more[piece] + amount, 0), min(more[piece] + amount, 0)
    return pd.Series(more, dtype=float).reindex(excess.index).dropna().rename("seconds").reset_index()


def _with_io(seconds: pd.Series, io_share: pd.Series) -> pd.DataFrame:
    """A window does not say what part of a gap was file I/O, so it is taken to be the stretch's usual part."""
    rows = seconds.rename("seconds").reset_index()
    share = io_share.reindex([rows["before"], rows["after"]], fill_value=0).to_numpy()
    parts = {False: rows["seconds"] * (1 - share), True: rows["seconds"] * share}
    return pd.concat([rows.assign(is_io=is_io, seconds=part) for is_io, part in parts.items()], ignore_index=True)


def _shares(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[rows["seconds"] > 0].nlargest(256, "seconds")
    return rows.drop(columns="seconds").assign(share=rows["seconds"] / rows["seconds"].sum())


def _spread(by_slice: pd.Series, shares: pd.DataFrame, cause: Cause) -> pd.DataFrame:
    if cause is Cause.CHAIN and shares.empty:
        shares = pd.DataFrame({"before": [NO_SITE], "after": NO_SITE, "is_io": False, "rank": -1, "share": 1.0})
    rows = by_slice.rename("seconds").rename_axis("slice").reset_index().merge(shares, how="cross")
    return rows.assign(cause=str(cause), seconds=rows["seconds"] * rows["share"])

"""The calls of one site, or of a span of time, as a run of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ipmviz.analysis.course.axis import Axis
from ipmviz.analysis.course.parts import PARTS
from ipmviz.analysis.course.peers import peer_weights
from ipmviz.model.calls import MOVING, Kind, of_kind
from ipmviz.model.conventions import NO_PEER
from ipmviz.model.evidence import FILE_CALLS, Role
from ipmviz.model.run import Direction, Run, table

_MESSAGES = (Role.SENT, Role.FETCHED, Role.RECEIVED)


def narrowed(run: Run, axis: Axis, site: int | None, span: tuple[float, float] | None) -> Run:
    """In a span, a rank's calls at a site have the peers and sizes of the whole run, unless its windows deny that."""
    every = _with_calls(run, run.site_entries)
    rows = every if site is None else every[every["site"] == site]
    tasks = run.tasks
    if span is not None:
        steps = axis.steps_in(span)
        rows = _in_span(run, axis, rows, steps, span)
        times = steps.groupby("rank")[list(PARTS)].sum().reindex(tasks["rank"], fill_value=0)
        tasks = tasks.assign(wall=times.sum(axis=1).to_numpy(), mpi=(times["waiting"] + times["transfer"]).to_numpy())
    entries = rows[(rows["role"] == Role.CALL) & ~rows["call"].isin(FILE_CALLS)]
    messages = rows[rows["role"].isin(_MESSAGES) & (rows["peer"] >= 0)]
    parts = [messages.assign(direction=messages["role"].astype("str")), _blocks(run, every, rows)]
    if site is not None and not sends(run, site):
        parts.append(_completed(rows))
    transfers = pd.concat([part.astype({"call": "str", "direction": "str"}) for part in parts])
    return replace(
        run,
        tasks=tasks,
        totals=table("totals"),
        entries=_table("entries", entries.astype({"call": "str"})),
        transfers=_table("transfers", transfers.drop(columns="region")),
    )


def sends(run: Run, site: int) -> bool:
    """Whether any message begins at this site. If none does, its traffic is that of the messages that end there."""
    roles = run.site_entries["role"][run.site_entries["site"] == site]
    return bool(of_kind(run.sites["call"], *MOVING)[site] or roles.isin([Role.SENT, Role.FETCHED]).any())


def _table(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    return table(name, dict(rows[rows["count"] > 0].reset_index(drop=True)))


def _with_calls(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(call=run.sites["call"].array.take(rows["site"].to_numpy()))


def _whole_numbers(counts: pd.Series) -> np.ndarray:
    """What one row loses by rounding goes to the next, so that many rare sizes do not vanish."""
    return np.diff(np.rint(counts.to_numpy(float).cumsum()), prepend=0).astype(np.int64)


def _in_span(run: Run, axis: Axis, rows: pd.DataFrame, steps: pd.DataFrame, span: tuple[float, float]) -> pd.DataFrame:
    """Calls that only ask have no place on the axis, and are left out. A helper thread's are spread evenly."""

    def by_site(some: pd.DataFrame) -> pd.DataFrame:
        some = some.assign(seconds=some["waiting"] + some["transfer"])
        return some.groupby(["rank", "after"])[["count", "seconds"]].sum()

    rows = rows.sort_values(["role", "rank", "site", "peer"], kind="stable")
    shares = (by_site(steps) / by_site(axis.steps)).reindex([rows["rank"], rows["site"]]).set_axis(rows.index)
    evenly = run.sites["helper"].to_numpy()[rows["site"]] * (span[1] - span[0]) / (axis.edges[-1] - axis.edges[0])
    count = shares["count"].fillna(pd.Series(evenly, rows.index))
    seconds = rows["seconds"] * shares["seconds"].fillna(count)
    weight = peer_weights(run, rows, span).mask(count >= 1, 1)
    known = np.minimum(weight.fillna(1), 1 / count)  # no pair has more than in the whole run
    return rows.assign(
        peer=rows["peer"].mask(weight.isna(), NO_PEER),
        count=_whole_numbers(rows["count"] * count * known),
        seconds=seconds * known,
        fastest=np.nan,
        slowest=np.nan,
    )


def _blocks(run: Run, every: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """A site's equal blocks have no peers, so they take their share of the run's blocks of that call and size."""

    def counted(some: pd.DataFrame) -> pd.Series:
        some = some[(some["role"] == Role.SENT) & (some["peer"] < 0)]
        call = some["call"].astype("str").str.removesuffix("_init")
        return some["count"].groupby([some["rank"], call, some["bytes"]]).sum()

    share = (counted(rows) / counted(every)).dropna().rename("share").reset_index()
    blocks = run.transfers.astype({"call": "str"}).merge(share)
    return blocks.assign(count=_whole_numbers(blocks["count"] * blocks["share"]))


def _completed(rows: pd.DataFrame) -> pd.DataFrame:
    """What arrived, or else the sends that were waited for. Both together would count each message twice."""
    rows = rows[rows["peer"] >= 0]
    receives = (rows["role"] == Role.CALL) & of_kind(rows["call"], Kind.RECEIVE)
    arrived = rows[receives | rows["role"].isin([Role.RECEIVED, Role.WAIT_RECEIVE])]
    if len(arrived):
        return arrived.assign(direction=Direction.FETCHED.value)
    return rows[rows["role"] == Role.WAIT_SEND].assign(direction=Direction.SENT.value)

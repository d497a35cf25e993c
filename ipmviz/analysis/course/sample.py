"""The calls in a log's windows, each with the calls of other ranks that it waited for.

A call waits until the last of its partners has begun its own call. The rest of its time is transfer.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.model.calls import Kind, of_kind
from ipmviz.model.conventions import NO_SITE
from ipmviz.model.evidence import WORLD, LinkKind, Stage
from ipmviz.model.run import Run, table

MOST_CALLS = 200_000
# A smaller message is sent whether or not its receiver is ready.
EAGER_BYTES = 1024
# A partner that begins sooner than this after a call may do so by chance.
NOTICEABLE = 20e-6  # seconds
# Clocks disagree if more than this share of the calls end before they can, and for messages by this much.
BY_CHANCE, SKEW = 0.1, 1e-4
_MESSAGE = ["sender", "receiver", "communicator", "tag", "number"]
_AT_THE_END = -2  # a communicator
_COLLECTIVE = ["communicator", "number"]


@dataclass(frozen=True, eq=False)
class Sample:
    """`calls` are in the order of rank and time. Columns: rank, window, site, start, end, and

    - `first`: whether it opens its rank's window. Long calls are likelier to, so it counts in no mean.
    - `before` and `gap`: the previous call's site, and the seconds since that ended.
    - `waiting`, and `awaited`, the call that it waited for longest, or -1.
    - `known`: whether the windows show all of its partners, so that `waiting` is right.
    - `linked`: whether it took part in any message or collective.

    `needs` has a row for each `call` and `gate` that it cannot pass before. A gate opens when a call begins, and has
    that call's number. The further gates are collectives, and open when all the calls in `members` have begun.
    """

    calls: pd.DataFrame
    needs: pd.DataFrame
    members: pd.DataFrame


def sample_of(run: Run, spinning: np.ndarray) -> Sample:
    """`spinning` marks the sites of tests that are repeated with no work between them."""
    calls, links = chosen_calls(run, spinning)
    calls = _on_one_clock(run, calls, links)
    links = links.join(calls[["rank", "window", "site", "start", "end"]], on="call")
    covered = calls.groupby(["window", "rank"])["end"].max()
    of_messages, unmatched = _of_messages(run, links, covered)
    sound = _in_order(links) and _has_completions(run, calls, links)
    of_collectives, members, incomplete = _of_collectives(run, links, covered, len(calls))
    needs = pd.concat([of_messages, of_collectives, _of_locks(run, calls)], ignore_index=True)
    needs = needs[needs["opens"].to_numpy() <= calls["end"].to_numpy()[needs["call"]]]

    last = needs.sort_values("opens").drop_duplicates("call", keep="last").set_index("call").reindex(calls.index)
    waiting = (last["opens"] - calls["start"]).clip(lower=0).fillna(0)
    blind = pd.Series(calls.index.isin([*unmatched, *incomplete]), calls.index) & ~calls["first"]
    calls = calls.assign(
        waiting=waiting,
        awaited=last["opener"].where(waiting > 0, -1).astype(int),
        known=~blind.groupby([calls["rank"], calls["window"]]).cummax() & ~calls["first"] & sound,
        linked=calls.index.isin(links["call"]),
    )
    return Sample(calls, needs[["call", "gate", "opener"]].astype(int), members)


def chosen_calls(run: Run, spinning: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As many windows as are quick to replay. A test that finds nothing joins the one that does, or the work."""
    events, links = _whole_run(run) or (_aligned(run), run.links)
    tests = of_kind(run.sites["call"], Kind.POLL)[events["site"]]
    fruitless = pd.Series(tests & ~events.index.isin(links["event"]), events.index)
    follows = (events[["rank", "window", "site"]].diff() == 0).all(axis=1) & fruitless.shift(fill_value=False)
    series = (~(follows & spinning[events["site"]])).cumsum()
    events = events.assign(start=events["start"].groupby(series).transform("first"))[~fruitless]
    links = links.assign(call=events.index.get_indexer(links["event"])).query("call >= 0")
    calls = events.reset_index(drop=True)
    first = (calls[["rank", "window"]].diff() != 0).any(axis=1)
    gap = (calls["start"] - calls["end"].shift()).clip(lower=0).mask(first, 0)
    return calls.assign(first=first, gap=gap, before=calls["site"].shift(fill_value=-1).mask(first, -1)), links


def _whole_run(run: Run) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """Events and links, if the windows hold every call. They are then one, from MPI_Init to MPI_Finalize.

    The job is not over until its last rank is, so MPI_Finalize counts as a barrier.
    """
    name, flow = run.sites["call"].astype("str"), run.flow[run.flow["after"] != NO_SITE]
    flow = flow[~run.sites["helper"].to_numpy()[flow["after"]]]
    ending = (name == "MPI_Finalize").to_numpy()
    events, last = run.events[~ending[run.events["site"]]], flow[ending[flow["after"]]]
    if len(events) != flow["count"].sum() - len(last) or len(events) > MOST_CALLS or len(last) != len(run.tasks):
        return None
    tasks, opening = run.tasks.set_index("rank"), name.index[name.str.startswith("MPI_Init")]
    begins = pd.DataFrame({"site": opening[0] if len(opening) else 0, "start": tasks["start"], "end": tasks["start"]})
    ends = pd.DataFrame({"site": last.set_index("rank")["after"], "start": tasks["end"], "end": tasks["end"].max()})
    begins, ends = (
        rows.rename_axis("rank").reset_index().set_axis(pd.RangeIndex(len(rows)) + len(run.events) + place * len(rows))
        for place, rows in enumerate((begins, ends))
    )
    barrier = {"event": ends.index, "kind": "collective", "stage": "whole", "communicator": _AT_THE_END, "number": 0}
    links = pd.concat([run.links, table("links", barrier)], ignore_index=True)
    return pd.concat([begins, events, ends]).sort_values("rank", kind="stable").assign(window=0), links


def _aligned(run: Run) -> pd.DataFrame:
    """The events of some windows. Where a rank's window runs on into the next, that part goes to the next."""
    events = run.events
    if run.facts.unfinished:  # the latest calls of each rank, which begin at no common moment
        events = events[events["window"] < events["window"].max()]
    every = len(events) // MOST_CALLS + 1
    events = events[events["window"] % every == events["window"].max() // 2 % every]
    begins = events.groupby("window")["end"].min().cummax()
    return events.assign(
        window=np.searchsorted(begins, events["end"], "right").clip(
            np.searchsorted(begins.index, events["window"], "right")
        )
    )


def _on_one_clock(run: Run, calls: pd.DataFrame, links: pd.DataFrame) -> pd.DataFrame:
    """The ranks leave a collective of them all at nearly one moment, which shows how far the hosts' clocks differ."""
    host = calls["rank"].map(pd.Series(pd.factorize(run.tasks["host"])[0], run.tasks["rank"]))
    ends = links[(links["kind"] == LinkKind.COLLECTIVE) & (links["communicator"] == WORLD)]
    ends = ends[ends["stage"] == Stage.WHOLE].join(calls.assign(host=host), on="call")
    ends = ends[_joins_all(run)[ends["site"]]]
    # If a rank leaves before another of its host has come, each has a clock of its own, as under EZTrace.
    on_host = ends.groupby(["number", "host"])
    if (on_host["start"].max() > on_host["end"].min() + NOTICEABLE).mean() > BY_CHANCE:
        host, ends = calls["rank"], ends.assign(host=ends["rank"])
    if host.nunique() < 2:
        return calls
    ends = ends[ends.groupby("number")["host"].transform("nunique") == host.nunique()]
    ends["ahead"] = ends["end"] - ends.groupby("number")["end"].transform("median")
    in_window = ends.groupby(["window", "host"])["ahead"].median().reindex([calls["window"], host]).to_numpy()
    usual = host.map(ends.groupby("host")["ahead"].median()).fillna(0)
    ahead = np.where(np.isnan(in_window), usual, in_window)
    return calls.assign(start=calls["start"] - ahead, end=calls["end"] - ahead)


def _in_order(links: pd.DataFrame) -> bool:
    """Whether messages arrive after they were sent. Without collectives, nothing has aligned the clocks."""
    links = links[links["number"] >= 0]
    sends = links[(links["kind"] == LinkKind.SEND) & (links["stage"] != Stage.END)]
    receives = links[(links["kind"] == LinkKind.RECEIVE) & (links["stage"] != Stage.BEGIN)]
    pairs = sends.rename(columns={"rank": "peer", "peer": "rank"}).merge(receives, on=["rank", "peer", *_MESSAGE[2:]])
    return not (pairs["start_x"] > pairs["end_y"] + SKEW).mean() > BY_CHANCE


def _has_completions(run: Run, calls: pd.DataFrame, links: pd.DataFrame) -> bool:
    """Whether the log says which receives its waits completed. EZTrace does not for MPI_Waitall."""
    waits = calls["site"][of_kind(run.sites["call"], Kind.WAIT)[calls["site"]]]
    stages = links["stage"][links["kind"] == LinkKind.RECEIVE]
    return bool(waits.isin(links["site"]).all() or (stages == Stage.END).sum() >= (stages == Stage.BEGIN).sum() / 2)


def _joins_all(run: Run) -> np.ndarray:
    """By site, whether no rank can leave its collective before all have come."""
    names = run.sites["call"].astype("str").str.lower()
    return np.array(names.str.contains("finalize|barrier|allreduce|allgather|alltoall$|reduce_scatter"), bool)


def _of_messages(run: Run, links: pd.DataFrame, covered: pd.Series) -> tuple[pd.DataFrame, list[int]]:
    """What the calls need, and the calls whose partner may lie beyond the end of its window."""
    links = links[links["kind"] != LinkKind.COLLECTIVE]
    sends = links["kind"] == LinkKind.SEND
    links = links.assign(
        sender=links["rank"].where(sends, links["peer"]), receiver=links["peer"].where(sends, links["rank"])
    )
    links = links[(links["number"] >= 0) & (links["peer"] >= 0) & (links["peer"] != links["rank"])]
    synchronous = np.array(run.sites["call"].astype("str").str.contains("ssend", case=False), bool)[links["site"]]
    held = (links["bytes"] >= EAGER_BYTES) | synchronous
    links = links.assign(held=held.groupby([links[name] for name in _MESSAGE]).transform("any"))
    waits = links[links["stage"] != Stage.BEGIN]
    pairs = waits.merge(links[links["kind"] != LinkKind.PROBE], on=_MESSAGE, suffixes=("", "_other"))
    pairs = pairs[pairs["rank"] != pairs["rank_other"]]
    sent = (pairs["kind_other"] == LinkKind.SEND) & (pairs["stage_other"] != Stage.END)
    # A large message moves only while both ranks are in MPI, so the partner's later calls can hold it up too.
    seen = pairs["held"] & (pairs["start_other"] > pairs["start"] + NOTICEABLE)
    needs = pairs[sent | seen]
    alone = waits[~waits.set_index(["call", *_MESSAGE]).index.isin(pairs.set_index(["call", *_MESSAGE]).index)]
    alone = alone[alone["held"] | (alone["kind"] != LinkKind.SEND)]
    until = covered.reindex([alone["window"], alone["peer"]]).to_numpy()
    other = needs["call_other"]
    return (
        pd.DataFrame({"call": needs["call"], "gate": other, "opener": other, "opens": needs["start_other"]}),
        alone["call"][~(alone["end"] <= until)].tolist(),
    )


def _of_locks(run: Run, calls: pd.DataFrame) -> pd.DataFrame:
    """The log does not say whose lock it was. A call that took a while waited for the last one given up meanwhile."""
    name = run.sites["call"].astype("str")
    locks, unlocks = (
        calls[(name == call).to_numpy()[calls["site"]]].reset_index(names="call")
        for call in ("MPI_Win_lock", "MPI_Win_unlock")
    )
    unlocks = unlocks[["call", "start"]].set_axis(["opener", "opens"], axis=1).sort_values("opens")
    pairs = pd.merge_asof(locks.sort_values("end"), unlocks, left_on="end", right_on="opens")
    pairs = pairs[pairs["opens"] > pairs["start"] + NOTICEABLE]
    return pairs.assign(gate=pairs["opener"])[["call", "gate", "opener", "opens"]]


def _of_collectives(
    run: Run, links: pd.DataFrame, covered: pd.Series, calls: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[int]]:
    """What the calls need, the members of each collective, and the calls of which a member may be missing."""
    links = links[(links["kind"] == LinkKind.COLLECTIVE) & (links["number"] >= 0)]
    links = links.assign(gate=calls + links.groupby(_COLLECTIVE).ngroup())
    members, waits = links[links["stage"] != Stage.END].sort_values("start"), links[links["stage"] != Stage.BEGIN]
    named = members.drop_duplicates("gate", keep="last").set_index("gate")
    last = named.reindex(waits["gate"]).set_axis(waits.index)
    name = last["site"].map(run.sites["call"].astype("str").str.lower()).fillna("")
    to_root = name.str.contains("_i?(?:reduce|gatherv?)(?:_c|_init)?$") & (waits["peer"] == waits["rank"])
    joining = last["site"].map(pd.Series(_joins_all(run))).fillna(False).astype(bool) | to_root
    of_all = waits.assign(opener=last["call"], opens=last["start"])[joining]

    roots = members[members["peer"] == members["rank"]].drop_duplicates("gate").set_index("gate")
    root = roots.reindex(waits["gate"]).set_axis(waits.index)
    from_root = name.str.contains("_i?(?:bcast|scatterv?)(?:_c|_init)?$") & (root["rank"] != waits["rank"])
    of_root = waits.assign(gate=root["call"], opener=root["call"], opens=root["start"])[from_root].dropna(subset="gate")

    # Whom else a call waits for depends on the library's algorithm. Take the last member that came meanwhile.
    came = members[["gate", "call", "start"]].rename(columns={"call": "opener", "start": "opens"})
    seen = pd.merge_asof(waits.sort_values("end"), came, left_on="end", right_on="opens", by="gate")
    seen = seen[seen["opens"] > seen["start"] + NOTICEABLE].assign(gate=lambda rows: rows["opener"])
    seen = seen[~seen["call"].isin(of_all["call"][of_all["opens"] <= of_all["end"]])]

    ranks = links[["communicator", "rank"]].drop_duplicates()
    sizes = ranks.groupby("communicator").size()
    sizes[WORLD] = run.facts.ranks
    until = ranks.merge(covered.reset_index(), on="rank").groupby(["window", "communicator"])["end"].min()
    short = waits["gate"].map(members.groupby("gate").size()).fillna(0) < waits["communicator"].map(sizes)
    incomplete = short & ~(waits["end"] <= until.reindex([waits["window"], waits["communicator"]]).to_numpy())
    incomplete |= short & (len(run.tasks) < run.facts.ranks)
    needs = pd.concat([of_all, of_root, seen])[["call", "gate", "opener", "opens"]]
    return needs, members[["call", "gate"]].reset_index(drop=True), waits["call"][incomplete].tolist()

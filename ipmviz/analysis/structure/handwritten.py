"""Collectives that a program writes out with sends and receives.

Many things have a collective's shape: a task farm is a star, half of a halo exchange is a chain or a ring, and so is a
pipeline. What tells them apart is how the messages are received, and what happens between them.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ipmviz.analysis.structure.shapes import LEAST_RANKS, Form, Operation, Shape, shape_of
from ipmviz.model.calls import COLLECTIVES, Kind, of_kind
from ipmviz.model.evidence import LinkKind, Role
from ipmviz.model.run import Run

# Between two steps of a collective there is no more work than copying or adding up a message.
PAUSE, COPYING = 50e-6, 500e6  # seconds; bytes per second
COLD = 300e-6  # seconds more for the first time, when the code is loaded
# Without sites, one sort of message cannot be told from others of its size, so such shapes must be most of the traffic.
MOST = 0.9
MOST_SORTS, LEAST_TIMES = 12, 3
_OF_LINKS = ["site", "rank", "peer", "count", "bytes"]


@dataclass(frozen=True)
class Handwritten:
    """`size` is the mean of one message. `sites` are those of the sends, and then those of the receives."""

    shape: Shape
    size: float
    ranks: tuple[int, ...]
    calls: tuple[str, ...]
    sites: tuple[int, ...] = ()


def handwritten(run: Run) -> list[Handwritten]:
    """The run must have all its ranks, with their true peers."""
    if run.facts.ranks < LEAST_RANKS:
        return []
    if run.site_entries.empty:
        return _by_sort(run)
    sites = _Sites(run)
    found = list(sites.handwritten())
    master = sites.master({site for one in found for site in one.sites})
    return [one for one in found if one.shape.form is not Form.LOOP or master not in one.shape.roots]


def _links(rows: pd.DataFrame, *by: str) -> pd.DataFrame:
    rows = rows[(rows["peer"] >= 0) & (rows["peer"] != rows["rank"]) & (rows["count"] > 0)]
    rows = rows.assign(volume=rows["bytes"] * rows["count"])
    return rows.groupby([*by, "rank", "peer"], as_index=False, observed=True)[["count", "volume"]].sum()


def _found(shape: Shape, links: pd.DataFrame, calls: tuple[str, ...], sites: tuple[int, ...] = ()) -> Handwritten:
    ranks = tuple(np.unique(links[["rank", "peer"]]).tolist())
    return Handwritten(shape, float(links["volume"].sum() / links["count"].sum()), ranks, calls, sites)


def _by_sort(run: Run) -> list[Handwritten]:
    """Without the order of calls, only shapes that nothing else has. A star with replies may be a task farm."""
    sends = run.entries[of_kind(run.entries["call"], Kind.SEND) & (run.entries["peer"] >= 0)]
    if sends["bytes"].nunique() > MOST_SORTS:
        return []
    found, explained = [], 0
    for (call, _), rows in sends.groupby(["call", "bytes"], observed=True):
        shape = shape_of(links := _links(rows))
        if not shape or shape.times < LEAST_TIMES or shape.size * shape.groups < run.facts.ranks:
            continue
        if shape.form in (Form.LOOP, Form.TREE, Form.EVERY_PAIR):
            replies = sends["peer" if links["rank"].isin(shape.roots).any() else "rank"].isin(shape.roots).any()
            if shape.form is not Form.LOOP or not replies:
                found.append(_found(shape, links, (str(call),)))
                explained += links["count"].sum()
    return found if explained >= MOST * sends["count"].sum() else []


class _Sites:
    def __init__(self, run: Run) -> None:
        self.run, call, rows = run, run.sites["call"], run.site_entries
        self.sending, self.receiving = of_kind(call, Kind.SEND), of_kind(call, Kind.RECEIVE)
        self.collective, self.waiting = of_kind(call, *COLLECTIVES), of_kind(call, Kind.WAIT, Kind.POLL)
        own, site = rows["role"] == Role.CALL, rows["site"].to_numpy()
        self._received = (own & self.receiving[site]) | (rows["role"] == Role.RECEIVED)
        self.sends = _links(rows.loc[own & self.sending[site], _OF_LINKS], "site")

    @cached_property
    def receives(self) -> pd.DataFrame:
        links = _links(self.run.site_entries.loc[self._received, _OF_LINKS], "site")
        return links.rename(columns={"rank": "peer", "peer": "rank"})

    def handwritten(self) -> Iterator[Handwritten]:
        """Each site alone, and then those that are left of each function, as for a tree's two children."""
        sums = self.sends.groupby("site")[["volume", "count"]].transform("sum")
        rest = self.sends.assign(size=(sums["volume"] / sums["count"]).round())
        for site, links in rest[rest.groupby("site")["rank"].transform("size") >= LEAST_RANKS - 1].groupby("site"):
            if found := self._check(links):
                yield found
                rest = rest[rest["site"] != site]
        rest = rest[rest["site"].map(self._functions).duplicated(keep=False)]
        for _, together in rest.groupby(rest["site"].map(self._functions)):
            parts = [links for _, links in together.groupby("size")]
            for links in [together, *parts] if len(parts) > 1 else parts:
                if links["site"].nunique() > 1 and (found := self._check(links)):
                    yield found
                    if links is together:
                        break

    def master(self, explained: set[int]) -> int | None:
        """Of a task farm, if the other messages make one. Its first tasks and its last results are no collective."""
        rest = self.sends[~self.sends["site"].isin(explained)]
        sent, received = (np.bincount(rest[end], rest["count"], self.run.facts.ranks) for end in ("rank", "peer"))
        hub = int((sent + received).argmax())
        return hub if sent[hub] and received[hub] and sent[hub] + received[hub] >= 0.75 * sent.sum() else None

    @cached_property
    def _functions(self) -> pd.Series:
        """By site, its function and where that was called from."""
        return self._stacks.map("|".join)

    @cached_property
    def _stacks(self) -> pd.Series:
        sites = pd.concat([self.sends["site"], self.run.site_entries["site"][self._received]]).unique()
        frames = self.run.frames[self.run.frames["site"].isin(sites)]
        inner = frames["module"] + " " + frames["function"]
        place = inner.where(frames["depth"] == 0, inner + frames["offset"].astype(str) + frames["line"].astype(str))
        return place.groupby(frames["site"]).agg(list)

    def _check(self, by_site: pd.DataFrame) -> Handwritten | None:
        sends, links = by_site["site"].unique().tolist(), by_site
        if len(sends) > 1:
            links = links.groupby(["rank", "peer"], as_index=False)[["count", "volume"]].sum()
        if not (shape := shape_of(links)):
            return None
        if shape.form in (Form.CHAIN, Form.RING) and self._answered(links, sends):
            return None
        if not (receives := self._received_at(links, sends[0])):
            return None
        pause = PAUSE + float((links["volume"] / links["count"]).max()) / COPYING
        if shape.form is Form.LOOP:
            sites = sends if links["rank"].isin(shape.roots).all() else receives
            holds = all(self._in_rounds(root, sites, links, pause) for root in shape.roots)
        elif shape.form in (Form.CHAIN, Form.TREE):
            holds = self._passed_on(receives, sends, links, pause)
        elif shape.form is Form.RING:
            steps = self._steps_round(receives, sends, links, shape, pause)
            holds, shape = steps > 0, replace(shape, times=shape.times // max(steps, 1))
        else:
            holds = shape.operation is not Operation.ALLREDUCE or self._in_stages(receives, sends, links, shape)
        calls = tuple(dict.fromkeys(self._calls[sends + receives]))
        return _found(shape, links, calls, tuple(dict.fromkeys(sends + receives))) if holds else None

    def _received_at(self, links: pd.DataFrame, sent_at: int) -> list[int]:
        """The sites that receive just these messages. A worker's one receive for tasks and for "stop" does not."""
        site, peer, count, volume = (self.receives[name].to_numpy() for name in ("site", "peer", "count", "volume"))
        link = pd.Index(self._pairs(links)).get_indexer(self._pairs(self.receives))
        same = (link >= 0) & (count == links["count"].to_numpy()[link])
        same &= np.isclose(volume, links["volume"].to_numpy()[link])
        receiver = site.astype(np.int64) * self.run.facts.ranks + peer
        rows = np.flatnonzero(~np.isin(receiver, receiver[~same]))
        # Of several that fit, it is the one whose stack is most like that of the send.
        frames = set(self._stacks.get(sent_at, []))
        shared = {one: len(frames.intersection(self._stacks.get(one, []))) for one in set(site[rows].tolist())}
        shared[sent_at] = len(frames) + 1  # MPI_Sendrecv
        rows = rows[np.argsort([-shared[one] for one in site[rows].tolist()], kind="stable")]
        nearest = rows[np.sort(np.unique(link[rows], return_index=True)[1])]
        return list(dict.fromkeys(site[nearest].tolist())) if len(nearest) == len(links) else []

    def _pairs(self, links: pd.DataFrame, first: str = "rank", second: str = "peer") -> np.ndarray:
        return links[first].to_numpy(np.int64) * self.run.facts.ranks + links[second].to_numpy()

    def _in_rounds(self, root: int, sites: list[int], links: pd.DataFrame, pause: float) -> bool:
        """Whether the root's loop goes one way only, and takes each rank once before it takes any again.

        A task farm's master answers each result with a task, or makes each task before it sends it, or takes the
        results as they come.
        """
        counts = links["count"][(links["rank"] == root) | (links["peer"] == root)]
        times, flow = counts.iloc[0], self._flow[self._flow["rank"] == root]
        inner, reached = flow[flow["count"] > times], set(sites)
        while more := set(inner["after"][inner["before"].isin(reached)]) - reached:
            reached |= more
        in_loop = list(reached)
        both_ways = self.sending[in_loop].any() and self.receiving[in_loop].any()
        if not inner["before"].isin(sites).any() or both_ways or self.collective[in_loop].any():
            return False
        if times == 1 or flow["count"][flow["after"].isin(in_loop) & ~flow["before"].isin(in_loop)].sum() >= times:
            return True
        # With no other call between two rounds, only the sampled calls can show them.
        peers = self._with_peers(calls := self._with_work(sites, [root]))
        turn = peers.groupby(["window", "peer"]).cumcount()
        in_turn = (turn.groupby(peers["window"]).cummax() - turn <= 1).all()
        return bool(in_turn and (calls["work"] > pause).mean() <= 1.5 / len(counts))

    def _answered(self, links: pd.DataFrame, sends: list[int]) -> bool:
        """Whether as many messages go the other way, as in the other half of a halo exchange.

        Those that are the other half of some other messages do not count.
        """
        pairs = pd.Index(self._pairs(links))

        def along(rows: pd.DataFrame, *ends: str) -> Counter[tuple[int, float]]:
            link = pairs.get_indexer(self._pairs(rows, *ends))
            chosen = (link >= 0) & (rows["count"].to_numpy() == links["count"].to_numpy()[link])
            return Counter(zip(link[chosen].tolist(), rows["volume"].to_numpy()[chosen].tolist(), strict=True))

        back = along(self.sends, "peer", "rank") - along(self.sends[~self.sends["site"].isin(sends)])
        return 2 * len({link for link, _ in back}) >= len(links)

    def _passed_on(self, receives: list[int], sends: list[int], links: pd.DataFrame, pause: float) -> bool:
        """Whether each rank in the middle sends as soon as it has received. A pipeline or a merge sort works first."""
        flow, middle = self._flow, np.intersect1d(links["rank"], links["peer"])
        arrived = flow["before"].isin(receives) & (self._calls[flow["before"]] == "MPI_Recv")
        arrived |= self.waiting[flow["before"]]
        steps = flow[arrived & flow["after"].isin(sends)].merge(links[["rank", "count"]].drop_duplicates())
        work = (steps["work"] - COLD) / steps["count"]
        return bool(np.isin(middle, steps["rank"]).all() and work.median() <= pause)

    def _steps_round(
        self, receives: list[int], sends: list[int], links: pd.DataFrame, shape: Shape, pause: float
    ) -> int:
        """How often in a row all ranks shift at once, if just so often that each block reaches all. Else it is 0."""
        sites, flow = sends + receives, self._flow[self._flow["rank"].isin(links["rank"])]
        entering, inner = self._entering(flow, sites)
        waits_first = entering["rank"][self._calls[entering["after"]] == "MPI_Recv"].nunique()
        if waits_first > (len(links) + shape.groups) / 2:  # a token
            return 0
        entries, counts = entering.groupby("rank")["count"].sum(), links.set_index("rank")["count"]
        for steps in shape.size - 1, shape.size:  # the last step may bring each block home
            if (counts % steps).any():
                continue
            if (entries.reindex(counts.index) * steps == counts).all():
                work = (inner.groupby("rank")["work"].sum() - COLD) / (counts - entries)
                return steps if work.median() <= pause else 0
            if (entries <= 1).all() and self._has_rhythm(sends, links["rank"].tolist(), steps, pause):
                return steps
        return 0

    def _has_rhythm(self, sends: list[int], ranks: list[int], steps: int, pause: float) -> bool:
        """With no other call between two rounds, only the work shows where one ends. A shift has it at each step."""
        calls = self._with_work(sends, ranks).dropna()
        calls = calls.assign(phase=calls.groupby(["rank", "window"]).cumcount() % steps)
        calls = calls[calls.groupby(["rank", "window"])["phase"].transform("size") >= 2 * steps]
        work = np.sort(calls.groupby(["rank", "window", "phase"])["work"].min().to_numpy().reshape(-1, steps))
        return bool(len(work) and ((work[:, -1] > 2 * work[:, -2]) & (work[:, -2] <= pause)).mean() >= 0.5)

    def _in_stages(self, receives: list[int], sends: list[int], links: pd.DataFrame, shape: Shape) -> bool:
        """Whether each exchange of a butterfly ends before the next begins, and nothing else comes between them.

        A grid with two ranks along each axis has the same links. But its ranks send to all neighbours at once, or
        in two directions along each axis, or to MPI_PROC_NULL at an edge, and they may swap counts before data.
        """
        rows, flow = self.run.site_entries, self._flow[self._flow["rank"].isin(links["rank"])]
        entering, inner = self._entering(flow, sends + receives)
        ending = self.waiting | np.isin(self._calls, ["MPI_Recv", "MPI_Sendrecv", "MPI_Sendrecv_replace"])
        later = len(links) - shape.size * shape.groups
        others = self.sends.merge(links, on=["rank", "peer"], suffixes=("", " here"))
        larger = others["volume"] / others["count"] > others["volume here"] / others["count here"]
        sent = self._with_peers(self.run.events[self.run.events["site"].isin(sends)])
        again = sent[sent["kind"] == LinkKind.SEND].groupby(["rank", "window"])["peer"].diff() == 0
        return bool(
            inner["count"][ending[inner["before"]]].sum() >= later * shape.times
            and (entering.groupby("rank")["count"].sum() <= shape.times).all()
            and not again.any()
            and not (rows["site"].isin(sends) & (rows["role"] == Role.CALL) & (rows["peer"] < 0)).any()
            and 2 * len(others[larger].drop_duplicates(["rank", "peer"])) <= len(links)
        )

    def _entering(self, flow: pd.DataFrame, sites: list[int]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The steps into the loop of these sites and their waits, and the steps within it."""
        after_them = np.unique(flow["after"][flow["before"].isin(sites)])
        loop = [*sites, *after_them[self.waiting[after_them]]]
        loop += [site for site in np.unique(flow["after"][flow["before"].isin(loop)]) if self.waiting[site]]
        within = flow["before"].isin(loop)
        return flow[flow["after"].isin(sites) & ~within], flow[flow["after"].isin(loop) & within]

    def _with_peers(self, calls: pd.DataFrame) -> pd.DataFrame:
        return calls.merge(self.run.links[self.run.links["peer"] >= 0], left_index=True, right_on="event")

    def _with_work(self, sites: list[int], ranks: list[int]) -> pd.DataFrame:
        """The sampled calls at these sites, each with the `work` since the one before. A window's first has none."""
        events = self.run.events[self.run.events["rank"].isin(ranks)]
        outside = events["start"] - (events["end"] - events["start"]).cumsum().shift(fill_value=0)
        calls = events.assign(work=outside)[events["site"].isin(sites)]
        return calls.assign(work=calls.groupby(["rank", "window"])["work"].diff())

    @cached_property
    def _flow(self) -> pd.DataFrame:
        return self.run.flow[(self.run.flow["before"] >= 0) & (self.run.flow["after"] >= 0)]

    @cached_property
    def _calls(self) -> np.ndarray:
        return self.run.sites["call"].to_numpy(object)

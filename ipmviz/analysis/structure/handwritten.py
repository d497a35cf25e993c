"""Collectives that a program writes out with sends and receives.

Many things have a collective's shape: a task farm is a star, half of a halo exchange is a chain or a ring, and so is a
pipeline. What tells them apart is how the messages are received, and what happens between them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ipmviz.analysis.structure.shapes import LEAST_RANKS, Form, Operation, Shape, shape_of
from ipmviz.model.calls import COLLECTIVES, Kind, of_kind
from ipmviz.model.evidence import Role
from ipmviz.model.run import Run

# Between two steps of a collective there is no more work than copying or adding up a message.
PAUSE, COPYING = 50e-6, 500e6  # seconds; bytes per second
# Without sites, one sort of message cannot be told from others of its size, so such shapes must be most of the traffic.
MOST = 0.9
MOST_SORTS, LEAST_TIMES = 12, 3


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
        self.collective = of_kind(call, *COLLECTIVES)
        own, site = rows["role"] == Role.CALL, rows["site"].to_numpy()
        self.sends = _links(rows[own & self.sending[site]], "site")
        received = _links(rows[(own & self.receiving[site]) | (rows["role"] == Role.RECEIVED)], "site")
        self.receives = received.rename(columns={"rank": "peer", "peer": "rank"})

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
        frames = self.run.frames[self.run.frames["site"].isin([*self.sends["site"], *self.receives["site"]])]
        inner = frames["module"] + " " + frames["function"]
        place = inner.where(frames["depth"] == 0, inner + frames["offset"].astype(str) + frames["line"].astype(str))
        return place.groupby(frames["site"]).agg(list)

    def _check(self, by_site: pd.DataFrame) -> Handwritten | None:
        links = by_site[["rank", "peer", "count", "volume"]]
        if by_site["site"].nunique() > 1:
            links = links.groupby(["rank", "peer"], as_index=False).sum()
        sends = by_site["site"].unique().tolist()
        if not (shape := shape_of(links)) or not (receives := self._received_at(links, sends[0])):
            return None
        pause = PAUSE + float((links["volume"] / links["count"]).max()) / COPYING
        if shape.form is Form.LOOP:
            outwards = bool(links["rank"].isin(shape.roots).all())
            holds = all(self._uninterrupted(root, sends if outwards else receives, links) for root in shape.roots)
        elif shape.form is Form.CHAIN:
            holds = not self._answered(links) and self._passed_on(receives, sends, links, pause)
        elif shape.form is Form.RING:
            holds = not self._answered(links) and self._goes_round(receives, sends, links, shape, pause)
        else:
            holds = shape.operation is not Operation.ALLREDUCE or not self._beside_a_halo(links)
        calls = tuple(dict.fromkeys(self.run.sites["call"].iloc[sends + receives]))
        return _found(shape, links, calls, tuple(dict.fromkeys(sends + receives))) if holds else None

    def _received_at(self, links: pd.DataFrame, sent_at: int) -> list[int]:
        """The sites that receive just these messages. A worker's one receive for tasks and for "stop" does not."""
        matched = self.receives.merge(links, how="left", on=["rank", "peer"], suffixes=("", " sent"))
        same = (matched["count"] == matched["count sent"]) & np.isclose(matched["volume"], matched["volume sent"])
        matched = matched[same.groupby([matched["site"], matched["peer"]]).transform("all")]
        # Of several that fit, it is the one whose stack is most like that of the send.
        frames = set(self._stacks.get(sent_at, []))
        shared = {site: len(frames.intersection(self._stacks.get(site, []))) for site in matched["site"].unique()}
        nearest = matched.sort_values("site", key=lambda sites: -sites.map(shared)).drop_duplicates(["rank", "peer"])
        return nearest["site"].unique().tolist() if len(nearest) == len(links) else []

    def _uninterrupted(self, root: int, sites: list[int], links: pd.DataFrame) -> bool:
        """Whether the root's loop goes one way only. A task farm's master answers each result with a task."""
        times = links["count"][(links["rank"] == root) | (links["peer"] == root)].iloc[0]
        flow = self._flow[(self._flow["rank"] == root) & (self._flow["count"] > times)]
        reached = set(sites)
        while more := set(flow["after"][flow["before"].isin(reached)]) - reached:
            reached |= more
        in_loop = list(reached)
        both_ways = self.sending[in_loop].any() and self.receiving[in_loop].any()
        return bool(flow["before"].isin(sites).any() and not both_ways and not self.collective[in_loop].any())

    def _answered(self, links: pd.DataFrame) -> bool:
        """Whether as many messages go the other way, as in the other half of a halo exchange."""
        back = self.sends.rename(columns={"rank": "peer", "peer": "rank"}).merge(links[["rank", "peer", "count"]])
        return bool(2 * len(back.drop_duplicates(["rank", "peer"])) >= len(links))

    def _passed_on(self, receives: list[int], sends: list[int], links: pd.DataFrame, pause: float) -> bool:
        """Whether each rank in the middle sends as soon as it has received. A pipeline works in between."""
        flow, middle = self._flow, np.intersect1d(links["rank"], links["peer"])
        arrived = flow["before"].isin(receives) & (self._calls[flow["before"]] == "MPI_Recv")
        arrived |= self._calls[flow["before"]] == "MPI_Wait"
        steps = flow[arrived & flow["after"].isin(sends)].merge(links[["rank", "count"]])
        return bool(np.isin(middle, steps["rank"]).all() and (steps["work"] / steps["count"]).median() <= pause)

    def _goes_round(
        self, receives: list[int], sends: list[int], links: pd.DataFrame, shape: Shape, pause: float
    ) -> bool:
        """Whether all ranks shift at once, and just so often in a row that each block reaches all."""
        sites, flow = sends + receives, self._flow[self._flow["rank"].isin(links["rank"])]
        waits = np.append(np.flatnonzero(of_kind(self.run.sites["call"], Kind.WAIT, Kind.POLL)), sites)
        entering = flow[flow["after"].isin(sites) & ~flow["before"].isin(waits)]
        waits_first = entering["rank"][self._calls[entering["after"]] == "MPI_Recv"].nunique()
        if waits_first > (len(links) + shape.groups) / 2:  # a token
            return False
        entries = entering.groupby("rank")["count"].sum()
        if len(entries) == len(links) and (entries == shape.times).all() and shape.times > 1:
            return True
        # With no other call between two rounds, only the pauses show where one ends.
        events = self.run.events
        gaps = events["start"] - events.groupby(["rank", "window"])["end"].shift()
        long = (gaps[events["site"].isin(sites)] > pause).sum() / max(events["site"].isin(sends).sum(), 1)
        return bool((entries <= 1).all() and events["site"].isin(sends).any() and long <= 1.5 / (shape.size - 1))

    def _beside_a_halo(self, links: pd.DataFrame) -> bool:
        """A grid with two ranks along each axis is a butterfly too, and its ranks may swap counts before data."""
        others = self.sends.merge(links, on=["rank", "peer"], suffixes=("", " here"))
        larger = others["volume"] / others["count"] > others["volume here"] / others["count here"]
        return bool(2 * len(others[larger].drop_duplicates(["rank", "peer"])) > len(links))

    @cached_property
    def _flow(self) -> pd.DataFrame:
        return self.run.flow[(self.run.flow["before"] >= 0) & (self.run.flow["after"] >= 0)]

    @cached_property
    def _calls(self) -> np.ndarray:
        return self.run.sites["call"].to_numpy(object)

"""Who waits for whom at the end of a log, and which ranks all that waiting leads to."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from ipmviz.model.evidence import ANY_PEER, UNKNOWN, WORLD, Doing, LinkKind, Role, ThreadRole
from ipmviz.model.run import Ending, Run


@dataclass(frozen=True, eq=False)
class Blocking:
    run: Run

    @cached_property
    def links(self) -> pd.DataFrame:
        """The rows of `positions` of the main threads that have not finished."""
        threads, tasks = self.run.threads, self.run.tasks
        rows = self.run.positions.merge(threads.loc[threads["role"] == ThreadRole.MAIN, ["rank", "thread"]])
        return rows[rows["rank"].isin(tasks["rank"][tasks["ending"] != Ending.FINISHED])].reset_index(drop=True)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Indexed by rank. Columns: doing, site, since, `seconds` since then, `blocked`, and `passes`, which is how
        often any rank has got past that site before.
        """
        ranks = self.links.drop_duplicates("rank").set_index("rank")[["doing", "site", "since"]]
        flow = self.run.flow
        passes = flow[flow["after"] >= 0].groupby("before")["count"].sum()
        return ranks.assign(
            seconds=self.run.tasks.set_index("rank")["end"].reindex(ranks.index) - ranks["since"],
            blocked=ranks["doing"].isin([Doing.CALL, Doing.POLLING]),
            passes=ranks["site"].map(passes).fillna(0),
        )

    @cached_property
    def unreceived(self) -> pd.DataFrame:
        """Messages that were sent and not received. Columns: rank (the receiver), peer, tag, communicator."""
        channels = self.run.channels
        sent = channels[channels["sent"] > 0].rename(columns={"rank": "peer", "peer": "rank"}).drop(columns="received")
        both = sent.merge(channels[["rank", "peer", "channel", "received"]], how="left")
        return both.loc[both["sent"] > both["received"].fillna(0), ["rank", "peer", "tag", "communicator"]]

    @cached_property
    def offered(self) -> pd.DataFrame:
        """`unreceived`, and the messages of sends that have not returned."""
        sends = self.links[self.links["kind"] == LinkKind.SEND].rename(columns={"rank": "peer", "peer": "rank"})
        return pd.concat([self.unreceived, sends[self.unreceived.columns]], ignore_index=True)

    @cached_property
    def messages(self) -> pd.DataFrame:
        """The `links` of messages that cannot go on until the peer does something else."""
        receives = self.links[self.links["kind"].isin([LinkKind.RECEIVE, LinkKind.PROBE])]
        pairs = receives.reset_index().merge(self.offered, on=["rank", "communicator"], suffixes=("", "_sent"))
        fits = (pairs["peer"].eq(ANY_PEER) | pairs["peer"].eq(pairs["peer_sent"])) & (
            pairs["tag"].eq(UNKNOWN) | pairs["tag"].eq(pairs["tag_sent"])
        )
        receives, taken = receives.drop(pairs["index"][fits]), pairs.loc[fits, ["peer_sent", "rank", "tag_sent"]]
        # A small message is sent at once, so a wait for both kinds is taken to be for its receives.
        sends = self.links[(self.links["kind"] == LinkKind.SEND) & ~self.links["rank"].isin(receives["rank"])]
        moving = pd.MultiIndex.from_frame(sends[["rank", "peer", "tag"]]).isin(pd.MultiIndex.from_frame(taken))
        return pd.concat([receives, sends[~moving]])

    @cached_property
    def collectives(self) -> pd.DataFrame:
        """The `links` of collectives, with their `call`."""
        rows = self.links[self.links["kind"] == LinkKind.COLLECTIVE]
        return rows.assign(call=rows["site"].map(self.run.sites["call"].astype("str")))

    def absent(self, communicator: int, number: int) -> np.ndarray:
        """The ranks that have not reached that collective."""
        members = self.run.communicators[self.run.communicators["communicator"] == communicator]
        behind = members["rank"][members["collectives"] <= number].to_numpy()
        finished = self.run.tasks["rank"][self.run.tasks["ending"] == Ending.FINISHED].to_numpy()
        return np.union1d(behind, np.setdiff1d(finished, members["rank"]) if communicator == WORLD else behind)

    def outvoted(self) -> np.ndarray:
        """The ranks that are missing from a collective which more of its ranks have reached at one site."""
        groups = self.collectives.groupby(["communicator", "number", "site"]).size()
        missing = [absent for key, there in groups.items() if len(absent := self.absent(*key[:2])) < there]
        return np.unique(np.concatenate([np.empty(0, int), *missing]))

    @cached_property
    def graph(self) -> scipy.sparse.csr_array:
        """An edge leads from a rank to one that it waits for. A collective and `any rank` are nodes after the ranks."""
        ranks, messages = self.run.facts.ranks, self.messages
        messages = messages[(messages["peer"] >= 0) | (messages["peer"] == ANY_PEER)]
        edges = [np.array([messages["rank"], messages["peer"].replace(ANY_PEER, ranks)], int)]
        edges.append(np.array([np.full(ranks, ranks), np.arange(ranks)]))
        node = ranks
        for (communicator, number), waiting in self.collectives.groupby(["communicator", "number"]):
            if len(absent := self.absent(communicator, number)):
                node += 1
                edges.append(np.array([waiting["rank"], np.full(len(waiting), node)]))
                edges.append(np.array([np.full(len(absent), node), absent]))
        sources, targets = np.concatenate(edges, axis=1).astype(np.int32)
        return scipy.sparse.csr_array((np.ones(len(sources), bool), (sources, targets)), (node + 1, node + 1))

    def roots(self) -> list[np.ndarray]:
        """The groups of ranks that wait for nobody outside their group. A group of several is a cycle."""
        _, group = scipy.sparse.csgraph.connected_components(self.graph, connection="strong")
        sources, targets = self.graph.nonzero()
        leading_on = np.unique(group[sources[group[sources] != group[targets]]])
        ranks = np.flatnonzero(~np.isin(group[: self.run.facts.ranks], leading_on))
        return [members.to_numpy() for _, members in pd.Series(ranks).groupby(group[ranks])]

    def waiting_for(self, ranks: np.ndarray) -> np.ndarray:
        """The other ranks whose waiting leads to these."""
        far = scipy.sparse.csgraph.dijkstra(self.graph.T, indices=ranks, unweighted=True, min_only=True)
        return np.setdiff1d(np.flatnonzero(np.isfinite(far[: self.run.facts.ranks])), ranks)

    def longest_before(self) -> float:
        """The longest that any call or, on average, any stretch has taken that came to an end."""
        flow, entries = self.run.flow, self.run.site_entries
        done = flow[(flow["after"] >= 0) & (flow["count"] > 1)]
        calls = entries[(entries["role"] == Role.CALL) & (entries["count"] > 1)]
        calls = calls[~self.run.sites["helper"].to_numpy()[calls["site"]]]
        return float(np.nanmax([0, (done["work"] / done["count"]).max(), calls["slowest"].max()]))

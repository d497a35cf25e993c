"""The waiting leads to a cycle, to a rank that has finished, or to one outside MPI."""

import numpy as np
import pandas as pd

from ipmviz.analysis.course.blocking import Blocking
from ipmviz.findings.case import Case, Finding, several
from ipmviz.findings.stuck.finding import MOST_NAMED, SURE, finding_of, where_they_are
from ipmviz.findings.stuck.mismatches import mismatched_tags
from ipmviz.findings.stuck.stalls import overdue
from ipmviz.model.evidence import ANY_PEER, LinkKind


def blocked(case: Case, blocking: Blocking) -> Finding | None:
    ranks, in_log = blocking.ranks, set(case.run.tasks["rank"])
    waiting = ranks.index[ranks["blocked"] & (ranks["seconds"] >= SURE)]
    if waiting.empty:
        return None
    roots = [root for root in blocking.roots() if in_log.issuperset(root.tolist())]
    looping = blocking.graph.diagonal()
    for root in roots:
        if (len(root) > 1 or looping[root[0]]) and np.isin(root, waiting).all():
            return _cycle(case, blocking, root)
    awaited = np.unique(blocking.graph[np.r_[waiting, case.run.facts.ranks + 1 : blocking.graph.shape[0]]].indices)
    alone = np.array([root[0] for root in roots if len(root) == 1], int)
    if case.run.facts.ranks in awaited:  # a receive from any rank can be met by any that is still going
        outside = ranks.index[~ranks.index.isin(waiting)]
        awaited = np.union1d(awaited, alone if len(outside) <= 1 else [])
    alone = np.intersect1d(alone, awaited)
    finished = np.setdiff1d(alone, ranks.index)
    if len(finished) and len(held := _for_good(blocking, finished, waiting)):
        return mismatched_tags(case, blocking, held) or _left(case, blocking, finished, held)
    return overdue(case, blocking, ranks.loc[np.setdiff1d(alone, finished)].query("not blocked"), waiting)


def _for_good(blocking: Blocking, finished: np.ndarray, waiting: pd.Index) -> np.ndarray:
    """The ranks that wait for finished ones. One that takes a message from any rank does so only if all wait."""
    held = np.intersect1d(blocking.waiting_for(finished), waiting)
    from_any = blocking.messages["rank"][blocking.messages["peer"] == ANY_PEER]
    return held if from_any.empty or len(waiting) == len(blocking.ranks) else held[:0]


def _left(case: Case, blocking: Blocking, finished: np.ndarray, held: np.ndarray) -> Finding:
    flow = case.run.flow
    last = flow[(flow["rank"] == finished[0]) & flow["after"].map(case.places.call).eq("MPI_Finalize")]
    waits, ends = blocking.ranks["site"][held].value_counts().index, last["after"].tolist()
    where = case.places.named(ends[0]) if ends else "MPI_Finalize"
    advice = "Look for a condition or a loop count that differs between the ranks, so that some skip that call."
    # A runtime such as Python's calls it by itself as the program ends, after an exception too.
    if ends and case.places.has_line(waits[0]) and not case.places.has_line(ends[0]):
        where, ends = "the end of the program", []
        advice = f"Look for an uncaught exception in the job's output. If there is none: {advice.lower()}"
    return finding_of(
        case,
        f"{several(tuple(finished))} went on to {where}, while {where_they_are(case, blocking, held)}.",
        advice,
        finished,
        [*waits, *ends],
        blocking.ranks["since"][held].min(),
    )


def _cycle(case: Case, blocking: Blocking, cycle: np.ndarray) -> Finding:
    if finding := mismatched_tags(case, blocking, cycle):
        return finding
    ranks = blocking.ranks.loc[cycle]
    odd, messages = _odd_ones(case, blocking, ranks), blocking.messages.drop_duplicates("rank").set_index("rank")
    culprits = ranks.index[odd].to_numpy()

    def waits(rank: int) -> str:
        text = f"rank {rank} waits in {case.places.named(ranks['site'][rank])}"
        if rank not in messages.index:
            return text
        kind, peer, tag = messages.loc[rank, ["kind", "peer", "tag"]]
        whom = "any rank" if peer == ANY_PEER else f"rank {peer}"
        return f"{text} for {whom}{' to receive' if kind == LinkKind.SEND else ''}{f', tag {tag}' if tag >= 0 else ''}"

    named = [waits(rank) for rank in culprits[:MOST_NAMED]]
    named += [f"and so on for {len(culprits) - MOST_NAMED:,} more"] if len(culprits) > MOST_NAMED else []
    how = "the ranks wait for each other in a cycle" if len(cycle) > 1 else "a rank waits for itself"
    summary = f"{how}: {'; '.join(named)}."
    if not odd.all():
        summary += f" Meanwhile {where_they_are(case, blocking, ranks.index[~odd])}."
    kinds = set(messages["kind"].reindex(culprits).dropna())
    # If both are at their usual calls, it may as well be the peer that has left something out.
    usual = (ranks["passes"] > 0).to_numpy()
    peers = messages["peer"].reindex(ranks.index[odd & usual]).dropna()
    silent = np.intersect1d(peers, ranks.index[~odd & usual]).astype(int)
    if len(silent):
        advice = f"Check why {several(tuple(silent))} went on without that message, or why it is expected this time."
    elif len(cycle) == 1:
        advice = "Check the peer's rank, which counts within the call's own communicator."
    elif ranks.index.isin(blocking.collectives["rank"]).any() or not odd.all():
        advice = "Check why those ranks make a call that the others do not answer, or make it in another order."
    elif kinds == {LinkKind.SEND}:
        advice = "A large send returns only once it is received. Use MPI_Sendrecv, or post the receives first."
    else:
        advice = "Each receives before it sends. Use MPI_Sendrecv or MPI_Irecv, or let one side send first."
    sites = [*ranks["site"][odd], *ranks["site"][~odd]]
    return finding_of(case, summary, advice, np.union1d(culprits, silent), sites, ranks["since"][odd].min())


def _odd_ones(case: Case, blocking: Blocking, ranks: pd.DataFrame) -> np.ndarray:
    """A mask of the ranks of a cycle that the others have only run into."""
    if 0 < (few := ranks.index.isin(blocking.outvoted())).sum() < len(ranks):
        return few
    in_collective = ranks.index.isin(blocking.collectives["rank"])
    only_blocking = ranks["site"].map(case.places.call).str.fullmatch(r"MPI_(Recv|Probe|S?[sS]end)(_c)?").all()
    new = (ranks["passes"] == 0).to_numpy()  # no rank has been there before
    odd = new if 0 < new.sum() < len(new) and not only_blocking else np.ones(len(ranks), bool)
    return odd & ~in_collective if (odd & ~in_collective).any() else odd

"""Why a job that is running or has failed does not get on, and which ranks are the cause."""

import math
import signal

import numpy as np
import pandas as pd

from ipmviz.analysis.course.blocking import Blocking
from ipmviz.analysis.course.parts import SLOWEST_NETWORK
from ipmviz.findings.case import Case, Finding, Kind, Outcome, Unchecked, several
from ipmviz.model.calls import COLLECTIVES, of_kind
from ipmviz.model.conventions import NO_SITE
from ipmviz.model.evidence import ANY_PEER, UNKNOWN, Doing, LinkKind
from ipmviz.model.run import Ending
from ipmviz.units import capital, duration, listing

# A log is no snapshot of one moment, so a short wait can look like a cycle.
SURE = 1.0  # seconds
# A rank outside MPI is overdue after this long, and this many times as long as anything has taken before.
OVERDUE, UNHEARD_OF = 2.0, 10
# A running job may be in a long part that it goes through only once. It gets this long for that.
ONCE = 1800  # seconds
# A launcher ends the ranks of a job within this time of each other.
TOGETHER = 0.5  # seconds
MOST_NAMED = 3


def check(case: Case) -> Outcome:
    if not case.run.facts.ending:
        return Unchecked("the log does not say how the job ended")
    if not case.run.facts.unfinished:
        return None
    blocking = Blocking(case.run)
    for cause in (_died, _mismatched_collectives, _blocked, _standing_still):
        if finding := cause(case, blocking):
            return finding
    return Unchecked("the log lacks some ranks") if len(case.run.tasks) < case.run.facts.ranks else None


def _finding(case: Case, summary: str, advice: str, ranks: np.ndarray, sites: list[int], start: float) -> Finding:
    sites = [site for site in dict.fromkeys(sites) if site != NO_SITE]
    return Finding(
        Kind.STUCK,
        capital(summary),
        advice,
        math.nan,
        tuple(sorted(map(int, ranks))),
        calls=tuple(call for call in map(case.places.call, sites) if call.startswith("MPI")),
        sites=case.places.of_sites(*sites[: 2 * MOST_NAMED]),
        start=max(start, 0),
        end=float(case.run.tasks["end"].max()),
    )


def _died(case: Case, blocking: Blocking) -> Finding | None:
    tasks = case.run.tasks.set_index("rank")
    failed = tasks[tasks["ending"].isin([Ending.CRASHED, Ending.ABORTED])]
    killed = tasks[tasks["ending"] == Ending.KILLED]
    # The others of its host must have gone on, since the log of a whole host can end early.
    outlived = killed["host"].map(tasks[tasks["ending"] != Ending.FINISHED].groupby("host")["end"].max())
    killed = killed[
        (killed["end"] < outlived.astype(float) - TOGETHER) & (killed["end"] < killed["end"].min() + TOGETHER)
    ]
    dead = pd.concat([failed, killed if len(killed) <= len(tasks) / 2 else killed[:0]]).sort_values("end")
    if dead.empty:
        return None
    first = dead.iloc[0]
    dead = dead[(dead["ending"] == first["ending"]) & (dead["site"] == first["site"])]
    who, site, when = several(tuple(sorted(dead.index))), int(first["site"]), duration(first["end"])
    last = int(blocking.ranks["site"].get(dead.index[0], NO_SITE))
    stack = [frame.place for frame in case.places.stack(site)]
    where = (f" at {stack[0]}" if stack else "") + (f" (called from {stack[1]})" if stack[1:] else "")
    if first["ending"] == Ending.CRASHED:
        name = next((one.name for one in signal.Signals if one == first["code"]), f"signal {first['code']}")
        summary = f"{who} crashed with {name}{where}, after {when}."
        advice = "Look at that line, and run the same input under a debugger or a sanitizer."
    elif case.places.call(site) == "MPI_Abort":
        summary = f"{who} called MPI_Abort with code {first['code']}{where}, after {when}."
        advice = "The program gave up by itself; its output should say why."
    elif first["ending"] == Ending.ABORTED:
        summary = f"{who} exited without MPI_Finalize{where}, after {when}."
        advice = "Look for an error message in the job's output. The program or a library may have called exit."
    else:
        summary = f"{who} {_was(dead)} killed after {when}, before the others."
        advice = "The usual cause is a lack of memory; see the job's output and the node's system log."
    if last not in (NO_SITE, site):
        inside = blocking.ranks["blocked"].get(dead.index[0], False)
        summary += f" {'It was in' if inside else 'Its last call was'} {case.places.named(last)}."
    return _finding(case, summary, advice, dead.index, [site, last], first["end"])


def _was(ranks: pd.DataFrame) -> str:
    return "was" if len(ranks) == 1 else "were"


def _mismatched_collectives(case: Case, blocking: Blocking) -> Finding | None:
    """Ranks are in the same collective by their count of them, but not in the same call or with the same root."""
    rows = blocking.collectives
    rows = rows[
        (rows["rank"].map(blocking.ranks["seconds"]) >= SURE)
        & of_kind(case.run.sites["call"], *COLLECTIVES)[rows["site"]]
    ]
    for (communicator, number), waiting in rows.groupby(["communicator", "number"]):
        members = case.run.communicators[case.run.communicators["communicator"] == communicator]
        entered = members[(members["collectives"] == number + 1) & (members["site"] != NO_SITE)][["rank", "site"]]
        entered = entered.assign(
            call=entered["site"].map(case.places.call).str.removesuffix("_c"),
            root=entered["rank"].map(waiting.drop_duplicates("rank").set_index("rank")["peer"]),
        )
        differs = "call" if entered["call"].nunique() > 1 else "root" if entered["root"].nunique() > 1 else ""
        if not differs:
            continue
        groups = sorted((group for _, group in entered.groupby(differs)), key=len)
        odd = pd.concat(groups[:-1] if len(groups[-1]) > len(groups[-2]) else groups)
        parts = [
            f"{several(tuple(group['rank']))} called {case.places.named(group['site'].iloc[0])}"
            + (f" with root {group['root'].iloc[0]:.0f}" if differs == "root" else "")
            for group in groups[:MOST_NAMED]
        ]
        return _finding(
            case,
            f"the collectives do not match: {', but '.join(parts)}.",
            "All ranks of a communicator must make the same collective calls, in the same order and with one root.",
            odd["rank"],
            [group["site"].iloc[0] for group in groups],
            waiting["since"].min(),
        )
    return None


def _blocked(case: Case, blocking: Blocking) -> Finding | None:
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
        return _mismatched_tags(case, blocking, held) or _left(case, blocking, finished, held)
    return _overdue(case, blocking, ranks.loc[np.setdiff1d(alone, finished)].query("not blocked"), waiting)


def _for_good(blocking: Blocking, finished: np.ndarray, waiting: pd.Index) -> np.ndarray:
    """The ranks that wait for finished ones. One that takes a message from any rank does so only if all wait."""
    held = np.intersect1d(blocking.waiting_for(finished), waiting)
    from_any = blocking.messages["rank"][blocking.messages["peer"] == ANY_PEER]
    return held if from_any.empty or len(waiting) == len(blocking.ranks) else held[:0]


def _where(case: Case, blocking: Blocking, ranks: np.ndarray) -> str:
    """Such as `ranks 0–2 wait in MPI_Barrier at a.c:3`."""
    groups = sorted(blocking.ranks.loc[ranks].groupby("site"), key=lambda group: -len(group[1]))
    return listing(
        [
            f"{several(tuple(rows.index))} wait{'s' if len(rows) == 1 else ''} in {case.places.named(site)}"
            for site, rows in groups
        ],
        MOST_NAMED,
    )


def _left(case: Case, blocking: Blocking, finished: np.ndarray, held: np.ndarray) -> Finding:
    flow = case.run.flow
    ends = flow[(flow["rank"] == finished[0]) & flow["after"].map(case.places.call).eq("MPI_Finalize")][
        "after"
    ].tolist()
    where = case.places.named(ends[0]) if ends else "MPI_Finalize"
    return _finding(
        case,
        f"{several(tuple(finished))} went on to {where}, while {_where(case, blocking, held)}.",
        "Look for a condition or a loop count that differs between the ranks, so that some skip that call.",
        finished,
        [*blocking.ranks["site"][held].value_counts().index, *ends],
        blocking.ranks["since"][held].min(),
    )


def _mismatched_tags(case: Case, blocking: Blocking, among: np.ndarray) -> Finding | None:
    """A rank waits for one tag, and the only messages that its peer has for it have another."""
    receives = blocking.messages[blocking.messages["rank"].isin(among) & (blocking.messages["kind"] != LinkKind.SEND)]
    pairs = receives[receives["tag"] != UNKNOWN].merge(
        blocking.offered, on=["rank", "communicator"], suffixes=("", "_sent")
    )
    pairs = pairs[pairs["peer"].isin([ANY_PEER]) | (pairs["peer"] == pairs["peer_sent"])]
    # A message that the rank has also posted a receive for, or takes in every step, is no sign of a slip.
    taken = case.run.channels[case.run.channels["received"] > 0][["rank", "peer", "channel"]]
    usual = taken.merge(case.run.channels.rename(columns={"rank": "peer", "peer": "rank"}))[["rank", "peer", "tag"]]
    posted = blocking.links.loc[blocking.links["kind"] == LinkKind.RECEIVE, ["rank", "peer", "tag"]]
    expected = pd.MultiIndex.from_frame(pd.concat([usual, posted]))
    pairs = pairs[~pd.MultiIndex.from_frame(pairs[["rank", "peer_sent", "tag_sent"]]).isin(expected)]
    if pairs.empty:
        return None
    one = pairs.sort_values("since").iloc[0]
    entries, sending = case.run.site_entries, blocking.links[blocking.links["kind"] == LinkKind.SEND]
    sends = entries[(entries["rank"] == one["peer_sent"]) & (entries["peer"] == one["rank"])]
    sends = sends["site"][sends["site"].map(case.places.call).str.contains("end")].unique().tolist()
    sends = sending["site"][sending["rank"] == one["peer_sent"]].tolist()[:1] or sends
    at = f" in {case.places.named(sends[0])}" if len(sends) == 1 else ""
    return _finding(
        case,
        f"the tags do not match: rank {one['rank']} waits in {case.places.named(one['site'])} for tag {one['tag']}, "
        f"but rank {one['peer_sent']} has sent it tag {one['tag_sent']}{at}.",
        "Use the same tag on both sides, or receive the messages in the order in which they are sent.",
        np.union1d(pairs["rank"], pairs["peer_sent"]),
        [one["site"], *sends[:MOST_NAMED]],
        one["since"],
    )


def _cycle(case: Case, blocking: Blocking, cycle: np.ndarray) -> Finding:
    if finding := _mismatched_tags(case, blocking, cycle):
        return finding
    ranks = blocking.ranks.loc[cycle]
    in_collective = ranks.index.isin(blocking.collectives["rank"])
    only_blocking = ranks["site"].map(case.places.call).str.fullmatch(r"MPI_(Recv|Probe|S?[sS]end)(_c)?").all()
    # Ranks at their usual calls have only run into those that are where no rank has been before.
    new = (ranks["passes"] == 0).to_numpy()
    odd = new if 0 < new.sum() < len(new) and not only_blocking else np.ones(len(ranks), bool)
    odd = odd & ~in_collective if (odd & ~in_collective).any() else odd
    culprits, messages = ranks.index[odd].to_numpy(), blocking.messages.drop_duplicates("rank").set_index("rank")

    def waits(rank: int) -> str:
        text = f"rank {rank} waits in {case.places.named(ranks['site'][rank])}"
        if rank not in messages.index:
            return text
        kind, peer, tag = messages.loc[rank, ["kind", "peer", "tag"]]
        whom = "any rank" if peer == ANY_PEER else f"rank {peer}"
        return f"{text} for {whom}{' to receive' if kind == LinkKind.SEND else ''}{f', tag {tag}' if tag >= 0 else ''}"

    named = [waits(rank) for rank in culprits[:MOST_NAMED]]
    named += [f"and so on for {len(culprits) - MOST_NAMED:,} more"] if len(culprits) > MOST_NAMED else []
    summary = f"the ranks wait for each other in a cycle: {'; '.join(named)}."
    if not odd.all():
        summary += f" Meanwhile {_where(case, blocking, ranks.index[~odd])}."
    kinds = set(messages["kind"].reindex(culprits).dropna())
    if in_collective.any() or not odd.all():
        advice = "Check why those ranks make a call that the others do not answer, or make it in another order."
    elif kinds == {LinkKind.SEND}:
        advice = "A large send returns only once it is received. Use MPI_Sendrecv, or post the receives first."
    else:
        advice = "Each receives before it sends. Use MPI_Sendrecv or MPI_Irecv, or let one side send first."
    sites = [*ranks["site"][odd], *ranks["site"][~odd]]
    return _finding(case, summary, advice, culprits, sites, ranks["since"][odd].min())


def _overdue(case: Case, blocking: Blocking, outside: pd.DataFrame, waiting: pd.Index) -> Finding | None:
    """Ranks that have been outside MPI for far longer than ever before, while others wait for them."""
    outside = outside[outside["seconds"] >= max(OVERDUE, UNHEARD_OF * blocking.longest_before())]
    if outside.empty or not len(held := np.intersect1d(blocking.waiting_for(outside.index.to_numpy()), waiting)):
        return None
    first = outside.sort_values("since").iloc[0]
    waited, each = blocking.ranks["seconds"][held].max(), 2 * len(case.run.tasks)
    in_a_loop = first["doing"] != Doing.IO and min(first["passes"], blocking.ranks["passes"][held].min()) > each
    once = max(OVERDUE, case.run.tasks["wall"].max() / 4) if case.run.facts.ending != Ending.RUNNING else ONCE
    if waited < (OVERDUE if in_a_loop else once):
        return None
    who, site = several(tuple(outside.index)), case.places.named(first["site"])
    has = "has" if len(outside) == 1 else "have"
    doing = f"been in {site}" if first["doing"] == Doing.IO else f"made no MPI call since {site}"
    advice = "Look for an endless loop, or a wait for a file or a lock, in the code after that call."
    return _finding(
        case,
        f"{who} {has} {doing} for {duration(first['seconds'])}, while {_where(case, blocking, held)}.",
        advice if in_a_loop else f"That may be one long serial part, which needs more time. If not: {advice.lower()}",
        outside.index,
        [first["site"], *blocking.ranks["site"][held].value_counts().index],
        first["since"],
    )


def _standing_still(case: Case, blocking: Blocking) -> Finding | None:
    """All ranks have been in MPI for far longer than ever before, and their calls seem to match."""
    ranks = blocking.ranks
    enough = max(OVERDUE, UNHEARD_OF * blocking.longest_before(), _transfer_bound(case, ranks))
    if len(case.run.tasks) < case.run.facts.ranks or not (ranks["blocked"] & (ranks["seconds"] >= enough)).all():
        return None
    if ranks.empty or ranks["site"].map(case.places.call).str.startswith("MPI_File_").any():
        return None
    # Of the ranks that others wait for, those at a call that nobody has passed are the likeliest cause.
    roots = ranks.loc[ranks.index.intersection(np.concatenate(blocking.roots()))]
    roots = next(rows for rows in (roots[roots["passes"] == 0], roots, ranks) if len(rows))
    return _finding(
        case,
        f"no rank has got on for {duration(ranks['seconds'].min())}: {_where(case, blocking, ranks.index)}. The log "
        "does not show why.",
        "Check that the counts, types and roots of those calls agree on all ranks, and that the network is sound.",
        roots.index,
        [*roots["site"], *ranks["site"]],
        ranks["since"].min(),
    )


def _transfer_bound(case: Case, ranks: pd.DataFrame) -> float:
    """A call that all the ranks make for the first time may be moving all of their memory."""
    return float(case.run.tasks["memory"].fillna(0).sum() / SLOWEST_NETWORK) if (ranks["passes"] == 0).all() else 0

"""The ranks make calls that do not fit each other."""

import numpy as np
import pandas as pd

from ipmviz.analysis.course.blocking import Blocking
from ipmviz.findings.case import Case, Finding, several
from ipmviz.findings.stuck.finding import MOST_NAMED, SURE, finding_of
from ipmviz.model.calls import COLLECTIVES, of_kind
from ipmviz.model.conventions import NO_SITE
from ipmviz.model.evidence import ANY_PEER, UNKNOWN, LinkKind


def mismatched_collectives(case: Case, blocking: Blocking) -> Finding | None:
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
        return finding_of(
            case,
            f"the collectives do not match: {', but '.join(parts)}.",
            "All ranks of a communicator must make the same collective calls, in the same order and with one root.",
            odd["rank"],
            [group["site"].iloc[0] for group in groups],
            waiting["since"].min(),
        )
    return None


def mismatched_tags(case: Case, blocking: Blocking, among: np.ndarray) -> Finding | None:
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
    return finding_of(
        case,
        f"the tags do not match: rank {one['rank']} waits in {case.places.named(one['site'])} for tag {one['tag']}, "
        f"but rank {one['peer_sent']} has sent it tag {one['tag_sent']}{at}.",
        "Use the same tag on both sides, or receive the messages in the order in which they are sent.",
        np.union1d(pairs["rank"], pairs["peer_sent"]),
        [one["site"], *sends[:MOST_NAMED]],
        one["since"],
    )

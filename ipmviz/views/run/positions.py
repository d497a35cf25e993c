"""Where the ranks of a job that has not finished were at the end of its log."""

import pandas as pd

from ipmviz import units
from ipmviz.analysis.profile.sites import stacks
from ipmviz.model.evidence import ANY_PEER, UNKNOWN, Doing, LinkKind
from ipmviz.model.run import NO_PEER
from ipmviz.views.panels import Table
from ipmviz.workspace.open_run import OpenRun

_DOING: dict[str, str] = {Doing.CALL: "in", Doing.POLLING: "polling with", Doing.IO: "in", Doing.COMPUTING: "after"}
_MOST_GROUPS, _SHOWN_FRAMES = 20, 3


def positions_table(opened: OpenRun) -> Table:
    """Ranks at the same site are one row. The smallest groups come first, since they are the likeliest cause."""
    run = opened.run
    rows = run.positions[run.positions["site"] >= 0]
    rows = rows.assign(seconds=(rows["rank"].map(run.tasks.set_index("rank")["end"]) - rows["since"]).clip(lower=0))
    groups = sorted(rows.groupby(["site", "doing"], observed=True), key=lambda group: group[1]["rank"].nunique())
    places, table = stacks(run)["stack"], []
    for _, group in groups[:_MOST_GROUPS]:
        site, doing = group["site"].iloc[0], group["doing"].iloc[0]
        helper = ", in a helper thread" if run.sites["helper"][site] else ""
        table.append(
            (
                units.rank_ranges(sorted(group["rank"].unique())),
                f"{_DOING[doing]} {run.sites['call'][site]}{helper}",
                group["seconds"].max(),
                " < ".join(places[site][:_SHOWN_FRAMES]),
                _awaited(group),
            )
        )
    columns = ["ranks", "at the end", "for", "place", "waiting for"]
    return Table(pd.DataFrame(table, columns=columns), {"for": "seconds"})


def _awaited(group: pd.DataFrame) -> str:
    rows = group.loc[(group["peer"] != NO_PEER) & (group["kind"] != LinkKind.COLLECTIVE), ["kind", "peer", "tag"]]
    messages = [_message(*row) for row in rows.drop_duplicates().itertuples(index=False)]
    return units.listing(messages, 2) if messages else ""


def _message(kind: str, peer: int, tag: int) -> str:
    partner = "any rank" if peer == ANY_PEER else f"rank {peer}"
    marked = "any tag" if tag == UNKNOWN else f"tag {tag}"
    return f"a message {'to' if kind == LinkKind.SEND else 'from'} {partner} with {marked}"

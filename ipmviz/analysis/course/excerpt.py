"""A few steps of a few ranks, call by call, with their messages."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.analysis.course.parts import spinning_sites
from ipmviz.analysis.course.phases import Steps
from ipmviz.analysis.course.sample import chosen_calls
from ipmviz.model.evidence import LinkKind, Stage
from ipmviz.model.run import Run

STEPS = 3
MOST_RANKS, MOST_CALLS, MOST_MESSAGES = 24, 1200, 1200


@dataclass(frozen=True, eq=False)
class Excerpt:
    """`calls` are rows of the sample. `messages` have sender, receiver, sent, arrived and bytes.

    `left_out` counts the messages that are not among them, and `marks` are the moments at which steps end.
    """

    ranks: range
    start: float
    end: float
    calls: pd.DataFrame
    messages: pd.DataFrame
    left_out: int
    marks: np.ndarray


def matched_messages(run: Run) -> pd.DataFrame:
    """Columns: `send` and `receive`, which are calls of the sample, and bytes."""
    calls, links = chosen_calls(run, spinning_sites(run))
    links = links[(links["number"] >= 0) & (links["peer"] >= 0)].join(calls["rank"], on="call")
    sends = links[(links["kind"] == LinkKind.SEND) & (links["stage"] != Stage.END)]
    receives = links[(links["kind"] == LinkKind.RECEIVE) & (links["stage"] != Stage.BEGIN)]
    same = ["communicator", "tag", "number"]
    pairs = sends.merge(receives, left_on=["rank", "peer", *same], right_on=["peer", "rank", *same])
    return pd.DataFrame({"send": pairs["call_x"], "receive": pairs["call_y"], "bytes": pairs["bytes_x"]})


def excerpt(
    sample: pd.DataFrame, messages: pd.DataFrame, ranks: int, rank: int, moment: float, steps: Steps | None
) -> Excerpt | None:
    """Of the ranks around `rank`, as near to the `moment` as the sample has calls. None if it has none of theirs."""
    first = max(min(rank - MOST_RANKS // 2, ranks - MOST_RANKS), 0)
    shown = range(first, min(first + MOST_RANKS, ranks))
    calls = sample[sample["rank"].between(shown[0], shown[-1])]
    if calls.empty:
        return None
    covered = calls.groupby(["window", "rank"]).agg(start=("start", "min"), end=("end", "max"))
    windows = covered.groupby("window").median()
    window = (moment - np.clip(moment, windows["start"], windows["end"])).abs().idxmin()
    calls, (opens, closes) = calls[calls["window"] == window], windows.loc[window]

    marks, own = _marks(calls, steps), covered.loc[window]
    if len(of_all := marks[(marks >= own["start"].max()) & (marks <= own["end"].min())]) > STEPS:
        marks = of_all
    if len(marks) > STEPS:
        place = min(max(int(np.searchsorted(marks, moment)) - 1, 0), len(marks) - STEPS - 1)
        start, end = marks[place], marks[place + STEPS]
    else:
        start, end = opens, closes
    calls = calls[(calls["end"] > start) & (calls["start"] - calls["gap"] < end)]
    if len(calls) > MOST_CALLS:
        near = np.clip(calls["end"].sort_values().searchsorted(moment), 0, len(calls) - MOST_CALLS)
        calls = calls.sort_values("end").iloc[near : near + MOST_CALLS].sort_index()
        start, end = calls["end"].min() if near else start, calls["end"].max()

    theirs = messages[messages["send"].isin(calls.index) | messages["receive"].isin(calls.index)]
    sends, receives = (sample.loc[theirs[side]].set_axis(theirs.index) for side in ("send", "receive"))
    ends = {"sender": sends["rank"], "receiver": receives["rank"], "sent": sends["start"], "arrived": receives["end"]}
    drawn = pd.DataFrame(ends | {"bytes": theirs["bytes"]})
    drawn = drawn[drawn["sender"].isin(shown) & drawn["receiver"].isin(shown)].nlargest(MOST_MESSAGES, "bytes")
    marks = marks[(marks > start) & (marks < end)]
    return Excerpt(shown, start, end, calls, drawn, len(theirs) - len(drawn), marks)


def _marks(calls: pd.DataFrame, steps: Steps | None) -> np.ndarray:
    """When the first rank that takes the steps ends each of them."""
    if steps is None:
        return np.zeros(0)
    ends = calls[(calls["site"] == steps.site) & ((calls["before"] == steps.before) | (steps.before is None))]
    return np.asarray(ends["end"][ends["rank"] == ends["rank"].min()])

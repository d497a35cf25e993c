"""What the calls of a sample would have taken with other work between them, or on another network."""

import numpy as np
import pandas as pd

from ipmviz.analysis.course.sample import Sample


def replay(sample: Sample, gaps: np.ndarray, transfers: np.ndarray) -> pd.DataFrame:
    """Each call's `waiting` and `end`, if it came after `gaps` of work and took `transfers` once it could.

    Each window starts as it did, and has a clock of its own.
    """
    calls = sample.calls
    window = calls["window"].to_numpy()
    apart = window[sample.needs["call"]] != window[sample.needs["opener"]]
    needs, opens = _by_call(sample.needs[~apart], len(calls)), _by_call(sample.members, len(calls))
    first, gap, transfer = [*calls["first"].tolist(), True], gaps.tolist(), transfers.tolist()
    start, end, waiting = calls["start"].tolist(), calls["end"].tolist(), [0.0] * len(calls)
    windows = window.tolist()
    opened: dict[tuple[int, int], float] = {}

    def begin(call: int) -> None:
        for gate in (call, *opens[call]):
            opened[gate, windows[call]] = max(opened.get((gate, windows[call]), -np.inf), start[call])

    for call in np.flatnonzero(calls["first"]).tolist():
        begin(call)
    # What a call needs had begun before it ended, so this order has all of that first.
    for call in np.argsort(calls["end"].to_numpy(), kind="stable").tolist():
        if not first[call]:
            ready = max([opened.get((gate, windows[call]), -np.inf) for gate in needs[call]], default=-np.inf)
            waiting[call] = max(ready - start[call], 0)
            end[call] = start[call] + waiting[call] + transfer[call]
        if not first[call + 1]:
            start[call + 1] = end[call] + gap[call + 1]
            begin(call + 1)
    return pd.DataFrame({"waiting": waiting, "end": end})


def critical_path(sample: Sample) -> np.ndarray:
    """A mask of the calls whose gap lies on the chain of work that decided when their window ended."""
    calls = sample.calls
    on_path, awaited = np.zeros(len(calls), bool), calls["awaited"].tolist()
    first, window = calls["first"].tolist(), calls["window"].tolist()
    for call in calls[calls["known"]].groupby("window")["end"].idxmax().tolist():
        while not first[call]:
            partner = awaited[call]
            call = partner if partner >= 0 and window[partner] == window[call] else call
            if first[call] or on_path[call]:
                break
            on_path[call] = True
            call -= 1
    return on_path


def _by_call(rows: pd.DataFrame, calls: int) -> list[list[int]]:
    gates: list[list[int]] = [[] for _ in range(calls)]
    for call, gate in zip(rows["call"].tolist(), rows["gate"].tolist(), strict=True):
        gates[call].append(gate)
    return gates

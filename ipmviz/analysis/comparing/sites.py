"""Which sites of two runs are the same, although an edit has moved their lines, and how their times differ."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from ipmviz.analysis.course import code
from ipmviz.analysis.course.axis import Axis
from ipmviz.analysis.course.places import Places
from ipmviz.model.conventions import NO_SITE
from ipmviz.model.evidence import Role
from ipmviz.model.run import Ending, Run

# Two runs are of one program if this share of the smaller one's sites, or of its source files, are in both.
SAME_PROGRAM = 0.5


@dataclass(frozen=True)
class _Site:
    """`lines` go with `functions`, and are offsets without debug information. `habit` is its calls and their size."""

    number: int
    call: str
    functions: tuple[str, ...]
    lines: np.ndarray
    habit: np.ndarray


def _described(run: Run, axis: Axis) -> list[_Site]:
    calls = axis.steps[axis.steps["after"] != NO_SITE].groupby("after")["count"].sum()
    rows = run.site_entries[run.site_entries["role"] == Role.CALL]
    sizes = ((rows["bytes"] * rows["count"]).groupby(rows["site"]).sum() / calls.clip(lower=1)).fillna(0)
    frames = run.frames[(run.frames["line"] > 0) | (run.frames.groupby("site")["line"].transform("max") == 0)]
    stacks = dict(list(frames.assign(at=frames["line"].where(frames["line"] > 0, frames["offset"])).groupby("site")))
    sites = []
    for site, count in calls.items():
        stack = stacks.get(site, pd.DataFrame(columns=["function", "at"]))
        habit = np.log1p([count / len(run.tasks), sizes[site]])
        call = str(run.sites["call"].iloc[site])
        sites.append(_Site(site, call, tuple(stack["function"]), stack["at"].to_numpy(float), habit))
    return sites


def matched_sites(old: tuple[Run, Axis], new: tuple[Run, Axis]) -> dict[int, int]:
    """The new number of each old site that is still there. It is empty if the runs are of different programs.

    A site keeps its call and the functions on its stack. Among several such, it keeps its number of calls, their
    size, and its line as far as the function's other lines keep theirs. A call that has moved to another function is
    known if it is the only one of its name that is left on both sides, and is made as often as before.
    """
    sides = _described(*old), _described(*new)
    groups: dict[tuple, tuple[list[_Site], list[_Site]]] = defaultdict(lambda: ([], []))
    for side, sites in enumerate(sides):
        for site in sites:
            groups[site.call, site.functions][side].append(site)
    moves = defaultdict(list)
    for first, second in groups.values():
        if len(first) == len(second) == 1:
            for function, move in zip(first[0].functions, second[0].lines - first[0].lines, strict=True):
                moves[function].append(move)
    matched: dict[int, int] = {}
    for (_, functions), (first, second) in groups.items():
        if first and second:
            usual = np.array([np.median(moves.get(function, [0])) for function in functions])
            matched |= _paired(first, second, usual)
    for call in {site.call for site in sides[0]}:
        gone = [site for site in sides[0] if site.call == call and site.number not in matched]
        come = [site for site in sides[1] if site.call == call and site.number not in matched.values()]
        if len(gone) == len(come) == 1 and np.isclose(gone[0].habit[0], come[0].habit[0]):
            matched[gone[0].number] = come[0].number
    files = [{path.rpartition("/")[2] for path in run.frames["file"].unique() if path} for run, _ in (old, new)]
    same_files = len(files[0] & files[1]) > SAME_PROGRAM * min(map(len, files))
    return matched if same_files or len(matched) > SAME_PROGRAM * min(map(len, sides)) else {}


def _paired(first: list[_Site], second: list[_Site], moved: np.ndarray) -> dict[int, int]:
    """The squares of the distances keep sites of one habit in their order."""
    (old_lines, new_lines), (old_habits, new_habits) = (
        [np.array([getattr(site, name) for site in sites]) for sites in (first, second)] for name in ("lines", "habit")
    )
    distance = ((new_lines - old_lines[:, None] - moved) ** 2).sum(axis=2)
    cost = np.abs(new_habits - old_habits[:, None]).sum(axis=2) + distance / (distance.max() or 1) / 2
    return {first[row].number: second[column].number for row, column in zip(*linear_sum_assignment(cost), strict=True)}


def site_changes(old: tuple[Run, Axis], new: tuple[Run, Axis], matched: dict[int, int]) -> pd.DataFrame:
    """Each site's seconds per rank in `old` and `new`, the largest change first. They add up to the wall times.

    A row is either `in_call`, or the code that leads to the call. The code before a call that only one run makes
    counts with that before the next call that both make. `site_old`, `before_old` and their kin for the new run name
    the row's call or its longest stretch, and are missing where the run has none.
    """
    fresh = len(new[0].sites)
    keys = {site: matched.get(site, fresh + site) for site in range(len(old[0].sites))} | {NO_SITE: NO_SITE}
    first = _rows(*old, set(matched)).assign(key=lambda rows: rows["key"].map(keys))
    rows = first.merge(_rows(*new, set(matched.values())), "outer", ["key", "in_call"], suffixes=("_old", "_new"))
    rows = rows.assign(old=rows.pop("seconds_old").fillna(0), new=rows.pop("seconds_new").fillna(0)).drop(columns="key")
    rows = _alike_together(rows, Places(old[0]), Places(new[0]))
    return rows.iloc[np.argsort(-(rows["new"] - rows["old"]).abs().to_numpy(), kind="stable")].reset_index(drop=True)


def _alike_together(rows: pd.DataFrame, old: Places, new: Places) -> pd.DataFrame:
    """Time that has only moved between two ways through the same lines has not changed."""

    def identity(number: int, row: dict) -> object:
        side, places = ("new", new) if pd.notna(row["site_new"]) else ("old", old)
        lines = None if row["in_call"] else places.lines((int(row[f"before_{side}"]), int(row[f"site_{side}"])))
        return lines if lines and all(lines[1]) else number

    rows = rows.iloc[np.argsort(-(rows["old"] + rows["new"]).to_numpy(), kind="stable")]
    numbers: dict[object, int] = {}
    groups = rows.groupby(
        [numbers.setdefault(identity(*one), len(numbers)) for one in enumerate(rows.to_dict("records"))]
    )
    return groups.first().assign(**groups[["old", "new"]].sum())


def _rows(run: Run, axis: Axis, shared: set[int]) -> pd.DataFrame:
    calls = code.site_times(run, axis)["seconds"]
    if len(last := calls.index[run.sites["call"].to_numpy()[calls.index] == "MPI_Finalize"]):
        ends = run.tasks["end"][run.tasks["ending"] == Ending.FINISHED]
        calls[last[0]] += (axis.edges[-1] - ends).clip(lower=0).sum() / len(run.tasks)
    stretches = code.stretch_times(run, axis).reset_index()
    leading = stretches[stretches["before"] != stretches["after"]].sort_values("passes")
    onward = dict(zip(leading["before"], leading["after"], strict=True))

    def next_shared(site: int) -> int:
        seen = [site]
        while seen[-1] not in shared and onward.get(seen[-1], site) not in seen:
            seen.append(onward[seen[-1]])
        return seen[-1] if seen[-1] in shared else site

    own = stretches.groupby(stretches["after"].map(next_shared).rename("key")).agg(
        before=("before", "first"), site=("after", "first"), seconds=("seconds", "sum")
    )
    in_calls = pd.DataFrame({"key": calls.index, "site": calls.index, "seconds": calls.to_numpy(), "in_call": True})
    return pd.concat([in_calls, own.reset_index().assign(in_call=False)], ignore_index=True)

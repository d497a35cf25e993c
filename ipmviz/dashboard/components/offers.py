"""The choices that come from the library. The server searches them, and the browser gets only the first few."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from ipmviz.dashboard.defaults import worth_seeing
from ipmviz.dashboard.settings import Settings
from ipmviz.workspace.workspace import Workspace

NONE = "(none)"
MOST_OFFERED, MOST_SUGGESTED = 100, 1000


def _runs(runs: pd.DataFrame, settings: Settings) -> pd.Series:
    """Like every offer, it has the words on screen, indexed by the values."""
    ordered = worth_seeing(runs[["id", "title", "code", "collection", "ranks", "entries", "added"]])
    return ordered.set_index("id")["title"]


def _codes(runs: pd.DataFrame, settings: Settings) -> pd.Series:
    return _plain([code for code in sorted(runs["code"].unique()) if code])


def _facet(column: str) -> Callable[[pd.DataFrame, Settings], pd.Series]:
    def offer(runs: pd.DataFrame, settings: Settings) -> pd.Series:
        if column == "input":
            runs = with_facet(runs, "code", settings.many("code"))
        values = [str(value) for value in sorted(runs[column].unique())]
        if column == "warnings":
            values = sorted({kind for kinds in values for kind in kinds.split() or [""]})
        return _plain([value or NONE for value in values])

    return offer


def _plain(values: list[str]) -> pd.Series:
    return pd.Series(values, values, "str")


FACETS = {"code": "Code", "dwarf": "Dwarf", "input": "Input", "user": "User", "ranks": "Ranks", "warnings": "Warning"}
OFFERS = {"runs": _runs, "codes": _codes, **{f"facet {column}": _facet(column) for column in FACETS}}


def offered(workspace: Workspace, name: str, settings: Settings, chosen: Sequence[str], typed: str = "") -> list[Any]:
    """Options for a drop-down menu. What is `chosen` stays among them, so that it can be seen and taken off."""
    found = every = OFFERS[name](workspace.runs(), settings)
    for word in typed.split()[:10]:
        found = found[found.str.contains(word, case=False, regex=False)]
    inexact = found.str.casefold() != typed.strip().casefold()
    found = found.iloc[inexact.argsort(kind="stable")]  # Enter takes the first
    # The menu searches its options again, by their `search`, and in its own way.
    options = {value: {"label": label, "search": typed} for value, label in found.head(MOST_OFFERED).items()}
    library, known = workspace.library, every[every.index.isin(chosen)].to_dict()
    for value in chosen:
        if value not in known and name == "runs":  # a hidden sample, or a deleted run
            known[value] = library.labels(value).name if library.has(value) else "(not in the library)"
    options = {value: {"label": known.get(value, value)} for value in chosen if value not in options} | options
    listed: list[Any] = [{"value": value, **option} for value, option in options.items()]
    if (more := len(found) - MOST_OFFERED) > 0:
        listed.append({"value": "", "label": f"{more:,} more: type to find them", "search": typed, "disabled": True})
    return listed


def all_codes(workspace: Workspace, chosen: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*_codes(workspace.runs(), Settings("")), *chosen]))


def suggestions(workspace: Workspace, column: str) -> list[str]:
    return sorted(label for label in workspace.runs()[column].value_counts().index[:MOST_SUGGESTED] if label)


def with_facet(runs: pd.DataFrame, column: str, values: Sequence[str]) -> pd.DataFrame:
    """The runs that have one of the values, in any letter case. No values means all runs."""
    if not (chosen := {"" if value == NONE else value.casefold() for value in values}):
        return runs
    present = runs[column].unique()
    parts = (str(value).split() or [""] if column == "warnings" else [str(value).casefold()] for value in present)
    return runs[runs[column].isin([value for value, own in zip(present, parts, strict=True) if chosen & set(own)])]

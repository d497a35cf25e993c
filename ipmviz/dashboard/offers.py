"""The choices that come from the library. They are brought up to date whenever it changes."""

from collections.abc import Callable, Sequence

import pandas as pd

from ipmviz.dashboard.settings import Settings
from ipmviz.workspace.naming import told_apart
from ipmviz.workspace.workspace import Workspace

NONE = "(none)"
MOST_SUGGESTED = 1000


def _runs(runs: pd.DataFrame, settings: Settings) -> dict[str, str]:
    ids = runs["id"].tolist()
    return dict(zip(ids, told_apart(runs["name"].tolist(), ids), strict=True))


def _codes(runs: pd.DataFrame, settings: Settings) -> dict[str, str]:
    return {code: code for code in sorted(runs["code"].unique()) if code}


def _facet(column: str) -> Callable[[pd.DataFrame, Settings], dict[str, str]]:
    def offer(runs: pd.DataFrame, settings: Settings) -> dict[str, str]:
        if column == "input":
            runs = with_facet(runs, "code", settings.many("code"))
        values = [str(value) for value in sorted(runs[column].unique())]
        if column == "warnings":
            values = sorted({kind for kinds in values for kind in kinds.split() or [""]})
        return {value or NONE: value or NONE for value in values}

    return offer


FACETS = {"code": "Code", "dwarf": "Dwarf", "input": "Input", "ranks": "Ranks", "warnings": "Warning"}
OFFERS = {"runs": _runs, "codes": _codes, **{f"facet {column}": _facet(column) for column in FACETS}}


def offered(workspace: Workspace, name: str, settings: Settings, chosen: Sequence[str]) -> dict[str, str]:
    """What is `chosen` stays on the list, so that it can be seen and taken off."""
    options = OFFERS[name](workspace.runs(), settings)
    library = workspace.library
    for value in chosen:
        if value not in options and name == "runs":  # a hidden sample, or a deleted run
            options[value] = library.labels(value).name if library.has(value) else "(not in the library)"
        options.setdefault(value, value)
    return options


def suggestions(workspace: Workspace, column: str) -> list[str]:
    return sorted(label for label in workspace.runs()[column].value_counts().index[:MOST_SUGGESTED] if label)


def with_facet(runs: pd.DataFrame, column: str, values: Sequence[str]) -> pd.DataFrame:
    """The runs that have one of the values, in any letter case. No values means all runs."""
    if not (chosen := {"" if value == NONE else value.casefold() for value in values}):
        return runs
    present = runs[column].unique()
    parts = (str(value).split() or [""] if column == "warnings" else [str(value).casefold()] for value in present)
    return runs[runs[column].isin([value for value, own in zip(present, parts, strict=True) if chosen & set(own)])]

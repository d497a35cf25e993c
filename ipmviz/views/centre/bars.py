"""A workload summed up by code, dwarf, user and week. `runs` are some of the rows of a Workload."""

import pandas as pd

from ipmviz import units
from ipmviz.analysis.centre.waste import first_of_job
from ipmviz.figures.workload import bars_figure
from ipmviz.views.centre.overview import HEADINGS
from ipmviz.views.panels import Panel, Table

GROUPINGS = ("code", "dwarf", "user", "week")
MEASURES = {"core-hours": "core_hours", "jobs": "jobs"}
MOST_BARS, MOST_WEEKS = 15, 104
# The value of the bar that adds up the smaller ones. No label has a control character.
OTHERS = "\x01"
_BLANK = {"code": "not identified", "dwarf": "no dwarf", "user": "no user", "week": "no date"}


def totals(runs: pd.DataFrame, by: str) -> pd.DataFrame:
    """Columns: `by`, source, jobs, core_hours. An unknown run's code is the name of its family."""
    values = _values(runs, by).rename(by)
    # A job that ran two codes counts under each.
    jobs = first_of_job(runs, *((values, runs["source"]) if by in ("code", "dwarf") else ()))
    groups = runs[["core_hours"]].assign(jobs=jobs).groupby([values, runs["source"]])
    return groups[["jobs", "core_hours"]].sum(min_count=1).astype({"jobs": int}).reset_index()


def _values(runs: pd.DataFrame, by: str) -> pd.Series:
    if by != "code":
        return runs[by]
    unknown = runs["family"] > 0
    return runs["code"].mask(unknown, "unknown family " + runs["family"][unknown].astype("str"))


def _bars(table: pd.DataFrame, by: str, measure: str) -> tuple[pd.DataFrame, pd.Index]:
    """A row per bar and a column per source, and the values that are added up in the bar of the others."""
    amounts = table.pivot(index=by, columns="source", values=MEASURES[measure]).fillna(0)
    if by == "week":
        dated = amounts.index[amounts.index != ""]
        weeks = pd.date_range(dated.min(), dated.max(), freq="7D").strftime("%Y-%m-%d") if len(dated) else dated
        weeks = weeks if len(weeks) <= MOST_WEEKS else dated  # years apart, so the empty ones are left out
        kept = [*weeks[-MOST_WEEKS:], *amounts.index.difference(dated)]
    else:
        order = amounts.sum(axis="columns").sort_values(ascending=False, kind="stable").index
        kept = list(order if len(order) <= MOST_BARS + 1 else order[:MOST_BARS])
    bars, others = amounts.reindex(kept, fill_value=0), amounts.index.difference(kept)
    if len(others):
        rest = amounts.loc[others].sum().to_frame(OTHERS).T
        bars = pd.concat([rest, bars] if by == "week" else [bars, rest])
    return bars, others


def _name(by: str, value: str, others: pd.Index) -> str:
    if value == OTHERS:
        return "earlier" if by == "week" else f"{len(others):,} others"
    return value or _BLANK[by]


def bars_panel(runs: pd.DataFrame, by: str, measure: str) -> Panel:
    table = totals(runs, by)
    bars, others = _bars(table, by, measure)
    caption = units.sentences(
        "A week is named by its Monday, and a run counts in the week of its start, in UTC." if by == "week" else "",
        "Click a bar for its runs.",
    )
    body = bars_figure(bars, [_name(by, value, others) for value in bars.index], by, measure)
    return Panel(f"{measure.capitalize()} by {by}", body, caption, data=Table(table), subject=("workload",))


def runs_of_bar(runs: pd.DataFrame, bar: str, measure: str) -> tuple[str, pd.DataFrame] | None:
    """Its title and its runs. `bar` is a grouping, a source and a value, joined by `|`."""
    by, source, value = (*bar.split("|", 2), "", "")[:3]
    if by not in GROUPINGS or runs.empty:
        return None
    others = _bars(totals(runs, by), by, measure)[1]
    chosen = _values(runs, by).isin(others if value == OTHERS else [value]) & (runs["source"] == source)
    return f"Runs of {by}: {_name(by, value, others)} ({source})", runs[chosen]


def totals_panel(runs: pd.DataFrame, by: str) -> Panel:
    rows = totals(runs, by)
    rows = rows if by == "week" else rows.sort_values("core_hours", ascending=False)
    rows = rows.assign(**{by: rows[by].replace("", _BLANK[by])})
    return Panel(f"By {by}", Table(rows, headings=HEADINGS | {"source": "known by"}, summed=("jobs", "core_hours")))

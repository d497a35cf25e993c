"""A workload in words, tables and bars. `runs` are some of the rows of a Workload."""

from typing import Any

import numpy as np
import pandas as pd

from ipmviz import units
from ipmviz.figures.workload import bars_figure
from ipmviz.views.panels import PLAIN, Panel, Table
from ipmviz.workspace.workload import Source, Workload

GROUPINGS = ("code", "dwarf", "user", "week")
MEASURES = {"core-hours": "core_hours", "jobs": "jobs"}
MOST_BARS, MOST_WEEKS, MOST_LISTED = 15, 104, 20
# The value of the bar that adds up the smaller ones. No label has a control character.
OTHERS = "\x01"
_BLANK = {"code": "not identified", "dwarf": "no dwarf", "user": "no user", "week": "no date"}
_HEADINGS = {"core_hours": "core-hours", "wasted": "wasted core-hours", "summary": "top finding", "unusual": "why"}


def headline(workload: Workload, runs: pd.DataFrame) -> str:
    sources, untimed = runs["source"].value_counts(), int(runs["core_hours"].isna().sum())
    words = {
        Source.LABEL: "labelled",
        Source.VERDICT: "named by a verdict",
        Source.UNKNOWN: "unknown",
        Source.UNIDENTIFIED: "not identified",
    }
    counts = units.listing(f"{sources[source]:,} {word}" for source, word in words.items() if source in sources)
    cost = f" and {units.number(runs['core_hours'].sum())} core-hours" if untimed < len(runs) else ""
    return units.sentences(
        f"{units.plural(len(runs), 'job')}{cost}: {counts}." if len(runs) else "There are no such jobs.",
        "Core-hours count the cores that the ranks kept busy." if cost else "",
        f"They leave out {units.plural(untimed, 'job')} without times." if untimed and cost else "",
        "These are the samples, until the library has runs of its own." if workload.of_samples else "",
        workload.problem,
    )


def totals(runs: pd.DataFrame, by: str) -> pd.DataFrame:
    """Columns: `by`, source, jobs, core_hours. An unknown run's code is the name of its family."""
    groups = runs["core_hours"].groupby([_values(runs, by).rename(by), runs["source"]])
    return pd.DataFrame({"jobs": groups.size(), "core_hours": groups.sum(min_count=1)}).reset_index()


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
        "A week is named by its Monday, and a job counts in the week of its start, in UTC." if by == "week" else "",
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


def families(runs: pd.DataFrame) -> pd.DataFrame:
    return _grouped(runs[runs["family"] > 0], ["family"], "nearest")


def unauthorised(runs: pd.DataFrame) -> pd.DataFrame:
    return _grouped(runs[~runs["allowed"]], ["code", "source"])


def _grouped(runs: pd.DataFrame, keys: list[str], *commonest: str) -> pd.DataFrame:
    """The most costly first."""
    groups = runs.groupby(keys)
    table = pd.DataFrame({"jobs": groups.size(), "core_hours": groups["core_hours"].sum(min_count=1)})
    for column in commonest:
        counts = runs.groupby([*keys, column]).size().sort_values(kind="stable").reset_index(column)
        table[column] = counts[column][~counts.index.duplicated(keep="last")]
    users = runs[runs["user"] != ""].drop_duplicates([*keys, "user"]).groupby(keys)["user"].agg(list)
    table["users"] = [sorted(own) if isinstance(own, list) else [] for own in users.reindex(table.index)]
    return table.reset_index().sort_values(["core_hours", "jobs"], ascending=False, ignore_index=True)


def wasteful(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["wasted"] > 0].nlargest(MOST_LISTED, "wasted")


def unusual(runs: pd.DataFrame) -> pd.DataFrame:
    """Newest first."""
    return runs[runs["unusual"] != ""].iloc[::-1]


def attention_panels(runs: pd.DataFrame, has_list: bool) -> list[Panel]:
    """The unknown families and the unauthorised codes. A row's `id` is the bar that has its runs."""
    unknown, barred = families(runs), unauthorised(runs)
    unknown = unknown.assign(id=[f"code|{Source.UNKNOWN}|unknown family {family}" for family in unknown["family"]])
    barred = barred.assign(id=[f"code|{source}|{code}" for code, source in barred[["code", "source"]].to_numpy()])
    no_list = "There is no list of authorised codes; make one on the Identify page, or with `ipmviz authorise`."
    headings = _HEADINGS | {"nearest": "nearest known code", "source": "known by"}

    def table(rows: pd.DataFrame) -> Table:
        return Table(
            rows.assign(users=[units.listing(users, 3) for users in rows["users"]]), {"family": PLAIN}, headings
        )

    return [
        Panel(
            "Unknown families",
            table(unknown) if len(unknown) else "No unlabelled run is unknown.",
            "The runs of a family look like one program. About one known run in twenty is flagged by mistake. "
            "Click a row for its runs.",
        ),
        Panel(
            "Not authorised",
            table(barred) if len(barred) else "Every known code that ran is authorised." if has_list else no_list,
            "Click a row for its runs.",
        ),
    ]


def run_list_panels(runs: pd.DataFrame) -> list[Panel]:
    wasted, odd, shared = wasteful(runs), unusual(runs), int(runs["shared_cores"].sum())
    caption = units.sentences(
        "Wasted core-hours are those that were not useful time: core-hours times one minus the parallel efficiency.",
        f"Left out for sharing cores, since their times mean little: {units.plural(shared, 'job')}." if shared else "",
    )
    wasted = wasted.assign(
        summary=(wasted["finding"] + ": " + wasted["summary"]).where(wasted["finding"] != "", "no known fault")
    )
    columns = ["user", "core_hours", "efficiency", "wasted", "summary"]
    more = f"These are the newest {MOST_LISTED} of {len(odd):,}." if len(odd) > MOST_LISTED else ""
    odd_caption = "Each is compared with the earlier runs that are labelled with its code and its input."
    return [
        Panel(
            "Most core-hours wasted",
            _linked(wasted, columns) if len(wasted) else units.sentences("No job's efficiency can be judged.", caption),
            caption,
            wide=True,
        ),
        Panel(
            "Unlike their earlier runs",
            _linked(odd.head(MOST_LISTED), ["code", "input", "user", "unusual"])
            if len(odd)
            else f"None. {odd_caption}",
            units.sentences(odd_caption, more),
            wide=True,
        ),
    ]


def _linked(runs: pd.DataFrame, columns: list[str]) -> Table:
    return Table(runs[["id", "title", *columns]].rename(columns={"title": "name"}), {"efficiency": "share"}, _HEADINGS)


def as_json(workload: Workload, runs: pd.DataFrame) -> dict[str, Any]:
    def records(rows: pd.DataFrame, *columns: str) -> list[dict[str, Any]]:
        rows = rows.rename(columns={"title": "name", "unusual": "why"})
        return [
            {name: None if value == "" else value for name, value in row.items()}
            for row in (rows[list(columns)] if columns else rows).to_dict("records")
        ]

    unknown, who = families(runs), ("id", "name", "code", "source", "user", "core_hours")
    members = runs[runs["family"] > 0].groupby("family")["id"].agg(list)
    return {
        "jobs": len(runs),
        "core_hours": float(runs["core_hours"].sum(min_count=1)) if len(runs) else np.nan,
        "samples": workload.of_samples,
        "unknown_families": records(unknown.assign(runs=unknown["family"].map(members))),
        "unauthorised": records(runs[~runs["allowed"]], *who),
        "wasted": records(wasteful(runs), *who, "efficiency", "wasted", "finding", "summary"),
        "unusual": records(unusual(runs), *who, "input", "why"),
        **{f"by_{by}": records(totals(runs, by)) for by in GROUPINGS},
    }

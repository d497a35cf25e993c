"""A whole workload, for a file or a program."""

from dataclasses import replace
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from ipmviz import units
from ipmviz.analysis.centre.joining import FROM_ACCOUNTING, FROM_LOG
from ipmviz.analysis.centre.waste import job_count, running, worst_groups
from ipmviz.views.centre import bars, lists, overview, status
from ipmviz.views.files import report
from ipmviz.views.panels import Panel, Table
from ipmviz.workspace.workload import Workload


def tables(workload: Workload, has_list: bool) -> list[Panel]:
    if (runs := workload.runs).empty:
        return lists.unrecorded_panels(workload.unrecorded)
    first = [overview.fixes_panel(runs), *lists.attention_panels(runs, has_list), status.running_panel(runs)]
    sums = [bars.totals_panel(runs, by) for by in bars.GROUPINGS]
    return [*first, *lists.run_list_panels(runs), *sums, *lists.unrecorded_panels(workload.unrecorded)]


def report_html(workload: Workload, conditions: str, has_list: bool) -> str:
    """It says nothing of a job that does not meet the conditions, since it may be sent to one user."""
    # What makes a run unusual may be a figure of somebody else's.
    shown = tables(replace(workload, runs=workload.runs.assign(unusual="")), has_list)
    header = [("finding", overview.waste_sentence(workload)), ("facts", overview.headline(workload))]
    return report.document(
        units.sentences("Workload", conditions and f"where {conditions}"),
        "".join(f'<p class="{look}">{escape(text)}</p>' for look, text in header),
        [panel for panel in shown if isinstance(panel.body, Table)],
    )


def _records(rows: pd.DataFrame, *columns: str) -> list[dict[str, Any]]:
    rows = rows.rename(columns={"title": "name", "unusual": "why"})
    return [
        {name: None if value == "" or value != value else value for name, value in row.items()}
        for row in (rows[list(columns)] if columns else rows).to_dict("records")
    ]


def as_data(workload: Workload) -> dict[str, Any]:
    runs, others, waste = workload.runs, workload.unrecorded, overview.waste(workload)
    unknown, who = lists.families(runs), ("id", "name", "code", "source", "user", "job", "core_hours")
    members = runs[runs["family"] > 0].groupby("family")["id"].agg(list)
    total = runs["core_hours"].sum(min_count=0 if workload.has_accounting else 1)
    return {
        "jobs": job_count(runs),
        "runs": len(runs),
        "core_hours": None if np.isnan(total) else float(total),
        "core_hours_from": {
            source: float(runs["core_hours"][runs["core_hours_from"] == source].sum())
            for source in (FROM_ACCOUNTING, FROM_LOG)
        },
        "unrecorded_jobs": len(others) if workload.has_accounting else None,
        "unrecorded_core_hours": float(others["core_hours"].sum()) if workload.has_accounting else None,
        "wasted_core_hours": sum(waste.values()),
        "waste": waste,
        "samples": workload.of_samples,
        "fix_first": _records(worst_groups(runs, overview.MOST_GROUPS)),
        "running": _records(running(runs), *who, "finding", "summary"),
        "unknown_families": _records(unknown.assign(runs=unknown["family"].map(members))),
        "unauthorised": _records(runs[~runs["allowed"]], *who),
        "wasted": _records(lists.wasteful(runs), *who, "efficiency", "wasted", "finding", "summary"),
        "unusual": _records(lists.unusual(runs), *who, "input", "why"),
        **{f"by_{by}": _records(bars.totals(runs, by)) for by in bars.GROUPINGS},
    }

"""What is going on now: the watched folders, the jobs that run or hang, and the files that failed."""

import time

import pandas as pd

from ipmviz import units
from ipmviz.analysis.centre import waste
from ipmviz.storage import accounting, watch_notes
from ipmviz.storage.library import Library
from ipmviz.storage.watch_notes import Status
from ipmviz.views.panels import PLAIN, Panel, Table

# A watch looks every few seconds, but may be busy with a large log for a while.
OVERDUE = 900  # seconds


def running_panel(runs: pd.DataFrame) -> Panel:
    running, title = waste.running(runs), "Running and stuck jobs"
    if running.empty:
        return Panel(title, "No recorded job is known to be running.", wide=True)
    stuck = running["finding"] == "stuck"
    rows = running.assign(name=running["title"], now=("stuck: " + running["summary"]).where(stuck, "running"))
    rows = rows.loc[stuck.sort_values(ascending=False, kind="stable").index]
    columns = ["id", "name", "user", "job", "ranks", "wall", "now"]
    table = Table(rows[columns], {"ranks": PLAIN, "wall": "seconds"}, {"wall": "time so far", "now": "state"})
    return Panel(title, table, "As their logs were when they were last read. Stuck jobs come first.", wide=True)


def intake_panels(library: Library) -> list[Panel]:
    watches, ledgers = watch_notes.statuses(library), accounting.records(library)
    folders = pd.DataFrame(
        [(one.folder, _state(one), one.failed) for one in watches], columns=["folder", "state", "files that failed"]
    )
    problems = [line for one in watches for line in one.problems]
    problems += [f"{one.title}: {line}" for one in ledgers for line in one.problems[: watch_notes.MOST_PROBLEMS]]
    more = sum(one.failed for one in watches) + sum(one.bad for one in ledgers) - len(problems)
    none = "No folder is watched. To take in logs as jobs end, start `ipmviz serve --watch DIR`."
    return [
        Panel("Watched folders", Table(folders) if watches else none),
        Panel(
            "Files and rows that failed",
            Table(pd.DataFrame({"problem": problems}))
            if problems
            else "No watched file and no row of accounting has failed.",
            units.sentences(
                "A watched file is tried again when it changes.", f"{more:,} more are not listed." if more else ""
            ),
        ),
    ]


def _state(status: Status) -> str:
    ago = max(time.time() - status.looked, 0)
    if status.watching and ago < OVERDUE:
        return f"watched; last listed {units.duration(round(ago) + 1)} ago"
    return f"not watched since {time.strftime('%Y-%m-%d %H:%M', time.gmtime(status.looked))} UTC"

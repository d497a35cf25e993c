"""A run's call sites."""

import pandas as pd

from ipmviz.analysis.profile.sites import site_totals
from ipmviz.errors import InputError
from ipmviz.model.evidence import FILE_CALLS
from ipmviz.model.run import Capability
from ipmviz.views.panels import Table
from ipmviz.workspace.open_run import OpenRun

_SHOWN_FRAMES = 4


def site_rows(run: OpenRun, *, with_io: bool) -> pd.DataFrame:
    if Capability.SITES not in run.facts.records:
        raise InputError(f"{run.name} has no call sites; record the job with this release's `ipmviz record`.")
    rows = site_totals(run.run)
    return rows if with_io else rows[~rows["call"].isin(FILE_CALLS)]


def sites_table(rows: pd.DataFrame) -> Table:
    places = [_place(*site) for site in rows[["stack", "functions", "helper"]].itertuples(index=False)]
    shown = rows[["call", "ranks", "calls", "bytes", "seconds"]].assign(place=places)
    return Table(shown, {"calls": "number", "bytes": "bytes", "seconds": "seconds"}, {"seconds": "time"})


def _place(stack: list[str], functions: list[str], helper: bool) -> str:
    frames = [*stack[:_SHOWN_FRAMES], "..."] if len(stack) > _SHOWN_FRAMES else list(stack) or ["unknown"]
    if stack and functions[0] and not stack[0].startswith(f"{functions[0]}+"):
        frames[0] += f" ({functions[0]})"
    return " < ".join(frames) + (", in a helper thread" if helper else "")

"""How often a law's interval holds a run that it has not seen, and how often odd numbers of steps are noticed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.material import Material
from benchmarks.measure import Line
from ipmviz.analysis.measures import BYTES, COLLECTIVE_CALLS, MESSAGES, TIMED, Measures
from ipmviz.analysis.scaling import steps
from ipmviz.analysis.scaling.series import Series
from ipmviz.views.scaling.laws import QUANTITIES
from ipmviz.workspace.open_run import OpenRun

LEAST_HELD = 0.85
ByName = dict[tuple[str, str], list[Measures]]


def scaling(material: Material) -> Iterator[Line]:
    workspace = material.samples
    groups = workspace.runs().query("code != ''").sort_values("ranks").groupby(["code", "input"])
    yield from lines(
        {name: [OpenRun.from_library(workspace, one).measures() for one in runs["id"]] for name, runs in groups}
    )


def lines(series: ByName) -> Iterator[Line]:
    next_run, further = _trials(series, 1), _trials(series, 2)
    for measure, quantity in QUANTITIES.items():
        yield _held(
            f"The largest run's {quantity.name}", next_run[next_run["measure"] == measure], measure not in TIMED
        )
    counts = next_run[~next_run["measure"].isin(TIMED)]
    # The interval's constants were chosen on every second code.
    others = sorted({code for code, _ in series})[1::2]
    yield _held("The five measures without times together", counts, True)
    yield _held("Those, for the codes that did not set the interval", counts[counts["code"].isin(others)], True)
    yield _held("Those, without the two largest runs", further[~further["measure"].isin(TIMED)], False)

    several = {name: runs for name, runs in series.items() if len(runs) > 1}
    odd = [name for name, runs in several.items() if (steps.lengths(runs) != 1).any()]
    yield Line("Series that seem to differ in steps", f"{len(odd)} of {len(several)}: {', '.join(map('-'.join, odd))}")
    for factor in (2, 4):
        noticed = [
            (steps.lengths([*runs[:place], _longer(runs[place], change), *runs[place + 1 :]]) != 1).any()
            for name, runs in several.items()
            if len(runs) > 2 and name not in odd
            for place in range(len(runs))
            for change in (factor, 1 / factor)
        ]
        yield Line(f"One run made {factor} times as long or as short", f"noticed in {np.mean(noticed):.0%} of cases")


def _trials(series: ByName, left_out: int) -> pd.DataFrame:
    """The largest run is predicted even where it differs in its steps."""
    rows = []
    for (code, input), runs in series.items():
        if len(runs) - left_out > 1:
            smaller, largest = Series(runs[:-left_out]), runs[-1]
            for measure, actual in largest.values.items():
                value, low, high = smaller.predicted(measure, np.array([largest.ranks]))[:, 0]
                if value > 0 and actual > 0:
                    rows.append((code, input, measure, low <= actual <= high, abs(value / actual - 1), high / low))
    return pd.DataFrame(rows, columns=["code", "input", "measure", "held", "error", "width"])


def _held(work: str, rows: pd.DataFrame, has_target: bool) -> Line:
    held = rows["held"].mean()
    measured = (
        f"held in {held:.0%} of {len(rows)}; median error {rows['error'].median():.0%}; "
        f"high over low {rows['width'].median():.2f}"
    )
    return Line(work, measured, f"{LEAST_HELD:.0%}", held >= LEAST_HELD) if has_target else Line(work, measured)


def _longer(run: Measures, factor: float) -> Measures:
    calls, amounts = run.calls, (BYTES, MESSAGES, COLLECTIVE_CALLS)
    if calls is not None:
        calls = calls.assign(calls=calls["calls"] * factor, bytes=calls["bytes"] * factor)
    return replace(run, values=run.values | {name: run.values[name] * factor for name in amounts}, calls=calls)

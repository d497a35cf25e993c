"""Verdicts on runs, and the measured worth of the threshold behind them."""

from typing import Any

import pandas as pd

from ipmviz import units
from ipmviz.classify.calibration import RATES
from ipmviz.figures.evaluation import trade_off_figure
from ipmviz.views.panels import Panel, Table
from ipmviz.workspace.identifying import Identification


def verdict_rows(found: Identification) -> pd.DataFrame:
    """Columns: file, code, unknown, verdict, dwarf, confidence, runners_up, warnings, reason."""
    rows = [
        (
            one.file,
            one.code,
            one.unknown,
            one.verdict,
            one.dwarf,
            one.confidence,
            " ".join(other["code"] for other in one.runners_up),
            " ".join(warning.kind for warning in one.warnings),
            one.reason,
        )
        for one in found.verdicts
    ]
    columns = ["file", "code", "unknown", "verdict", "dwarf", "confidence", "runners_up", "warnings", "reason"]
    return pd.DataFrame(rows, columns=columns).astype({"confidence": float})


def as_json(found: Identification) -> list[dict[str, Any]]:
    return [
        vars(one)
        | {"id": one.id or None, "dwarf": one.dwarf or None, "warnings": [vars(w) for w in one.warnings]}
        | {"unknown": one.unknown, "threshold": found.threshold}
        for one in found.verdicts
    ]


def verdicts_table(found: Identification) -> Table:
    rows = verdict_rows(found).assign(id=[one.id for one in found.verdicts])
    rows = rows[["id", "file", "verdict", "code", "confidence", "dwarf", "warnings"]]
    titles = {"file": "run", "code": "nearest code", "confidence": "confidence in it"}
    return Table(rows.rename(columns=titles), {"confidence in it": "share"})


def verdicts_panel(found: Identification) -> Panel:
    table = verdicts_table(found)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in table.rows["verdict"].value_counts().items())
    return Panel("Verdicts", table, f"{counts}. Click a row for its evidence.", wide=True)


def threshold_panels(found: Identification) -> list[Panel]:
    calibration, rate = found.calibration, found.settings.false_alarms
    curve = pd.DataFrame([calibration.measured(one) for one in RATES], columns=["false alarms", "caught"])
    alarms, caught = calibration.measured(rate)
    caption = (
        f"At this setting {units.percent(caught)} of the runs of a left-out code were flagged as unknown, and "
        f"{units.percent(alarms)} of held-out runs of known codes, each against a threshold fixed without its code."
    )
    slipped = calibration.by_code(rate).query("caught < runs")
    table = pd.DataFrame(
        {
            "code": [found.codes[code] for code in slipped["code"]],
            "runs": slipped["runs"],
            "not flagged": slipped["runs"] - slipped["caught"],
            "taken for": [found.codes[code] for code in slipped["taken for"]],
        }
    )
    body = (
        Table(table.sort_values("not flagged", ascending=False))
        if len(table)
        else "None: every left-out code was flagged."
    )
    return [
        Panel("Trade-off", trade_off_figure(curve, (alarms, caught)), caption),
        Panel("Codes that slip through", body, "Left out of the reference, these runs passed for a known code."),
    ]

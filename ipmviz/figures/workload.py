"""Stacked bars of a workload, in which labels and verdicts look different."""

import pandas as pd
import plotly.graph_objects as go

from ipmviz.figures.colours import ACCENT
from ipmviz.figures.theme import figure, plain
from ipmviz.units import number

BAR_PIXELS = 22
MOST_TOTALS = 16  # more would run into each other
_HATCHED = {"shape": "/", "fgcolor": "white", "size": 6, "solidity": 0.35, "fillmode": "overlay", "fgopacity": 0.9}
_LOOKS: dict[str, tuple[str, dict]] = {
    "label": ("labelled", {"color": ACCENT}),
    "verdict": ("named by a verdict", {"color": "#6f9fdf", "pattern": _HATCHED}),
    "unknown": ("unknown", {"color": "#c2401c", "pattern": _HATCHED}),
    "not identified": ("not identified", {"color": "#8d97a5"}),
}


def bars_figure(amounts: pd.DataFrame, names: list[str], by: str, measure: str) -> go.Figure:
    """`amounts` has a row per bar and a column per source. Weeks stand upright; the other bars lie."""
    along, across = ("x", "y") if by == "week" else ("y", "x")
    shown = [plain(name) for name in names]
    traces: list[dict] = [
        {
            "type": "bar",
            "orientation": "v" if by == "week" else "h",
            "name": name,
            along: list(range(len(amounts))),
            across: amounts[source].to_numpy(),
            "marker": marker | {"line": {"width": 0}},
            "customdata": [f"{by}|{source}|{value}" for value in amounts.index],
            "hovertext": [
                f"{bar}, {name}: {number(n)} {measure}" for bar, n in zip(shown, amounts[source], strict=True)
            ],
            "hoverinfo": "text",
        }
        for source, (name, marker) in _LOOKS.items()
        if source in amounts
    ]
    sums = amounts.sum(axis="columns")
    if len(sums) <= MOST_TOTALS:
        totals = {"type": "scatter", "mode": "text", "showlegend": False, "hoverinfo": "skip", "cliponaxis": False}
        texts = [f" {number(total)}" if total else "" for total in sums]
        place = {along: list(range(len(sums))), across: sums.to_numpy()}
        traces.append(
            totals | place | {"text": texts, "textposition": "top center" if by == "week" else "middle right"}
        )
    marked = list(range(len(shown) - 1, -1, len(shown) // -8 if by == "week" else -1))[::-1]  # from the newest week
    bars: dict[str, object] = {
        "tickvals": marked,
        "ticktext": [shown[place][:40] for place in marked],
        "showgrid": False,
    }
    bars["ticklabeloverflow"] = "allow"
    return figure(
        traces,
        barmode="stack",
        showlegend=True,
        legend={"traceorder": "normal"},
        margin={"r": 36 if by == "week" else 10},
        height=300 if by == "week" else 100 + BAR_PIXELS * max(len(shown), 3),
        **{
            f"{along}axis": bars
            | {"range": [-0.5, len(shown) - 0.5][:: 1 if by == "week" else -1], "fixedrange": True},
            f"{across}axis": {"title": {"text": measure}, "fixedrange": True, "range": [0, 1.15 * sums.max() or 1]},
        },
    )

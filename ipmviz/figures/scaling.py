"""Quantities against the rank count."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ipmviz.figures.theme import figure, plain, ticks
from ipmviz.units import FORMATS

MOST_TICKS = 5


@dataclass(frozen=True, eq=False)
class Curve:
    """`values` are the runs'. Those that are not `counted` are drawn hollow.

    `law` has a column per rank count, and the rows: ranks, value, low and high. Without one, the runs are joined.
    """

    name: str
    colour: str
    values: np.ndarray
    counted: np.ndarray
    law: np.ndarray | None = None


def scaling_figure(ranks: np.ndarray, curves: Sequence[Curve], unit: str, height: int) -> go.Figure:
    """Both axes are logarithmic, so that a power law is a straight line. Only shares are drawn from 0 to 100%."""
    traces = [trace for curve in curves for trace in _traces(ranks, curve, unit)]
    xs, ys = (np.concatenate([np.asarray(trace[axis], float) for trace in traces]) for axis in "xy")
    y_axis: dict[str, Any] = {"range": [0, 1.05], "tickformat": ".0%"}
    if unit != "share":
        low, high = ys[ys > 0].min(), ys[ys > 0].max()
        room = max(
            (high / low) ** 0.05, math.sqrt(2.5 * low / high)
        )  # so that a small change does not fill the picture
        low, high = low / room, high * room
        marks = ticks(low, high, unit, log=True)
        marks["tickvals"] = [10**position for position in marks["tickvals"]]
        y_axis = {"type": "log", "range": [math.log10(low), math.log10(high)], **marks}
    marked = _spaced(np.unique([*ranks, xs.min(), xs.max()]))
    x_axis: dict[str, Any] = {
        "type": "log",
        "title": {"text": "ranks, P"},
        "tickvals": marked,
        "tickformat": ",d",
        "tickangle": 0,
    }
    room = (xs.max() / xs.min()) ** 0.06  # for the labels at both ends
    x_axis |= {"range": [math.log10(xs.min() / room), math.log10(xs.max() * room)], "ticklabeloverflow": "allow"}
    legend = {"font": {"size": 10.5}, "x": 1, "xanchor": "right"}
    if len(curves) > 1 and curves[0].law is not None:
        legend |= {"itemclick": False, "itemdoubleclick": False}  # it would hide the dots but leave the law
    return figure(
        traces, xaxis=x_axis, yaxis=y_axis, showlegend=len(curves) > 1, legend=legend, height=height, margin={"r": 22}
    )


def _spaced(ranks: np.ndarray) -> list[float]:
    least, kept = (ranks[-1] / ranks[0]) ** (1 / (MOST_TICKS + 2)), [ranks[-1]]
    for count in ranks[-2::-1]:
        if kept[-1] / count >= least:
            kept.append(count)
    return [round(count) for count in kept]


def _traces(ranks: np.ndarray, curve: Curve, unit: str) -> list[dict[str, Any]]:
    text, name = FORMATS[unit], plain(curve.name)
    common = {"type": "scatter", "name": name, "hovertemplate": "%{text}<extra></extra>"}
    traces = []
    if curve.law is not None:
        at, value, low, high = curve.law
        band = {"x": [*at, *at[::-1]], "y": [*low, *high[::-1]], "fill": "toself", "fillcolor": curve.colour}
        line = {"x": at, "y": value, "line": {"color": curve.colour, "width": 1.5, "dash": "dot"}}
        labels = [f"law at {p:,.0f} ranks: {text(y)}<br>{text(a)} to {text(b)}" for p, y, a, b in curve.law.T]
        traces += [
            {"type": "scatter", "mode": "none", "opacity": 0.13, "hoverinfo": "skip"} | band,
            common | line | {"mode": "lines", "text": labels},
        ]
    runs = {
        "x": ranks,
        "y": curve.values,
        "mode": "markers" if curve.law is not None else "lines+markers",
        "line": {"color": curve.colour, "width": 1.5},
        "marker": {
            "color": curve.colour,
            "size": 7,
            "symbol": ["circle" if c else "circle-open" for c in curve.counted],
        },
        "text": [f"{name} at {p:,} ranks: {text(y)}" for p, y in zip(ranks, curve.values, strict=True)],
    }
    return [*(trace | {"showlegend": False} for trace in traces), common | runs]

"""One look for every figure."""

import html
import math
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ipmviz.figures.colours import ACCENT, CATEGORIES, INK, LINE, MUTED
from ipmviz.units import FORMATS

FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Liberation Sans", sans-serif'
CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "displayModeBar": False,
    "doubleClick": "autosize",
    "showTips": False,
    "responsive": True,
}
_AXIS = {
    "gridcolor": "#eef1f5",
    "linecolor": LINE,
    "zeroline": False,
    "ticks": "",
    "ticklabelstandoff": 3,
    "automargin": True,
    "tickfont": {"size": 11, "color": MUTED},
    "title": {"standoff": 8, "font": {"size": 12}},
}
_TEMPLATE = {
    "layout": {
        "font": {"family": FONT, "size": 12, "color": INK},
        "colorway": CATEGORIES,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "hoverlabel": {"bgcolor": "white", "bordercolor": ACCENT, "font": {"color": INK}, "align": "left"},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "font": {"size": 11}},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}
FRAMED = {"showline": True, "mirror": True, "showgrid": False}


def figure(traces: list[dict[str, Any]], **layout: Any) -> go.Figure:
    return go.Figure(traces, {"template": _TEMPLATE, **layout})


def plain(text: object) -> str:
    """Plotly reads tags and links in its text, so names from a log or a user are escaped."""
    return html.escape(str(text), quote=False)


def axis_suffix(panel: int) -> str:
    """Plotly calls its axes x, x2, x3 ..."""
    return str(panel + 1) if panel else ""


def note(text: str, x: float, y: float, **options: Any) -> dict[str, Any]:
    return {"text": text, "x": x, "y": y, "xref": "paper", "yref": "paper", "showarrow": False, **options}


def logarithm(values: np.ndarray, least: float) -> np.ndarray:
    """Zero-byte messages are real, so values under `least` are drawn as it."""
    return np.log10(np.maximum(values, least))


def ticks(low: float, high: float, unit: str, log: bool = False) -> dict[str, list]:
    """Round values with their units. On a log scale the positions are base-10 logarithms."""
    values = []
    if log and low > 0:
        base = 2 if unit == "bytes" else 10
        first, last = math.ceil(math.log(low, base) - 1e-9), math.floor(math.log(high, base) + 1e-9)
        values = [float(base) ** power for power in range(first, last + 1, max(1, math.ceil((last - first) / 6)))]
        if len(values) < 3 and base == 10:
            steps = (factor * 10.0**power for power in range(first - 1, last + 1) for factor in (1, 2, 5))
            values = [value for value in steps if low <= value <= high]
    if len(values) < 3 and high > low:
        scale = 1024 ** max(int(math.log(max(abs(low), high), 1024)), 0) if unit == "bytes" else 1
        rough = (high - low) / scale / 5
        decade = 10 ** math.floor(math.log10(rough))
        step = scale * decade * min(factor for factor in (1, 2, 5, 10, 20) if factor * decade >= rough)
        values = [step * i for i in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
    positions = [math.log10(value) for value in values] if log else values
    return {"tickvals": positions, "ticktext": [FORMATS[unit](value) for value in values]}


def rank_ticks(ranks: float) -> dict[str, Any]:
    """For an axis that shows this many ranks. Left to itself, Plotly puts ticks between a few ranks and rounds them."""
    return {"tickformat": "d"} | ({"dtick": 1} if ranks < 13 else {})


def colour_bar(**options: Any) -> dict[str, Any]:
    return {"thickness": 10, "outlinewidth": 0, "tickfont": {"size": 11, "color": MUTED}, "xpad": 6, **options}

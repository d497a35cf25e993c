"""The main loop as a graph, and the change in each site's time."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ipmviz import units
from ipmviz.analysis.course.code import Loop
from ipmviz.analysis.course.parts import PARTS
from ipmviz.figures import colours
from ipmviz.figures.course.timeline import NAMES
from ipmviz.figures.theme import figure, plain, ticks

ROW_PIXELS = 34
LONGEST_LABEL = 64


def _short(name: str) -> str:
    return plain(textwrap.shorten(name, LONGEST_LABEL, placeholder=" ..."))


def loop_figure(loop: Loop, names: Sequence[str], calls: Sequence[str]) -> go.Figure:
    """The sites from top to bottom, with the ways between them on the left and their times on the right."""
    nodes, rows = loop.nodes, np.arange(len(loop.nodes))
    edges = loop.edges.assign(**{end: nodes.index.get_indexer(loop.edges[end]) for end in ("before", "after")})
    traces = [_way(edge, len(nodes), edges["passes"].max()) for edge in edges.itertuples()]
    pick = {"y": rows, "customdata": nodes.index.tolist()}
    counts = [
        f"{plain(name)}<br>{units.number(n)} calls per rank" for name, n in zip(names, nodes["calls"], strict=True)
    ]
    traces.append(
        {
            "type": "scatter",
            "mode": "markers+text",
            "x": np.zeros(len(nodes)),
            **pick,
            "text": [f" {_short(name)}" for name in names],
            "textposition": "middle right",
            "marker": {"size": 13, "color": [*map(colours.call_colour, calls)], "line": {"color": "white", "width": 1}},
            "hovertext": counts,
            "hoverinfo": "text",
            "showlegend": False,
        }
    )
    traces += [
        {
            "type": "bar",
            "orientation": "h",
            "name": NAMES[part],
            "xaxis": "x2",
            "x": nodes[part].to_numpy(),
            **pick,
            "width": 0.5,
            "marker": {"color": colours.PARTS[NAMES[part]]},
            "hovertext": [f"{NAMES[part]}: {units.duration(seconds)} per rank" for seconds in nodes[part]],
            "hoverinfo": "text",
        }
        for part in PARTS
        if nodes[part].any()
    ]
    longest = float(nodes[list(PARTS)].sum(axis=1).max())
    return figure(
        traces,
        barmode="stack",
        xaxis={"domain": [0, 0.66], "range": [-1.1, 3.4], "visible": False, "fixedrange": True},
        xaxis2={"domain": [0.68, 1], "fixedrange": True, **ticks(0, longest, "seconds")},
        yaxis={"range": [len(nodes) - 0.4, -0.6], "visible": False, "fixedrange": True},
        legend={"x": 1, "xanchor": "right", "traceorder": "normal"},
        showlegend=True,
        height=80 + ROW_PIXELS * len(nodes),
    )


def _way(edge: Any, nodes: int, most: float) -> dict[str, Any]:
    """Straight down to the next site, and an arc to any other."""
    along, reach = np.linspace(0, 1, 25), edge.after - edge.before
    if reach == 0:
        x, y = -0.1 * (1 - np.cos(2 * np.pi * along)) - 0.03, edge.before + 0.25 * np.sin(2 * np.pi * along)
    elif reach == 1:
        x, y = 0 * along, edge.before + 0.2 + 0.56 * along
    else:
        x = -(0.2 + 0.75 * abs(reach) / nodes) * np.sin(np.pi * along) - 0.06
        y = edge.before + reach * (1 - np.cos(np.pi * along)) / 2
    colour = colours.MUTED if reach > 0 else colours.ACCENT
    words = f"{'' if edge.direct else 'about '}{units.number(edge.passes)} times per rank"
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "x": x,
        "y": y,
        "line": {
            "color": colour,
            "width": 0.8 + 1.7 * (edge.passes / most) ** 0.5,
            "dash": "solid" if edge.direct else "dot",
        },
        "marker": {
            "symbol": "arrow",
            "angleref": "previous",
            "size": [0] * 24 + [9],
            "color": colour,
            "opacity": 1,
            "line": {"width": 0},
        },
        "hovertemplate": f"{words}<extra></extra>",
        "showlegend": False,
    }


def changes_figure(names: Sequence[str], old: np.ndarray, new: np.ndarray) -> go.Figure:
    change, rows = new - old, np.arange(len(names))
    words = [f"{units.duration(before)} → {units.duration(after)}" for before, after in zip(old, new, strict=True)]
    low, high = min(change.min(), 0), max(change.max(), 0)
    room = 0.25 * (high - low)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": change,
        "y": rows,
        "width": 0.6,
        "text": words,
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": np.where(change > 0, colours.DIVERGING[-1], colours.DIVERGING[0]).tolist()},
        "hovertext": [*map(plain, names)],
        "hovertemplate": "%{hovertext}<br>%{text}<extra></extra>",
    }
    axis = {"range": [low - room, high + room], "zeroline": True, "zerolinecolor": colours.MUTED, "zerolinewidth": 1}
    return figure(
        [bars],
        xaxis=axis | {"title": {"text": "change from A to B, per rank"}, **ticks(low, high, "seconds")},
        yaxis={
            "tickvals": rows,
            "ticktext": [*map(_short, names)],
            "tickfont": {"size": 12, "color": colours.INK},
            "range": [len(rows) - 0.5, -0.5],
            "showgrid": False,
        },
        height=70 + 28 * len(rows),
    )

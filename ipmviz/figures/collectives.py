"""Collectives as a call-by-rank picture."""

import numpy as np
import plotly.graph_objects as go

from ipmviz.analysis.collectives import Collectives
from ipmviz.analysis.matrix import span_name
from ipmviz.figures import colours
from ipmviz.figures.heatmap import Look, colour_scale
from ipmviz.figures.theme import FRAMED, colour_bar, figure, plain
from ipmviz.units import FORMATS

UNITS = {"bytes": "bytes", "calls": "number", "seconds": "seconds"}


def collectives_figure(found: Collectives, measure: str, look: Look) -> go.Figure:
    values, unit = found.values[measure], UNITS[measure]
    scale, colour_axis = colour_scale([values], unit, look)
    spans = [range(low, high) for low, high in zip(found.edges, found.edges[1:], strict=False)]
    text = [
        [
            f"{plain(call)} on rank {span_name(span)}<br>{FORMATS[unit](value)} a rank" + "<br>root" * bool(root)
            for span, value, root in zip(spans, row, roots, strict=True)
        ]
        for call, row, roots in zip(found.calls, values, found.roots, strict=True)
    ]
    cells = {"type": "heatmap", "x": found.edges - 0.5, "hoverongaps": False, "ygap": 3, "xgap": int(len(spans) <= 64)}
    call, place = np.nonzero(found.roots)
    grey = np.tile(np.where(found.unknown, 1, np.nan), (len(found.calls), 1))
    traces = [
        cells | {"z": grey, "colorscale": [colours.UNKNOWN] * 2, "showscale": False, "hoverinfo": "skip"},
        cells | {"z": scale(values), "text": text, "hovertemplate": "%{text}<extra></extra>", "coloraxis": "coloraxis"},
        {
            "type": "scatter",
            "mode": "markers",
            "name": "root",
            "x": (found.edges[place] + found.edges[place + 1] - 1) / 2,
            "y": call,
            "marker": {"symbol": "diamond", "size": 8, "color": "white", "line": {"color": colours.INK, "width": 1}},
            "hoverinfo": "skip",
        },
    ]
    rows = {"tickvals": list(range(len(found.calls))), "ticktext": [*map(plain, found.calls)]}
    return figure(
        traces,
        xaxis=FRAMED | {"title": {"text": "rank"}, "tickformat": "d", "range": [-0.5, found.edges[-1] - 0.5]},
        yaxis=FRAMED | rows | {"range": [len(found.calls) - 0.5, -0.5], "fixedrange": True},
        coloraxis=colour_axis | {"colorbar": colour_bar(**colour_axis["colorbar"])},
        showlegend=False,
        height=max(260, 90 + 44 * len(found.calls)),
    )

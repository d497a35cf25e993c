"""Collectives as a call-by-rank picture, of one run or of two side by side."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ipmviz.analysis.profile.collectives import Collectives
from ipmviz.analysis.traffic.matrix import span_name
from ipmviz.figures import colours
from ipmviz.figures.heatmap import NO_DATA, Look, colour_scale, flat
from ipmviz.figures.theme import FRAMED, axis_suffix, colour_bar, figure, note, plain, rank_ticks
from ipmviz.units import FORMATS

UNITS = {"bytes": "bytes", "calls": "number", "seconds": "seconds"}


def collectives_figure(runs: Mapping[str, Collectives], measure: str, look: Look) -> go.Figure:
    """`runs` are by title, which may be empty."""
    scale, colour_axis = colour_scale([run.values[measure] for run in runs.values()], UNITS[measure], look)
    calls = sorted({call for run in runs.values() for call in run.calls})
    names: dict[str, Any] = {"tickvals": list(range(len(calls))), "ticktext": [*map(plain, calls)]}
    names |= {"range": [len(calls) - 0.5, -0.5], "fixedrange": True}
    traces, layout, titles = [], {}, []
    for panel, (title, run) in enumerate(runs.items()):
        suffix = axis_suffix(panel)
        rows = [calls.index(call) for call in run.calls]
        values = np.full((len(calls), len(run.edges) - 1), np.nan)
        unknown, roots = np.zeros((2, *values.shape), bool)
        unknown[:] = ~np.logical_or.reduceat(run.covered, run.edges[:-1])
        values[rows], unknown[rows], roots[rows] = run.values[measure], run.unknown[measure], run.roots
        drawn = _traces(run.edges, calls, scale(values), values, unknown, roots, UNITS[measure])
        traces += [trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"} for trace in drawn]
        domain = [panel / len(runs), (panel + (0.96 if len(runs) > 1 else 1)) / len(runs)]
        span = {"range": [-0.5, run.edges[-1] - 0.5], "domain": domain, "anchor": f"y{suffix}"}
        layout[f"xaxis{suffix}"] = FRAMED | span | {"title": {"text": "rank"}} | rank_ticks(run.edges[-1])
        layout[f"yaxis{suffix}"] = FRAMED | names | {"anchor": f"x{suffix}", "showticklabels": panel == 0}
        if title:
            titles.append(note(plain(title), 0.5, 1, xref=f"x{suffix} domain", yanchor="bottom", yshift=3))
    return figure(
        traces,
        **layout,
        coloraxis=colour_axis | {"colorbar": colour_bar(**colour_axis["colorbar"])},
        annotations=titles,
        margin={"t": 26 if titles else 10},
        meta={"key": [NO_DATA] if any(run.unknown[measure].any() for run in runs.values()) else []},
        showlegend=False,
        height=max(260, 90 + 44 * len(calls)),
    )


def _traces(
    edges: np.ndarray,
    calls: list[str],
    z: np.ndarray,
    values: np.ndarray,
    unknown: np.ndarray,
    roots: np.ndarray,
    unit: str,
) -> list[dict[str, Any]]:
    spans = [range(low, high) for low, high in pairwise(edges)]
    text = [
        [
            f"{plain(call)} on rank {span_name(span)}<br>{FORMATS[unit](value)} per rank{'<br>root' if root else ''}"
            for span, value, root in zip(spans, row, row_roots, strict=True)
        ]
        for call, row, row_roots in zip(calls, values, roots, strict=True)
    ]
    cells = {"type": "heatmap", "x": edges - 0.5, "hoverongaps": False, "ygap": 3, "xgap": int(len(spans) <= 64)}
    call, place = np.nonzero(roots)
    return [
        cells | flat(colours.UNKNOWN) | {"z": np.where(unknown, 1, np.nan), "hoverinfo": "skip"},
        cells | {"z": z, "text": text, "hovertemplate": "%{text}<extra></extra>", "coloraxis": "coloraxis"},
        {
            "type": "scatter",
            "mode": "markers",
            "name": "root",
            "x": (edges[place] + edges[place + 1] - 1) / 2,
            "y": call,
            "marker": {"symbol": "diamond", "size": 8, "color": "white", "line": {"color": colours.INK, "width": 1}},
            "hoverinfo": "skip",
        },
    ]

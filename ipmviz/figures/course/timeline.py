"""Where the time went: in all, by rank and slice, and call by call."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ipmviz import units
from ipmviz.analysis.course.axis import Timeline
from ipmviz.analysis.course.excerpt import Excerpt
from ipmviz.figures.colours import ACCENT, INK, MUTED, PARTS, UNKNOWN, ink_on
from ipmviz.figures.heatmap import NO_DATA, Axes
from ipmviz.figures.theme import FRAMED, colour_bar, figure, plain, rank_ticks

NAMES = {"computing": "computing", "idle_threads": "idle threads", "io": "file I/O", "waiting": "waiting",
         "transfer": "transfer"}  # fmt: skip
_DARKEST = {"computing": "#14307a", "io": "#4d1f78", "waiting": "#b3500a", "transfer": "#14307a"}
_LETTERS = 130  # that fit across a timeline


def split_figure(seconds: Mapping[str, float]) -> go.Figure:
    """One bar. `seconds` are by the names of PARTS."""
    total = sum(seconds.values())
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": f"{name} {units.percent(part / total)}",
            "x": [part],
            "text": [units.duration(part) if part > 0.12 * total else ""],
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textfont": {"color": ink_on(PARTS[name])},
            "marker": {"color": PARTS[name]},
            "hovertemplate": f"{name}: {units.duration(part)} per rank<extra></extra>",
        }
        for name, part in seconds.items()
        if part >= total / 1000
    ]
    hidden = {"visible": False, "fixedrange": True}
    legend = {"y": 0, "yanchor": "top", "x": 0, "traceorder": "normal", "itemclick": False, "itemdoubleclick": False}
    return figure(
        traces,
        barmode="stack",
        bargap=0,
        xaxis=hidden | {"range": [0, total]},
        yaxis=hidden,
        showlegend=True,
        legend=legend,
        margin={"l": 0, "r": 0, "t": 2, "b": 44, "autoexpand": False},
        height=72,
    )


def timeline_figure(
    timeline: Timeline, part: str, phases: Sequence[tuple[float, float, list[str]]], span: tuple[float, float] | None
) -> go.Figure:
    """Each phase has its start, its end, and its labels from the longest to the shortest."""
    edges, axes, shares = timeline.edges, Axes(int(timeline.rows[-1])), timeline.shares[part]
    widths = np.diff(edges)
    cells = {
        "type": "heatmap",
        "x": edges,
        "y": axes.at(timeline.rows),
        "z": shares.astype(np.float32),
        "zmin": 0,
        "zmax": 1,
        "ygap": 1 if len(shares) <= 32 else 0,
        "colorscale": ["#fbfcfd", PARTS[NAMES[part]], _DARKEST[part]],
        "colorbar": colour_bar(len=0.68, y=0, yanchor="bottom", ypad=0, tickformat=".0%", dtick=0.5),
        "hoverongaps": False,
        "hovertemplate": f"rank %{{y}} at %{{x:.3~r}} s<br>{NAMES[part]}: %{{z:.0%}} of the time<extra></extra>",
    }
    means = [
        {
            "type": "bar",
            "name": NAMES[name],
            "x": edges[:-1] + widths / 2,
            "y": seconds / widths.clip(1e-12),
            "width": widths,
            "yaxis": "y2",
            "marker": {"color": PARTS[NAMES[name]], "line": {"width": 0}},
            "unselected": {"marker": {"opacity": 1}},
            "hovertemplate": f"all ranks at %{{x:.3~r}} s<br>{NAMES[name]}: %{{y:.0%}} of the time<extra></extra>",
        }
        for name, seconds in timeline.seconds.items()
        if seconds.any()
    ]
    upright = {"yref": "paper", "y0": 0, "y1": 1}
    shapes = [
        {"type": "line", "x0": start, "x1": start, **upright, "line": {"color": INK, "width": 1}}
        for start, _, _ in phases[1:]
    ]
    if span:
        veil = {"type": "rect", **upright, "fillcolor": "white", "opacity": 0.6, "line": {"width": 0}}
        shapes += [veil | {"x0": low, "x1": high} for low, high in ((edges[0], span[0]), (span[1], edges[-1]))]
        shapes.append({"type": "rect", "x0": span[0], "x1": span[1], **upright, "line": {"color": ACCENT, "width": 2}})
    gaps = bool(np.isnan(shares).any())
    if gaps:
        box = {"xref": "x domain", "yref": "y domain", "x0": 0, "x1": 1, "y0": 0, "y1": 1}
        shapes.append({"type": "rect", **box, "fillcolor": UNKNOWN, "layer": "below", "line": {"width": 0}})
    ranks = axes.axis("sender", timeline.rows, (0, 1)) | {"title": {"text": "rank"}}
    return figure(
        [cells, *means],
        barmode="stack",
        dragmode="select",
        selectdirection="h",
        xaxis=FRAMED | {"range": [edges[0], edges[-1]], "ticksuffix": " s", "mirror": False},
        yaxis=ranks | {"domain": [0, 0.68]},
        yaxis2={"domain": [0.71, 0.92], "range": [0, 1], "tickvals": [0.5], "ticktext": ["all"], "showgrid": False},
        shapes=shapes,
        annotations=[_phase_label(*phase, edges[-1] - edges[0]) for phase in phases],
        legend={"traceorder": "normal", "itemclick": False, "itemdoubleclick": False},
        showlegend=True,
        meta={"key": [NO_DATA] if gaps else []},
        margin={"l": 48, "r": 56, "t": 24, "b": 24},
        height=270,
    )


def _phase_label(start: float, end: float, labels: list[str], whole: float) -> dict[str, Any]:
    text = next((label for label in labels if len(label) <= _LETTERS * (end - start) / whole), "")
    place = {"x": (start + end) / 2, "yref": "paper", "y": 0.92, "yanchor": "bottom"}
    return {"text": text, **place, "showarrow": False, "font": {"size": 11, "color": INK}}


def calls_figure(excerpt: Excerpt, names: pd.Series, in_files: pd.Series) -> go.Figure:
    """`names` and `in_files` go with the excerpt's calls. Times count from the excerpt's start."""
    calls, ranks = excerpt.calls, excerpt.ranks
    unit, scale = units.fitting_unit(excerpt.end - excerpt.start, "seconds")
    start, end, waited = calls["start"], calls["end"], calls["start"] + calls["waiting"]
    known, every = calls["known"] & ~in_files, pd.Series(True, calls.index)

    def at(seconds: Any) -> np.ndarray:
        return np.asarray((seconds - excerpt.start) / scale, np.float32)

    traces: list[dict[str, Any]] = []
    for name, low, high, chosen, words in (
        ("outside MPI", start - calls["gap"], start, every, "before"),
        ("waiting", start, waited, known, "waiting in"),
        ("transfer", waited, end, known, "transfer in"),
        ("file I/O", start, end, in_files, "in"),
        ("in MPI", start, end, ~known & ~in_files, "in"),
    ):
        if (rows := chosen & (high > low)).any():
            lengths = zip((high - low)[rows], names[rows], strict=True)
            traces.append(
                {
                    "type": "bar",
                    "orientation": "h",
                    "name": name,
                    "y": calls["rank"][rows].to_numpy(),
                    "base": at(low[rows]).tolist(),
                    "x": ((high - low)[rows] / scale).to_numpy(np.float32),
                    "width": 0.6,
                    # The outline keeps a short call visible.
                    "marker": {"color": PARTS[name], "line": {"color": PARTS[name], "width": int(words != "before")}},
                    "hovertext": [f"{units.duration(length)} {words} {plain(call)}" for length, call in lengths],
                    "hovertemplate": "rank %{y}: %{hovertext}<extra></extra>",
                }
            )
    if len(messages := excerpt.messages):
        gap = np.full(len(messages), np.nan, np.float32)
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": "message",
                "x": np.column_stack([at(messages["sent"]), at(messages["arrived"]), gap]).ravel(),
                "y": np.column_stack([messages["sender"], messages["receiver"], gap]).ravel(),
                "line": {"color": INK, "width": 0.7},
                "hoverinfo": "skip",
            }
        )
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "showlegend": False,
                "x": at(messages["arrived"]),
                "y": messages["receiver"].to_numpy(),
                "marker": {"color": INK, "size": 4},
                "hovertext": [f"{units.size(row.bytes)} from rank {row.sender}" for row in messages.itertuples()],
                "hovertemplate": "%{hovertext}<extra></extra>",
            }
        )
    dotted = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": MUTED, "width": 1, "dash": "dot"}}
    title = f"{unit} from {excerpt.start:.4g} s on"
    return figure(
        traces,
        barmode="overlay",
        xaxis=FRAMED | {"range": [0, (excerpt.end - excerpt.start) / scale], "title": {"text": title}},
        yaxis=FRAMED
        | rank_ticks(len(ranks))
        | {"range": [ranks.stop - 0.5, ranks.start - 0.5], "title": {"text": "rank"}, "fixedrange": True},
        shapes=[dotted | {"x0": mark, "x1": mark} for mark in at(excerpt.marks).tolist()],
        showlegend=True,
        legend={"traceorder": "normal"},
        height=min(380, 200 + 14 * len(ranks)),
    )

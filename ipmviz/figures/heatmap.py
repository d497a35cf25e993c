"""Sender-by-receiver heatmaps, and one run's with its totals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ipmviz.analysis.traffic.binning import Grid, Window
from ipmviz.analysis.traffic.matrix import span_name
from ipmviz.figures import colours
from ipmviz.figures.theme import FRAMED, axis_suffix, colour_bar, figure, logarithm, plain, rank_ticks, ticks
from ipmviz.units import FORMATS, fitting_unit

# A text for each of more cells than this is slow to make and to send, so the browser formats those, in one unit.
MOST_TEXTS = 128**2
UNIFORM = 1.25  # the largest value divided by the smallest
NO_DATA = (colours.UNKNOWN, "not in the log")
_WHERE = "sender %{y} → receiver %{x}<br>"


@dataclass(frozen=True)
class Look:
    log: bool = False
    colours: str = "paper"


@dataclass(frozen=True)
class Axes:
    """Where ranks lie: at their own numbers, or from 0 to 100% so that runs of different sizes line up."""

    ranks: int
    relative: bool = False

    def at(self, edges: Any) -> np.ndarray:
        return np.asarray(edges) * 100 / self.ranks if self.relative else np.asarray(edges) - 0.5

    def axis(
        self, title: str, edges: np.ndarray, span: tuple[float, float], names: Sequence[str] = ()
    ) -> dict[str, Any]:
        """Hover shows a cell's centre, so each centre is given an alias: the cell's name, or else its ranks."""
        positions = self.at(edges)
        names = names or [span_name(range(low, high)) for low, high in pairwise(edges.tolist())]
        aliases = {
            f"{centre + nudge:.4f}": name
            for name, centre in zip(names, (positions[1:] + positions[:-1]) / 2, strict=True)
            for nudge in (-1e-9, 1e-9)  # either way of rounding
        }
        shown = self.at(np.array(span) * self.ranks).tolist()
        axis = FRAMED | {
            "title": {"text": f"{title} (% of ranks)" if self.relative else title},
            "range": shown[::-1] if title == "sender" else shown,
            "hoverformat": ".4f",
            "labelalias": aliases,
            "constrain": "domain",
        }
        return axis if self.relative else axis | rank_ticks(shown[1] - shown[0])

    def meta(self) -> dict[str, list[float]]:
        """For the page's script, which turns a zoom into a window."""
        return {"extent": self.at([0, self.ranks]).tolist()}


def _axis(axes: Axes, title: str, edges: np.ndarray, span: tuple[float, float], hosts: Sequence[str]) -> dict[str, Any]:
    if not hosts:
        return axes.axis(title, edges, span)
    names = [
        "–".join(dict.fromkeys(plain(hosts[i]) for i in (low, high - 1))) for low, high in pairwise(edges.tolist())
    ]
    marked = range(0, len(hosts), -(-len(hosts) // 16))
    return axes.axis(title, edges, span, names) | {
        "tickvals": list(marked),
        "ticktext": [plain(hosts[i]) for i in marked],
    }


def colour_key(*grids: Grid) -> dict[str, list[tuple[str, str]]]:
    """The colours that no scale explains, for a download."""
    return {"key": [NO_DATA] if any(grid.unknown.any() or grid.unmeasured.any() for grid in grids) else []}


def matrix_figure(grid: Grid, unit: str, window: Window, look: Look, hosts: Sequence[str] = ()) -> go.Figure:
    axes = Axes(grid.ranks)
    scale, colour_axis = colour_scale([grid.values], unit, look)
    traces = [*unknown_cells(grid, axes, 0), cells(grid, axes, 0, scale(grid.values), grid.values, unit)]
    partly = "" if (grid.senders == np.diff(grid.rows)).all() else ", from the ranks with data"
    for totals, edges, verb, along, note in (
        (grid.received, grid.columns, "received", "x", partly),
        (np.where(grid.unknown, np.nan, grid.sent), grid.rows, "sent", "y", ""),
    ):
        across = "y" if along == "x" else "x"
        positions = axes.at(edges)
        traces.append(
            {
                "type": "bar",
                "orientation": "v" if along == "x" else "h",
                along: (positions[1:] + positions[:-1]) / 2,
                across: totals,
                f"{across}axis": f"{across}2",
                "width": np.diff(positions) * (0.85 if len(totals) <= 64 else 1),
                "marker": {"color": "#9db4d6", "line": {"width": 0}},
                "customdata": [FORMATS[unit](total) for total in totals],
                "hovertemplate": f"%{{{along}}} {verb} %{{customdata}} in view{note}<extra></extra>",
            }
        )
    totals_axis = {"domain": [0.92, 1], "visible": False, "fixedrange": True, "rangemode": "tozero"}
    main = {"domain": [0, 0.91]}
    return figure(
        traces,
        xaxis=_axis(axes, "receiver", grid.columns, window.receivers, hosts) | main | {"constraintoward": "right"},
        yaxis=_axis(axes, "sender", grid.rows, window.senders, hosts)
        | main
        | {"scaleanchor": "x", "constraintoward": "top"},
        xaxis2=totals_axis,
        yaxis2=totals_axis,
        coloraxis=colour_axis | {"colorbar": colour_bar(len=0.8, y=0.91, yanchor="top", **colour_axis["colorbar"])},
        showlegend=False,
        meta=axes.meta() | colour_key(grid),
        margin={"l": 56, "b": 44, "t": 4, "r": 84},
    )


def outlined(picture: go.Figure, senders: range, receivers: range) -> go.Figure:
    box = {"x0": receivers.start - 0.5, "x1": receivers.stop - 0.5, "y0": senders.start - 0.5, "y1": senders.stop - 0.5}
    return picture.update_layout(shapes=[{"type": "rect", **box, "line": {"color": colours.INK, "width": 2}}])


def colour_scale(
    pictures: Sequence[np.ndarray], unit: str, look: Look
) -> tuple[Callable[[np.ndarray], np.ndarray], dict[str, Any]]:
    """How values become positions on one colour axis that suits all the pictures, and that axis."""
    values = np.concatenate([picture[picture > 0] for picture in pictures])
    low, high = (float(values.min()), float(values.max())) if len(values) else (1.0, 1.0)
    scale = colours.SCALES[look.colours]
    axis = {"colorscale": scale[: colours.CALM] if high <= UNIFORM * low else scale}
    if not look.log:
        return np.asarray, axis | {"cmin": 0, "cmax": high, "colorbar": ticks(0, high, unit)}
    low = min(low, high / 2)
    bounds = {"cmin": np.log10(low), "cmax": np.log10(high), "colorbar": ticks(low, high, unit, log=True)}
    return lambda picture: logarithm(picture, low), axis | bounds


def _heatmap(grid: Grid, axes: Axes, panel: int, z: np.ndarray) -> dict[str, Any]:
    gap = 1 if max(len(grid.rows), len(grid.columns)) <= 41 else 0
    return {
        "type": "heatmap",
        "x": axes.at(grid.columns),
        "y": axes.at(grid.rows),
        "z": np.where(np.isnan(z), np.nan, z).astype(np.float32),  # 0/0 gives a NaN that is a quarter longer in JSON
        "xaxis": f"x{axis_suffix(panel)}",
        "yaxis": f"y{axis_suffix(panel)}",
        "xgap": gap,
        "ygap": gap,
        "hoverongaps": False,
    }


def cells(
    grid: Grid, axes: Axes, panel: int, z: np.ndarray, values: np.ndarray, unit: str, what: str = ""
) -> dict[str, Any]:
    trace = _heatmap(grid, axes, panel, z)
    trace |= {"coloraxis": "coloraxis", "meta": {"rows": grid.rows.tolist(), "columns": grid.columns.tolist()}}
    filled = ~np.isnan(values)
    if values.size > MOST_TEXTS:
        name, scale = fitting_unit(float(np.median(np.abs(values[filled]))) if filled.any() else 1, unit)
        hover = _WHERE + what + f"%{{customdata:,.{3 if name else 7}~r}} {name}<extra></extra>"
        return trace | {"customdata": np.nan_to_num(values / scale).astype(np.float32), "hovertemplate": hover}
    text = np.full(values.shape, "", object)
    text[filled] = [FORMATS[unit](value) for value in values[filled].tolist()]
    return trace | {"text": text, "hovertemplate": _WHERE + what + "%{text}<extra></extra>"}


def flat(colour: str) -> dict[str, Any]:
    return {"colorscale": [[0, colour], [1, colour]], "showscale": False}


def unknown_cells(grid: Grid, axes: Axes, panel: int) -> list[dict[str, Any]]:
    traces = []
    if grid.unknown.any():
        trace = _heatmap(grid, axes, panel, np.where(grid.unknown, 1, np.nan)[:, None]) | flat(colours.UNKNOWN)
        hover = "sender %{y}: no data in the log<extra></extra>"
        traces.append(
            trace | {"x": axes.at(grid.columns[[0, -1]]), "ygap": 0, "name": "unknown", "hovertemplate": hover}
        )
    if grid.unmeasured.any():
        trace = _heatmap(grid, axes, panel, np.where(grid.unmeasured, 1, np.nan)) | flat(colours.UNKNOWN)
        traces.append(trace | {"name": "unmeasured", "hovertemplate": _WHERE + "unknown<extra></extra>"})
    return traces

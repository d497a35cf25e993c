"""Sender-by-receiver heatmaps: one run with its totals, or two runs and their difference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ipmviz.analysis.binning import Grid, Window
from ipmviz.analysis.comparison import Difference
from ipmviz.analysis.matrix import span_name
from ipmviz.figures import colours
from ipmviz.figures.theme import FRAMED, axis_suffix, colour_bar, figure, logarithm, note, plain, ticks
from ipmviz.units import FORMATS, fitting_unit, number

# A text for each of more cells than this is slow to make and to send, so the browser formats those, in one unit.
MOST_TEXTS = 128**2
_WHERE = "sender %{y} → receiver %{x}<br>"


@dataclass(frozen=True)
class Look:
    log: bool = False
    colours: str = "paper"


@dataclass(frozen=True)
class _Axes:
    """Where ranks lie: at their own numbers, or from 0 to 100% so that runs of different sizes line up."""

    ranks: int
    relative: bool = False

    def at(self, edges: Any) -> np.ndarray:
        return np.asarray(edges) * 100 / self.ranks if self.relative else np.asarray(edges) - 0.5

    def axis(
        self, title: str, edges: np.ndarray, span: tuple[float, float], names: Sequence[str] = ()
    ) -> dict[str, Any]:
        """Hover shows a cell's centre, so each centre is given the cell's ranks as an alias."""
        positions = self.at(edges)
        aliases: dict[str, str] = {}
        for low, high, centre in zip(
            edges.tolist(), edges[1:].tolist(), (positions[1:] + positions[:-1]) / 2, strict=False
        ):
            name = (
                "–".join(dict.fromkeys(plain(names[i]) for i in (low, high - 1)))
                if names
                else span_name(range(low, high))
            )
            aliases |= {f"{centre + nudge:.4f}": name for nudge in (-1e-9, 1e-9)}  # either way of rounding
        shown = self.at(np.array(span) * self.ranks).tolist()
        axis = FRAMED | {
            "title": {"text": f"{title} (% of ranks)" if self.relative else title},
            "range": shown[::-1] if title == "sender" else shown,
            "hoverformat": ".4f",
            "labelalias": aliases,
            "constrain": "domain",
        }
        if names:
            chosen = range(0, len(names), -(-len(names) // 16))
            return axis | {"tickvals": list(chosen), "ticktext": [plain(names[i]) for i in chosen]}
        return (
            axis if self.relative else axis | {"tickformat": "d", **({"dtick": 1} if shown[1] - shown[0] < 13 else {})}
        )

    def meta(self) -> dict[str, list[float]]:
        """For the page's script, which turns a zoom into a window."""
        return {"extent": self.at([0, self.ranks]).tolist()}


def matrix_figure(grid: Grid, unit: str, window: Window, look: Look, names: Sequence[str] = ()) -> go.Figure:
    axes = _Axes(grid.ranks)
    scale, colour_axis = colour_scale([grid.values], unit, look)
    traces = [*_unknown_rows(grid, axes, 0), _cells(grid, axes, 0, scale(grid.values), grid.values, unit)]
    for totals, edges, verb, along in (
        (grid.received, grid.columns, "received", "x"),
        (grid.sent, grid.rows, "sent", "y"),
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
                "hovertemplate": f"%{{{along}}} {verb} %{{customdata}} in view<extra></extra>",
            }
        )
    totals_axis = {"domain": [0.92, 1], "visible": False, "fixedrange": True, "rangemode": "tozero"}
    main = {"domain": [0, 0.91]}
    return figure(
        traces,
        xaxis=axes.axis("receiver", grid.columns, window.receivers, names) | main | {"constraintoward": "right"},
        yaxis=axes.axis("sender", grid.rows, window.senders, names)
        | main
        | {"scaleanchor": "x", "constraintoward": "top"},
        xaxis2=totals_axis,
        yaxis2=totals_axis,
        coloraxis=colour_axis | {"colorbar": colour_bar(len=0.8, y=0.91, yanchor="top", **colour_axis["colorbar"])},
        showlegend=False,
        meta=axes.meta(),
        margin={"l": 56, "b": 44, "t": 4, "r": 84},
    )


def outlined(picture: go.Figure, senders: range, receivers: range) -> go.Figure:
    box = {"x0": receivers.start - 0.5, "x1": receivers.stop - 0.5, "y0": senders.start - 0.5, "y1": senders.stop - 0.5}
    return picture.update_layout(shapes=[{"type": "rect", **box, "line": {"color": colours.INK, "width": 2}}])


def comparison_figure(
    grids: Sequence[Grid],
    titles: Sequence[str],
    change: Difference,
    ratio: bool,
    unit: str,
    window: Window,
    look: Look,
) -> go.Figure:
    """One figure with matched axes: separate ones would fall out of step when zoomed."""
    relative = grids[0].ranks != grids[1].ranks
    scale, colour_axis = colour_scale([grid.values for grid in grids], unit, look)
    traces, layout = [], {}
    panels = [*grids, change.first]
    for panel, grid in enumerate(panels):
        axes, suffix = _Axes(grid.ranks, relative), axis_suffix(panel)
        traces += _unknown_rows(grid, axes, panel)
        if panel < len(grids):
            traces.append(_cells(grid, axes, panel, scale(grid.values), grid.values, unit))
        domain = {"domain": [panel * 0.345, panel * 0.345 + 0.31], "anchor": f"y{suffix}"}
        x = axes.axis("receiver", grid.columns, window.receivers) | domain
        y = axes.axis("sender", grid.rows, window.senders) | {"anchor": f"x{suffix}", "constraintoward": "top"}
        layout[f"xaxis{suffix}"] = x | ({"matches": "x"} if panel else {})
        layout[f"yaxis{suffix}"] = y | (
            {"matches": "y", "title": {"text": ""}, "showticklabels": False} if panel else {"scaleanchor": "x"}
        )
    change_traces, change_axis = _change(change, _Axes(change.first.ranks, relative), ratio, unit)
    under = {"orientation": "h", "y": 0, "yref": "container", "yanchor": "bottom", "ypad": 4}
    return figure(
        [*traces, *change_traces],
        **layout,
        coloraxis=colour_axis | {"colorbar": colour_bar(x=0.3275, len=0.5, **under, **colour_axis["colorbar"])},
        coloraxis2=change_axis | {"colorbar": colour_bar(x=0.845, len=0.29, **under, **change_axis["colorbar"])},
        annotations=[
            note(title, 0.5, 1, xref=f"x{axis_suffix(panel)} domain", yanchor="bottom", yshift=3)
            for panel, title in enumerate(map(plain, titles))
        ],
        meta=_Axes(grids[0].ranks, relative).meta(),
        margin={"l": 56, "b": 84, "t": 26, "r": 14},
    )


def colour_scale(
    pictures: Sequence[np.ndarray], unit: str, look: Look
) -> tuple[Callable[[np.ndarray], np.ndarray], dict[str, Any]]:
    """How values become positions on one colour axis that suits all the pictures, and that axis."""
    values = np.concatenate([picture[picture > 0] for picture in pictures])
    low, high = (float(values.min()), float(values.max())) if len(values) else (1.0, 1.0)
    axis = {"colorscale": colours.SCALES[look.colours]}
    if not look.log:
        return np.asarray, axis | {"cmin": 0, "cmax": high, "colorbar": ticks(0, high, unit)}
    low = min(low, high / 2)
    bounds = {"cmin": np.log10(low), "cmax": np.log10(high), "colorbar": ticks(low, high, unit, log=True)}
    return lambda picture: logarithm(picture, low), axis | bounds


def _heatmap(grid: Grid, axes: _Axes, panel: int, z: np.ndarray) -> dict[str, Any]:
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


def _cells(grid: Grid, axes: _Axes, panel: int, z: np.ndarray, values: np.ndarray, unit: str) -> dict[str, Any]:
    trace = _heatmap(grid, axes, panel, z)
    trace |= {"coloraxis": "coloraxis", "meta": {"rows": grid.rows.tolist(), "columns": grid.columns.tolist()}}
    filled = ~np.isnan(values)
    if values.size > MOST_TEXTS:
        name, scale = fitting_unit(float(np.median(np.abs(values[filled]))) if filled.any() else 1, unit)
        hover = _WHERE + f"%{{customdata:,.{3 if name else 7}~r}} {name}<extra></extra>"
        return trace | {"customdata": np.nan_to_num(values / scale).astype(np.float32), "hovertemplate": hover}
    text = np.full(values.shape, "", object)
    text[filled] = [FORMATS[unit](value) for value in values[filled].tolist()]
    return trace | {"text": text, "hovertemplate": _WHERE + "%{text}<extra></extra>"}


def _flat(colour: str) -> dict[str, Any]:
    return {"colorscale": [[0, colour], [1, colour]], "showscale": False}


def _unknown_rows(grid: Grid, axes: _Axes, panel: int) -> list[dict[str, Any]]:
    if not grid.unknown.any():
        return []
    trace = _heatmap(grid, axes, panel, np.where(grid.unknown, 1, np.nan)[:, None]) | _flat(colours.UNKNOWN)
    hover = "sender %{y}: no data in the log<extra></extra>"
    return [trace | {"x": axes.at(grid.columns[[0, -1]]), "ygap": 0, "name": "unknown", "hovertemplate": hover}]


def _change(change: Difference, axes: _Axes, ratio: bool, unit: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    values = change.values(ratio)
    z = np.log2(values.clip(2**-20, 2**20)) if ratio else values
    reach = float(np.abs(z[~np.isnan(z)]).max(initial=0)) or 1
    labels = [f"×{number(2**x)}" if ratio else "+" * (x > 0) + FORMATS[unit](x) for x in (-reach, 0, reach)]
    axis = {"colorscale": colours.DIVERGING, "cmin": -reach, "cmax": reach}
    traces = [_cells(change.first, axes, 2, z, values, "number" if ratio else unit) | {"coloraxis": "coloraxis2"}]
    if (only := change.only()).any():
        sides = {"colorscale": [[0, colours.ONLY_FIRST], [1, colours.ONLY_SECOND]], "zmin": -1, "zmax": 1}
        trace = _heatmap(change.first, axes, 2, np.where(only, only, np.nan)) | sides
        trace |= {"showscale": False, "name": "only", "hovertemplate": _WHERE + "in one run only<extra></extra>"}
        if only.size <= MOST_TEXTS:
            text = np.full(only.shape, "", object)
            for side, name, grid in ((-1, "A", change.first), (1, "B", change.second)):
                text[only == side] = [f"in {name} only: {FORMATS[unit](value)}" for value in grid.values[only == side]]
            trace |= {"text": text, "hovertemplate": _WHERE + "%{text}<extra></extra>"}
        traces.append(trace)
    return traces, axis | {"colorbar": {"tickvals": [-reach, 0, reach], "ticktext": labels}}

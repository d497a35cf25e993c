"""Two runs' heatmaps and their difference."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ipmviz.analysis.comparing.differences import Difference
from ipmviz.analysis.traffic.binning import Grid, Window
from ipmviz.analysis.traffic.matrix import span_name
from ipmviz.figures import colours
from ipmviz.figures.heatmap import Axes, Look, cells, colour_key, colour_scale, unknown_cells
from ipmviz.figures.theme import axis_suffix, colour_bar, figure, note, plain
from ipmviz.units import FORMATS, number

LONGEST_TITLE = 44
_UNDER = {"orientation": "h", "y": 0, "yref": "container", "yanchor": "bottom", "ypad": 4}


def comparison_figure(
    grids: Sequence[Grid], titles: Sequence[str], change: Difference, ratio: bool, unit: str, window: Window, look: Look
) -> go.Figure:
    """One figure with matched axes: separate ones would fall out of step when zoomed."""
    relative = grids[0].ranks != grids[1].ranks
    scale, colour_axis = colour_scale([grid.values for grid in grids], unit, look)
    traces, layout = [], {}
    for panel, grid in enumerate([*grids, change.smaller]):
        axes, suffix, third = Axes(grid.ranks, relative), axis_suffix(panel), panel == len(grids)
        traces += unknown_cells(grid, axes, panel)
        if not third:
            traces.append(cells(grid, axes, panel, scale(grid.values), grid.values, unit))
        receivers = _of_both(change.first.columns, change.second.columns) if third and relative else ()
        senders = _of_both(change.first.rows, change.second.rows) if third and relative else ()
        x = axes.axis("receiver", grid.columns, window.receivers, receivers)
        y = axes.axis("sender", grid.rows, window.senders, senders) | {"anchor": f"x{suffix}", "constraintoward": "top"}
        x |= {"domain": [panel * 0.345, panel * 0.345 + 0.31], "anchor": f"y{suffix}"}
        layout[f"xaxis{suffix}"] = x | ({"matches": "x"} if panel else {})
        layout[f"yaxis{suffix}"] = y | (
            {"matches": "y", "title": {"text": ""}, "showticklabels": False} if panel else {"scaleanchor": "x"}
        )
    third_axes = Axes(change.smaller.ranks, relative)
    change_trace, change_axis = _change(change, third_axes, ratio, unit)
    one_sided, side_axes = _one_sided(change, third_axes, unit)
    # With scales for the one-sided pairs, the four bars share the width.
    first_bar = {"x": 0.155, "len": 0.29} if side_axes else {"x": 0.3275, "len": 0.5}
    return figure(
        [*traces, change_trace, *one_sided],
        **layout,
        **side_axes,
        coloraxis=colour_axis | {"colorbar": colour_bar(**_UNDER, **first_bar, **colour_axis["colorbar"])},
        coloraxis2=change_axis | {"colorbar": colour_bar(**_UNDER, x=0.845, len=0.29, **change_axis["colorbar"])},
        annotations=[
            note(plain(_shortened(title)), 0.5, 1, xref=f"x{axis_suffix(panel)} domain", yanchor="bottom", yshift=3)
            for panel, title in enumerate(titles)
        ],
        meta=Axes(grids[0].ranks, relative).meta() | colour_key(*grids),
        margin={"l": 56, "b": 84, "t": 26, "r": 14},
    )


def _shortened(title: str) -> str:
    """Names differ at either end, so the middle goes."""
    half = LONGEST_TITLE // 2
    return title if len(title) <= LONGEST_TITLE else f"{title[:half]}…{title[1 - half :]}"


def _of_both(first: np.ndarray, second: np.ndarray) -> list[str]:
    """With different rank counts, a cell stands for other ranks in each run."""
    a, b = ([span_name(range(low, high)) for low, high in pairwise(edges)] for edges in (first, second))
    return [f"{in_a} of A, {in_b} of B" for in_a, in_b in zip(a, b, strict=True)]


def _change(change: Difference, axes: Axes, ratio: bool, unit: str) -> tuple[dict[str, Any], dict[str, Any]]:
    values = change.values(ratio)
    z = np.log2(values.clip(2**-20, 2**20)) if ratio else values
    reach = float(np.abs(z[~np.isnan(z)]).max(initial=0))
    marks = [-reach, 0, reach] if reach else [0]
    labels = [f"×{number(2**x)}" if ratio else ("+" if x > 0 else "") + FORMATS[unit](x) for x in marks]
    axis = {"colorscale": colours.DIVERGING, "cmin": -(reach or 1), "cmax": reach or 1}
    trace = cells(change.smaller, axes, 2, z, values, "number" if ratio else unit) | {"coloraxis": "coloraxis2"}
    return trace, axis | {"colorbar": {"tickvals": marks, "ticktext": labels}}


def _one_sided(change: Difference, axes: Axes, unit: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The pairs that only one run has, with a scale for each run."""
    traces, colour_axes = [], {}
    sides = zip("AB", change.one_sided(), (colours.ONLY_FIRST, colours.ONLY_SECOND), strict=True)
    for place, (side, values, shades) in enumerate(sides):
        if np.isnan(values).all():
            continue
        name, most = f"coloraxis{3 + place}", float(np.nanmax(values))
        trace = cells(replace(change.smaller, values=values), axes, 2, values, values, unit, f"in {side} only: ")
        traces.append(trace | {"coloraxis": name, "name": f"in {side} only"})
        marks = {"tickvals": [0, most], "ticktext": [f"{side} only: 0", FORMATS[unit](most)]}
        bar = colour_bar(**_UNDER, x=0.415 + 0.17 * place, len=0.11, **marks)
        colour_axes[name] = {"colorscale": shades, "cmin": 0, "cmax": most or 1, "colorbar": bar}
    return traces, colour_axes

"""Useful and MPI time, by host and on the process grid."""

import math

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ipmviz.figures.colours import ACCENT, INK, SEQUENTIAL, UNKNOWN
from ipmviz.figures.theme import colour_bar, figure, plain, ticks
from ipmviz.units import duration

MOST_NAMED = 48
_MARKED = "#c2401c"


def by_host_figure(hosts: pd.DataFrame) -> go.Figure:
    """`hosts` has host, useful, mpi, least, most and slow. The slow ones get a colour of their own."""
    names, place = [plain(host) for host in hosts["host"]], np.arange(len(hosts))
    hover = [
        f"{name}<br>useful: {duration(row.useful)}, from {duration(row.least)} to {duration(row.most)}"
        f"<br>in MPI: {duration(row.mpi)}"
        for name, row in zip(names, hosts.itertuples(), strict=True)
    ]
    bar = {"type": "bar", "x": place, "customdata": hover, "hovertemplate": "%{customdata}<extra></extra>"}
    slow = hosts["slow"]
    series = [
        ("useful", hosts["useful"].mask(slow, 0), ACCENT),
        ("useful, on a slow host", hosts["useful"].where(slow, 0), _MARKED),
        ("in MPI", hosts["mpi"], UNKNOWN),
    ]
    traces = [
        bar | {"name": name, "y": values.to_numpy(), "marker": {"color": colour, "line": {"width": 0}}}
        for name, values, colour in series
        if values.any()
    ]
    if (hosts["most"] > hosts["least"]).any():
        gap = np.full(len(hosts), np.nan)
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": "least to most useful time",
                "x": np.repeat(place, 3),
                "y": np.column_stack([hosts["least"], hosts["most"], gap]).ravel(),
                "line": {"color": INK, "width": 1},
                "hoverinfo": "skip",
            }
        )
    step = math.ceil(len(hosts) / MOST_NAMED)
    highest = float(max((hosts["useful"] + hosts["mpi"]).max(), hosts["most"].max()))
    return figure(
        traces,
        barmode="stack",
        bargap=0.15 if step == 1 else 0,
        xaxis={"tickvals": place[::step], "ticktext": names[::step], "range": [-0.5, len(hosts) - 0.5]},
        yaxis={"title": {"text": "time per rank"}, **ticks(0, highest, "seconds")},
        showlegend=True,
        legend={"traceorder": "normal"},
    )


def on_grid_figure(values: pd.Series, grid: tuple[int, ...], sides: tuple[int, ...], what: str) -> go.Figure:
    """`values` has one rank of each block with these `sides`, in the grid's order.

    Each position along a third and fourth axis is a tile, and the tiles fill rows.
    """
    shape = tuple(math.ceil(whole / side) for whole, side in zip(grid, sides, strict=True))
    wide, high = shape[:2]
    tiles = math.prod(shape[2:])
    across = shape[2] if len(shape) > 3 else min(tiles, max(1, round(math.sqrt(2.5 * tiles * high / wide))))
    cell = np.arange(len(values))
    tile = cell // (wide * high)
    x, y = tile % across * (wide + 1) + cell % wide, tile // across * (high + 1) + cell // wide % high
    cells, text = np.full((y.max() + 1, x.max() + 1), np.nan), np.full((y.max() + 1, x.max() + 1), "", object)
    cells[y, x] = values
    positions = np.transpose(np.unravel_index(values.index, grid, order="F")).tolist()
    text[y, x] = [
        f"rank {rank} at {tuple(position)}: {duration(value)} {what}"
        for (rank, value), position in zip(values.items(), positions, strict=True)
    ]
    # From zero, so that an even load looks even.
    highest = float(np.nanmax(values))
    trace = {
        "type": "heatmap",
        "z": cells,
        "text": text.tolist(),
        "hoverinfo": "text",
        "hoverongaps": False,
        "zmin": 0,
        "zmax": highest or 1,
        "colorscale": SEQUENTIAL,
        "colorbar": colour_bar(**ticks(0, highest, "seconds")),
        **dict.fromkeys(["xgap", "ygap"], 1 if max(cells.shape) <= 64 else 0),
    }
    axis = {"showgrid": False, "constrain": "domain", "showticklabels": tiles == 1 and shape == grid, "tickformat": "d"}
    return figure(
        [trace],
        xaxis=axis | {"title": {"text": "first axis"}, "dtick": math.ceil(wide / 16)},
        yaxis=axis
        | {
            "title": {"text": "second axis"},
            "dtick": math.ceil(high / 16),
            "autorange": "reversed",
            "scaleanchor": "x",
        },
    )

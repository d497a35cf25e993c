"""The U-matrix and the five feature layers, as in the paper's Figure 3, and each run's hits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from scipy import ndimage

from ipmviz import units
from ipmviz.analysis.learning.som import Som
from ipmviz.figures.colours import SCALES, SEQUENTIAL, call_colour, ink_on
from ipmviz.figures.theme import axis_suffix, colour_bar, figure, logarithm, note, plain, ticks

TITLES = (
    "U-matrix: distance to neighbours",
    "source rank",
    "destination rank",
    "bytes",
    "repeat count",
    "commonest call",
)


def som_figure(som: Som, colours: str) -> go.Figure:
    layers = som.layers
    call = layers["call"].astype(int)
    names = [plain(name.removeprefix("MPI_")) for name in som.calls]
    hits = som.hits.sum(axis=0)
    text = np.empty(hits.shape, object)
    for y, x in np.ndindex(hits.shape):
        unit = {name: float(layer[y, x]) for name, layer in layers.items()}
        lines = [
            f"<b>unit {x}, {y}</b>: {units.plural(hits[y, x], 'entry', 'entries')}",
            f"source {unit['source']:.0f}",
            f"destination {round(unit['destination'])}" if unit["destination"] > -0.5 else "no destination",
            names[call[y, x]],
            units.size(unit["bytes"]),
            f"repeated {units.number(unit['count'])} times",
            f"distance {som.distances[y, x]:.2f}",
        ]
        text[y, x] = "<br>".join(lines)
    pictures: list[tuple[np.ndarray, dict[str, Any]]] = [
        (som.distances, {}),
        (layers["source"], {}),
        (layers["destination"], {}),
    ]
    for name, kind in (("bytes", "bytes"), ("count", "number")):
        values = layers[name].clip(1)
        pictures.append((logarithm(values, 1), ticks(values.min(), values.max(), kind, log=True)))
    cells = {"text": text, "hovertemplate": "%{text}<extra></extra>", "colorscale": SCALES[colours]}
    used, place = np.unique(call, return_inverse=True)
    place, shown = place.reshape(call.shape), [som.calls[index] for index in used]
    traces = [*(cells | {"z": z, "colorbar": bar} for z, bar in pictures), cells | _call_layer(place, shown)]
    legend = {"orientation": "v", "x": 1, "xanchor": "left", "y": 1, "yanchor": "top", "maxheight": 1}
    return _panels(traces, TITLES, 3).update_layout(
        shapes=_call_marks(place, shown, axis_suffix(len(traces) - 1)),
        showlegend=True,
        legend=legend | {"itemclick": False, "itemdoubleclick": False, "title": {"text": "calls"}},
    )


def _call_layer(place: np.ndarray, calls: Sequence[str]) -> dict[str, Any]:
    """Calls are names, so each has a block of its own colour."""
    blocks = [[(i + end) / len(calls), call_colour(name)] for i, name in enumerate(calls) for end in (0, 1)]
    return {
        "z": place,
        "zmin": -0.5,
        "zmax": len(calls) - 0.5,
        "colorscale": blocks,
        "showscale": False,
        "colorbar": {},
    }


def _call_marks(place: np.ndarray, calls: Sequence[str], axes: str) -> list[dict[str, Any]]:
    """A call's number is in the key and inside one of its areas, so that colour need not tell it alone."""
    marks: list[dict[str, Any]] = []
    unmarked = np.ones(place.shape, bool)
    for number, name in enumerate(calls, 1):
        depth = ndimage.distance_transform_edt(np.pad(place == number - 1, 1))[1:-1, 1:-1]
        room = ndimage.distance_transform_edt(unmarked) if marks else 0
        y, x = np.unravel_index((depth * np.clip(room, 1, 3)).argmax(), depth.shape)  # clear of the other numbers
        unmarked[y, x] = False
        colour = call_colour(name)
        marks.append(
            {"type": "rect", "xref": f"x{axes}", "yref": f"y{axes}", "x0": x, "x1": x, "y0": y, "y1": y}
            | {"fillcolor": colour, "line": {"width": 0}, "opacity": 1, "showlegend": True}
            | {"name": f"{number} {plain(name.removeprefix('MPI_'))}"}
            | {"label": {"text": str(number), "font": {"size": 9, "color": ink_on(colour)}}}
        )
    return marks


def hits_figure(som: Som, names: Sequence[str]) -> go.Figure:
    """Shares of each run's entries, so that a small run shows as well as a large one."""
    cells = {"colorscale": SEQUENTIAL, "hoverongaps": False, "zmin": 0}
    traces = [
        cells
        | {
            "z": np.where(hits > 0, hits / hits.sum(), np.nan),
            "zmax": hits.max() / hits.sum(),
            "customdata": hits,
            "hovertemplate": "unit %{x}, %{y}: %{customdata} entries<extra></extra>",
            "colorbar": {"tickformat": ".1%"},
        }
        for hits in som.hits
    ]
    return _panels(traces, names, 3).update_layout(height=270 * -(-len(traces) // 3))


def _panels(traces: list[dict[str, Any]], titles: Sequence[str], columns: int) -> go.Figure:
    rows, size = -(-len(traces) // columns), len(traces[0]["z"])
    layout: dict[str, Any] = {"annotations": []}
    axis = {
        "showticklabels": False,
        "showgrid": False,
        "fixedrange": True,
        "constrain": "domain",
        "showline": True,
        "mirror": True,
    }
    for panel, (trace, title) in enumerate(zip(traces, titles, strict=True)):
        suffix, (row, column) = axis_suffix(panel), divmod(panel, columns)
        right, top, height = (column + 0.72) / columns, 1 - row / rows, 1 / rows - (0.06 if rows > 1 else 0)
        bar = colour_bar(x=right, y=top, yanchor="top", len=height, ypad=0, **trace["colorbar"])
        trace |= {"type": "heatmap", "xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "colorbar": bar}
        both = axis | {"range": [-0.5, size - 0.5]}
        layout[f"xaxis{suffix}"] = both | {
            "domain": [column / columns, right],
            "anchor": f"y{suffix}",
            "constraintoward": "right",
        }
        layout[f"yaxis{suffix}"] = both | {
            "domain": [max(top - height, 0), top],
            "anchor": f"x{suffix}",
            "scaleanchor": f"x{suffix}",
            "constraintoward": "top",
        }
        layout["annotations"].append(note(plain(title), 0.5, top, xref=f"x{suffix} domain", yanchor="bottom"))
    return figure(traces, **layout, margin={"t": 24, "b": 4, "l": 4, "r": 4})

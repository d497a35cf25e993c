"""The U-matrix and the five feature layers, as in the paper's Figure 3, and each run's hits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ipmviz import units
from ipmviz.analysis.som import Som
from ipmviz.figures.colours import SCALES, SEQUENTIAL, call_colour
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
    # Last, where the margin has room for long names.
    traces = [*(cells | {"z": z, "colorbar": bar} for z, bar in pictures), cells | _call_layer(call, som.calls)]
    return _panels(traces, TITLES, 3)


def _call_layer(call: np.ndarray, calls: Sequence[str]) -> dict[str, Any]:
    """Calls are names, so each has a block of its own colour."""
    used, place = np.unique(call, return_inverse=True)
    shown = [calls[index] for index in used]
    blocks = [[(i + end) / len(shown), call_colour(name)] for i, name in enumerate(shown) for end in (0, 1)]
    names = [plain(name.removeprefix("MPI_")) for name in shown]
    bar = {"tickvals": list(range(len(shown))), "ticktext": names}
    return {
        "z": place.reshape(call.shape),
        "zmin": -0.5,
        "zmax": len(shown) - 0.5,
        "colorscale": blocks,
        "colorbar": bar,
    }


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

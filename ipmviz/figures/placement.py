"""The bytes between nodes under two orders of the ranks."""

from collections.abc import Mapping

import plotly.graph_objects as go

from ipmviz.analysis.traffic.binning import Grid
from ipmviz.figures.heatmap import Axes, Look, cells, colour_scale
from ipmviz.figures.theme import axis_suffix, colour_bar, figure, note


def placement_figure(grids: Mapping[str, Grid], look: Look) -> go.Figure:
    """`grids` are by title, and share one colour scale."""
    scale, colour_axis = colour_scale([grid.values for grid in grids.values()], "bytes", look)
    traces, layout, titles = [], {}, []
    for panel, (title, grid) in enumerate(grids.items()):
        axes, suffix = Axes(grid.ranks), axis_suffix(panel)
        traces.append(cells(grid, axes, panel, scale(grid.values), grid.values, "bytes"))
        layout[f"xaxis{suffix}"] = axes.axis("receiver", grid.columns, (0, 1)) | {
            "title": {"text": "receiving node"},
            "domain": [panel * 0.54, panel * 0.54 + 0.46] if len(grids) > 1 else [0, 1],
            "anchor": f"y{suffix}",
        }
        layout[f"yaxis{suffix}"] = axes.axis("sender", grid.rows, (0, 1)) | {
            "title": {"text": "sending node"},
            "anchor": f"x{suffix}",
            "scaleanchor": f"x{suffix}",
            "constraintoward": "top",
        }
        titles.append(note(title, 0.5, 1, xref=f"x{suffix} domain", yanchor="bottom", yshift=3))
    return figure(
        traces,
        **layout,
        coloraxis=colour_axis | {"colorbar": colour_bar(**colour_axis["colorbar"])},
        annotations=titles,
        height=390,
        margin={"l": 56, "b": 44, "t": 26, "r": 84},
    )

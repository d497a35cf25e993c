"""Pictures of many runs."""

import pandas as pd
import plotly.graph_objects as go

from ipmviz.figures.colours import CATEGORIES, INK, MUTED, SYMBOLS
from ipmviz.figures.theme import figure, plain

_SIDE_LEGEND = {"orientation": "v", "y": 1, "yanchor": "top"}


def map_figure(points: pd.DataFrame, colour_by: str) -> go.Figure:
    """`points` has the columns of the library's listing, with x and y."""
    traces = []
    for index, (group, rows) in enumerate(points.groupby(colour_by)):
        symbol = SYMBOLS[index // len(CATEGORIES) % len(SYMBOLS)]
        marker = {"color": CATEGORIES[index % len(CATEGORIES)], "symbol": symbol, "size": 8, "opacity": 0.8}
        traces.append(
            {
                "mode": "markers",
                "name": f"{group} ranks"
                if colour_by == "ranks"
                else plain(group) or f"no {colour_by.removesuffix('s')}",
                "x": rows["x"],
                "y": rows["y"],
                "text": [*map(plain, rows["name"])],
                "customdata": rows["id"],
                "marker": marker
                if group or colour_by != "code"
                else {"color": INK, "symbol": "circle-open", "size": 13, "line": {"width": 2}},
                "hovertemplate": "%{text}<extra></extra>",
            }
        )
    centres = points[points["code"] != ""].groupby("code")[["x", "y"]].median()
    names = [
        {"text": plain(code), "x": x, "y": y, "showarrow": False, "yshift": 14, "font": {"size": 10, "color": MUTED}}
        for code, (x, y) in centres.iterrows()
    ]
    return figure(
        traces,
        annotations=names,
        xaxis={"visible": False},
        yaxis={"visible": False},
        legend=_SIDE_LEGEND,
        showlegend=True,
    )


def runs_by_code_figure(runs: pd.DataFrame) -> go.Figure:
    counts = runs.groupby(["dwarf", "code"]).size()
    traces = [
        {"type": "bar", "name": plain(dwarf) or "no dwarf", "x": [*map(plain, own[dwarf].index)], "y": own.to_numpy()}
        for dwarf, own in counts.groupby("dwarf")
    ]
    return figure(
        traces,
        barmode="overlay",
        xaxis={"type": "category", "dtick": 1},
        yaxis={"title": {"text": "runs"}},
        showlegend=True,
    )

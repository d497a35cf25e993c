"""Small directed graphs: a run's motifs, and the networks that classifiers learned."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ipmviz.analysis.learning.features import FEATURES
from ipmviz.analysis.learning.motifs import COLOURINGS
from ipmviz.analysis.learning.subgraphs import cells_of
from ipmviz.figures.colours import ACCENT, INK, LINE, MUTED
from ipmviz.figures.theme import figure, plain
from ipmviz.units import number, plural

EDGE_COLOURS = {
    "any call": "#6b7685",
    "collective": "#e08214",
    "point-to-point": "#8558c0",
    "send": ACCENT,
    "receive": "#1a9c77",
}
_HIDDEN = {"visible": False, "fixedrange": True}


def _arrow(start: complex, end: complex, colour: str, clear: float, both: bool = False) -> dict[str, Any]:
    tail = {"ax": start.real, "ay": start.imag, "axref": "x", "ayref": "y", "startstandoff": clear}
    head = {"x": end.real, "y": end.imag, "standoff": clear, "arrowhead": 2, "startarrowhead": 2}
    return (
        tail | head | {"arrowcolor": colour, "arrowwidth": 1.4, "arrowside": "end+start" if both else "end", "text": ""}
    )


def _label(text: str, at: complex, **options: Any) -> dict[str, Any]:
    return {"text": text, "x": at.real, "y": at.imag, "showarrow": False, **options}


def _circle(nodes: int) -> np.ndarray:
    return np.exp(1j * (np.pi / 2 + 2 * np.pi * (np.arange(nodes) + 0.5 * (nodes == 4)) / nodes))


def motifs_figure(motifs: pd.DataFrame, columns: int) -> go.Figure:
    """The rows of `analysis.motifs.strongest`, each drawn in its colours."""
    annotations, places, used = [], [], {}
    for index, motif in enumerate(motifs.to_dict("records")):
        centre = complex(index % columns * 3.2, -(index // columns) * 3.6)
        nodes, cells = centre + _circle(motif["nodes"]), cells_of(motif["code"], motif["nodes"])
        places += list(nodes)
        for colour, name in enumerate(COLOURINGS[motif["colours"]]):
            edges = cells >> colour & 1
            for i, j in zip(*np.nonzero(edges), strict=True):
                if i < j or not edges[j, i]:
                    along = nodes[max(i, j)] - nodes[min(i, j)]
                    aside = 0.15j * along / abs(along) * (colour - (motif["colours"] - 1) / 2)
                    used[name] = EDGE_COLOURS[name]
                    annotations.append(_arrow(nodes[i] + aside, nodes[j] + aside, used[name], 7, bool(edges[j, i])))
        counts = f"{number(motif['count'])} against {number(motif['expected'])}"
        annotations.append(_label(f"<b>z = {motif['z']:.1f}</b><br>{counts}", centre - 1.4j, font={"size": 11}))
    points = np.array(places)
    rows = -(-len(motifs) // columns)
    key = [
        {"x": [None], "y": [None], "mode": "lines", "name": name, "line": {"color": colour}}
        for name, colour in used.items()
    ]
    dots = {"x": points.real, "y": points.imag, "mode": "markers", "marker": {"size": 9, "color": INK}}
    return figure(
        [*key, dots | {"hoverinfo": "skip", "showlegend": False}],
        annotations=annotations,
        xaxis=_HIDDEN | {"range": [-1.6, columns * 3.2 - 1.6]},
        yaxis=_HIDDEN | {"range": [1.5 - rows * 3.6, 1.3], "scaleanchor": "x"},
        showlegend=True,
        height=50 + 170 * rows,
    )


def _edges_in_words(nodes: int, colours: int, code: int) -> str:
    lines = []
    for colour, name in enumerate(COLOURINGS[colours]):
        if edges := [f"{'abcd'[i]}→{'abcd'[j]}" for i, j in np.argwhere(cells_of(code, nodes) >> colour & 1)]:
            lines.append(f"{name}: {' '.join(edges)}")
    return "<br>".join(lines)


def motif_profiles_figure(profiles: Mapping[str, pd.DataFrame]) -> go.Figure:
    """Both runs' z-scores for the subgraphs that deviate most in either."""
    z = pd.DataFrame(
        {name: table.set_index(["nodes", "colours", "code"])["z"] for name, table in profiles.items()}
    ).fillna(0)
    z = z.loc[z.abs().max(axis=1).nlargest(30).index].sort_index()
    families = [f"{nodes} nodes<br>{plural(colours, 'colour')}" for nodes, colours, _ in z.index]
    edges = [_edges_in_words(*motif) for motif in z.index]
    hover = {"customdata": edges, "hovertemplate": "z = %{y:.1f}<br>%{customdata}<extra></extra>"}
    x = [families, [str(i + 1) for i in range(len(z))]]
    return figure(
        [{"type": "bar", "name": plain(name), "x": x, "y": z[name], **hover} for name in z],
        yaxis={"title": {"text": "z-score"}, "zeroline": True, "zerolinecolor": LINE},
        xaxis={"tickangle": 0},
    )


def network_figure(learned: pd.DataFrame) -> go.Figure:
    """The first fold's edges. A label says how many folds joined the same two features."""
    ends = [frozenset(pair) for pair in zip(learned["feature"], learned["parent"], strict=True)]
    edges: list[tuple[str, str, str, dict]] = []
    for edge in learned[learned["fold"] == learned["fold"].min()].itertuples():
        folds = ends.count(frozenset([edge.feature, edge.parent]))
        text = f"{edge.value:.2f} bits<br>{folds} of {learned['fold'].nunique()} folds"
        edges.append((edge.parent, edge.feature, text, {}))
    return _features_figure(edges)


def trees_figure(learned: pd.DataFrame) -> go.Figure:
    """One fold's trees laid over each other, without directions. An edge is thicker the more classes have it."""
    pairs = Counter(tuple(sorted(pair)) for pair in zip(learned["feature"], learned["parent"], strict=True))
    trees = learned["class"].nunique()
    return _features_figure(
        [
            (first, second, f"{count} of {trees}", {"arrowside": "none", "arrowwidth": 0.5 + 5 * count / trees})
            for (first, second), count in pairs.items()
        ]
    )


def _features_figure(edges: list[tuple[str, str, str, dict[str, Any]]]) -> go.Figure:
    places = {name: complex(at.real * 1.5, at.imag) for name, at in zip(FEATURES, _circle(len(FEATURES)), strict=True)}
    arrows = [_arrow(0j, place, LINE, 22) for place in places.values()]
    labels = []
    for parent, child, text, look in edges:
        start, end = places[parent], places[child]
        arrows.append(_arrow(start, end, ACCENT, 26) | look)
        labels.append(_label(text, (start + end) / 2, bgcolor="white", font={"size": 10, "color": MUTED}))
    box = {"bgcolor": "white", "bordercolor": ACCENT, "borderpad": 4}
    labels += [_label(name, place, **box) for name, place in places.items()]
    labels.append(_label("class", 0j, **box | {"bordercolor": LINE}))
    return figure(
        [], annotations=arrows + labels, xaxis=_HIDDEN | {"range": [-1.9, 1.9]}, yaxis=_HIDDEN | {"range": [-1.1, 1.2]}
    )

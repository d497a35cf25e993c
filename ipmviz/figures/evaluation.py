"""Scores, confusions and trade-offs of classifiers."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ipmviz.classify.evaluation.results import Evaluation
from ipmviz.classify.methods.table import METHODS
from ipmviz.figures.colours import ACCENT, CATEGORIES, LINE, MUTED, SEQUENTIAL, SYMBOLS
from ipmviz.figures.theme import FRAMED, colour_bar, figure, note, plain
from ipmviz.units import percent

DWARF_WIDTH = 17  # the characters that fit in the margin


def _by_dwarf(evaluation: Evaluation) -> pd.DataFrame:
    return evaluation.classes.sort_values(["dwarf", "name"])


def cell_name(truth: str, predicted: str) -> str:
    return f"{truth}, classified correctly" if truth == predicted else f"{truth}, mistaken for {predicted}"


def confusion_figure(evaluation: Evaluation, method: str, shares: bool) -> go.Figure:
    classes = _by_dwarf(evaluation)
    order, names = classes.index.to_numpy(), [*map(plain, classes["name"])]
    counts = evaluation.confusion(method).to_numpy()[np.ix_(order, order)]
    share = counts / counts.sum(axis=1, keepdims=True).clip(1)
    unit, many = evaluation.results[method].unit, len(names) > 16
    hover, labels = np.full((2, *counts.shape), "", object)
    for i, j in zip(*np.nonzero(counts), strict=True):
        outcome = cell_name(names[i], names[j])
        hover[i, j] = f"{outcome}<br>{counts[i, j]:,} {unit}, {percent(share[i, j])} of {names[i]}"
        label = f"{share[i, j]:.0%}"[: -1 if many else None] if shares else str(counts[i, j])
        labels[i, j] = label if not many or (unit == "runs" and len(label) < 3 and len(names) <= 60) else ""
    trace = {
        "type": "heatmap",
        "z": np.where(counts > 0, share if shares else counts, np.nan),
        "zmin": 0,
        "zmax": 1 if shares else counts.max(),
        "hovertext": hover,
        "hovertemplate": "%{hovertext}<extra></extra>",
        "text": labels,
        "texttemplate": "%{text}",
        "textfont": {"size": 8 if many else 12},
        "hoverongaps": False,
        "colorscale": SEQUENTIAL,
        "colorbar": colour_bar(
            orientation="h", y=1, yanchor="bottom", len=0.5, ypad=6, tickformat=".0%" if shares else ",d"
        ),
        "meta": {"classes": order.tolist()},
    }
    shapes, annotations = [], []
    for dwarf, places in classes.reset_index(drop=True).groupby("dwarf").indices.items():
        if dwarf and evaluation.settings.target == "code":
            low, high = places[0] - 0.5, places[-1] + 0.5
            shapes.append(
                {"type": "rect", "x0": low, "x1": high, "y0": low, "y1": high, "line": {"color": MUTED, "width": 1}}
            )
            text = "<br>".join(map(plain, textwrap.wrap(dwarf, DWARF_WIDTH)))
            annotations.append(
                note(
                    text, 1, (low + high) / 2, yref="y", xanchor="left", align="left", font={"size": 10, "color": MUTED}
                )
            )
    axis = FRAMED | {"tickvals": list(range(len(names))), "ticktext": names, "tickfont": {"size": 10 if many else 12}}
    return figure(
        [trace],
        xaxis=axis
        | {
            "title": {"text": f"predicted {evaluation.settings.target}", "standoff": 14},
            "tickangle": -90 if many else -40,
            "range": [-0.5, len(names) - 0.5],
        },
        yaxis=axis | {"title": {"text": f"true {evaluation.settings.target}"}, "range": [len(names) - 0.5, -0.5]},
        shapes=shapes,
        annotations=annotations,
        margin={"r": 104 if annotations else 10, "t": 34},
        height=int(np.clip(135 + 11.5 * len(names), 480, 1400)),
    )


def f1_figure(evaluation: Evaluation) -> go.Figure:
    names = _by_dwarf(evaluation)["name"]
    traces = []
    for place, method in enumerate(evaluation.results):
        style = list(METHODS).index(method)
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": method,
                "x": np.arange(len(names)) + ((place + 0.5) / len(evaluation.results) - 0.5) * 0.6,
                "y": evaluation.per_class(method)["f1"].reindex(names).to_numpy(),
                "text": [*map(plain, names)],
                "marker": {"color": CATEGORIES[style], "symbol": SYMBOLS[style % len(SYMBOLS)], "size": 7},
                "hovertemplate": f"%{{text}}, {method}: %{{y:.3f}}<extra></extra>",
            }
        )
    return figure(
        traces,
        xaxis={
            "tickvals": list(range(len(names))),
            "ticktext": [*map(plain, names)],
            "range": [-0.6, len(names) - 0.4],
            "tickangle": -90 if len(names) > 16 else 0,
        },
        yaxis={"title": {"text": "F1"}, "range": [-0.04, 1.04]},
        showlegend=True,
    )


def roc_figure(evaluation: Evaluation, method: str) -> go.Figure:
    """One curve per class, with a point where the classifier stands."""
    counts = evaluation.confusion(method).to_numpy()
    right, support = np.diag(counts), counts.sum(axis=1)
    false, true = (counts.sum(axis=0) - right) / (counts.sum() - support).clip(1), right / support.clip(1)
    traces: list[dict[str, Any]] = []
    for label, curve in evaluation.results[method].roc.groupby("class"):
        name = evaluation.classes["name"][label]
        about = {"hovertext": f"{plain(name)}: area {curve['area'].iloc[0]:.3f}"}
        line = {"color": LINE, "width": 1}
        traces += [
            about
            | {
                "mode": "lines",
                "x": curve["false positive rate"],
                "y": curve["true positive rate"],
                "line": line,
                "hoverinfo": "text",
            },
            about
            | {
                "mode": "markers",
                "x": [false[label]],
                "y": [true[label]],
                "marker": {"color": ACCENT, "size": 7},
                "hoverinfo": "text+x+y",
            },
        ]
    return figure(
        traces,
        xaxis={"title": {"text": "false positive rate"}, "range": [-0.02, 1], "hoverformat": ".3f"},
        yaxis={"title": {"text": "true positive rate"}, "range": [0, 1.03], "hoverformat": ".3f"},
        showlegend=False,
    )


def importance_figure(learned: pd.DataFrame) -> go.Figure:
    mean = learned.groupby("feature")["value"].mean().sort_values()
    return figure(
        [
            {
                "type": "bar",
                "orientation": "h",
                "x": mean,
                "y": mean.index,
                "hovertemplate": "%{y}: %{x:.1%}<extra></extra>",
            }
        ],
        xaxis={"title": {"text": "share of the decrease in impurity"}, "tickformat": ".0%"},
    )


def trade_off_figure(curve: pd.DataFrame, chosen: tuple[float, float]) -> go.Figure:
    """`curve` has setting, false alarms and caught."""
    hover = "%{x:.1%} false alarms, %{y:.1%} of unknown runs caught<extra></extra>"
    return figure(
        [
            {
                "mode": "lines+markers",
                "x": curve["false alarms"],
                "y": curve["caught"],
                "marker": {"size": 5},
                "hovertemplate": hover,
            },
            {
                "mode": "markers",
                "x": chosen[:1],
                "y": chosen[1:],
                "marker": {"size": 12, "color": "#c2401c"},
                "hovertemplate": hover,
            },
        ],
        xaxis={"title": {"text": "known runs flagged (false alarms)"}, "tickformat": ".0%", "rangemode": "tozero"},
        yaxis={"title": {"text": "unknown runs caught"}, "tickformat": ".0%", "range": [0, 1.05]},
        showlegend=False,
    )

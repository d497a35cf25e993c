"""Call mix, message sizes and load balance."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ipmviz import units
from ipmviz.analysis.traffic.binning import edges
from ipmviz.analysis.traffic.matrix import span_name
from ipmviz.figures.colours import ACCENT, CATEGORIES, UNKNOWN, call_colour
from ipmviz.figures.theme import figure, plain, rank_ticks, ticks

MOST_SERIES = 7
OTHER_CALLS, OUTSIDE = "other calls", "outside these calls"
_NOT_CALLS = {OTHER_CALLS: "#8d97a5", OUTSIDE: UNKNOWN, "A": CATEGORIES[0], "B": CATEGORIES[1], "memory": ACCENT}


def _largest(values: pd.DataFrame) -> pd.DataFrame:
    """The largest columns, with the rest added up as one."""
    order = values.sum().sort_values(ascending=False, kind="stable")
    order = order[order > 0].index
    top = values[order[:MOST_SERIES]]
    return top.assign(**{OTHER_CALLS: values[order[MOST_SERIES:]].sum(axis=1)}) if len(order) > MOST_SERIES else top


def _bars(values: pd.DataFrame, x: object, places: list[str], unit: str) -> list[dict]:
    return [
        {
            "type": "bar",
            "name": plain(name),
            "x": x,
            "y": column.to_numpy(),
            "marker": {"color": _NOT_CALLS.get(name) or call_colour(name), "line": {"width": 0}},
            "customdata": [
                f"{plain(name)}, {at}: {units.FORMATS[unit](v)}" for at, v in zip(places, column, strict=True)
            ],
            "hovertemplate": "%{customdata}<extra></extra>",
        }
        for name, column in values.items()
    ]


def sizes_figure(counts: pd.DataFrame, unit: str, stacked: bool) -> go.Figure:
    """`counts` has one row per size class and one column per series."""
    used = np.frexp(counts.index.to_numpy(float))[1]
    classes = [2.0 ** (power - 1) if power else 0.0 for power in range(used.min(), used.max() + 1)]
    counts = counts.reindex(classes).fillna(0)
    names = [*map(units.size, classes)]
    return figure(
        _bars(_largest(counts) if stacked else counts, names, [f"from {name}" for name in names], unit),
        barmode="stack" if stacked else "group",
        xaxis={"title": {"text": "size (each bar holds the sizes up to the next)"}, "type": "category"},
        yaxis={
            "title": {"text": "calls" if stacked else "share of calls"},
            **({} if stacked else {"tickformat": ".0%"}),
        },
        showlegend=True,
    )


def by_rank_figure(values: pd.DataFrame, ranks: int, unit: str, title: str, pooled: str = "mean") -> go.Figure:
    """Stacked bars of a table with one row per rank. Neighbouring ranks of a large run are `pooled`: mean or max."""
    bounds = edges(ranks)
    means = values.groupby(np.searchsorted(bounds, values.index, "right") - 1).agg(pooled)
    spans = [range(bounds[place], bounds[place + 1]) for place in means.index]
    places = [f"rank {s[0]}" if len(s) == 1 else f"{pooled} of ranks {span_name(s)}" for s in spans]
    traces = _bars(means, [np.mean([s[0], s[-1]]) for s in spans], places, unit)
    return figure(
        traces,
        barmode="stack",
        bargap=0.15 if len(bounds) <= 65 else 0,
        xaxis={"title": {"text": "rank"}, "range": [-0.5, ranks - 0.5], **rank_ticks(ranks)},
        yaxis={"title": {"text": title}, **ticks(0, float(means.clip(lower=0).sum(axis=1).max()), unit)},
        showlegend=len(traces) > 1,
        legend={"traceorder": "normal"},
    )


def balance_figure(by_rank: pd.DataFrame, wall: pd.Series, ranks: int) -> go.Figure:
    """`wall` is indexed by the ranks to be drawn."""
    seconds = by_rank.pivot_table("seconds", "rank", "call", aggfunc="sum", fill_value=0, observed=True)
    seconds = seconds.set_axis(seconds.columns.astype(str), axis="columns").reindex(wall.index, fill_value=0)
    rest = (wall - seconds.sum(axis=1)).clip(lower=0)
    return by_rank_figure(_largest(seconds).assign(**{OUTSIDE: rest}), ranks, "seconds", "time")


def single_bar_figure(name: str, value: float, unit: str) -> go.Figure:
    bar = {"type": "bar", "orientation": "h", "x": [value], "y": [name], "text": [units.FORMATS[unit](value)]}
    return figure([bar | {"width": 0.5, "hoverinfo": "skip"}], xaxis=ticks(0, value, unit), height=130)


def mix_figure(calls: Mapping[str, pd.Series]) -> go.Figure:
    """Each run's shares of calls, side by side."""
    shares = pd.DataFrame({name: counts / (counts.sum() or 1) for name, counts in calls.items()})
    shares = shares.loc[shares.max(axis=1).nlargest(12).index]
    names = [plain(call.removeprefix("MPI_")) for call in shares.index]
    return figure(
        _bars(shares, names, names, "share"),
        xaxis={"type": "category"},
        yaxis={"title": {"text": "share of calls"}, "tickformat": ".0%"},
        showlegend=True,
    )


def rank_tests_figure(table: pd.DataFrame, alpha: float) -> go.Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": rows["rank A"],
            "y": rows["D"],
            "customdata": rows[["rank B", "p-value"]],
            "marker": {"color": colour, "symbol": symbol, "size": 7},
            "hovertemplate": "rank %{x} of A, %{customdata[0]} of B<br>"
            "D = %{y:.3f}, p = %{customdata[1]:.3g}<extra></extra>",
        }
        for name, colour, symbol, rows in (
            ("match", ACCENT, "circle", table[table["p-value"] >= alpha]),
            ("differ", "#c2401c", "x", table[table["p-value"] < alpha]),
        )
    ]
    return figure(
        traces,
        xaxis={"title": {"text": "rank of A"}, **rank_ticks(np.ptp(table["rank A"]) + 1)},
        yaxis={"title": {"text": "D"}, "rangemode": "tozero"},
        showlegend=True,
    )

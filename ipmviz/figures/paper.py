"""Figures that stand alone in a file: of a fixed size, and headed by what they show."""

import math
import textwrap
from collections.abc import Collection, Sequence

import pandas as pd
import plotly.graph_objects as go

from ipmviz.figures.colours import LINE, MUTED
from ipmviz.figures.theme import figure, plain

# In pixels, for text of 12. Plotly cannot wrap or measure text, so a letter is taken to be a little wider than most.
LINE_HEIGHT, LETTER = 16, 6.4
_CELL_LETTER, _GAP, _EDGE = 7, 18, 10


def sized(drawn: go.Figure, width: int, height: int) -> go.Figure:
    return go.Figure(drawn).update_layout(width=width, height=height, autosize=False)


def colour_key(drawn: go.Figure) -> list[str]:
    """What the colours outside the scale mean, in markup that both Plotly and HTML read."""
    key = (drawn.layout.meta or {}).get("key", [])
    return [f'<span style="color:{colour}">■</span> {meaning}' for colour, meaning in key]


def heading_lines(title: str, subject: str, caption: str, width: int) -> list[str]:
    def wrapped(text: str, letter: float = LETTER) -> list[str]:
        return [*map(plain, textwrap.wrap(text, int((width - 2 * _EDGE) / letter)))]

    return [
        *(f"<b>{line}</b>" for line in wrapped(title, LETTER * 1.1)),
        *wrapped(subject),
        *(f'<span style="color:{MUTED}">{line}</span>' for line in wrapped(caption)),
    ]


def headed(drawn: go.Figure, lines: Sequence[str]) -> go.Figure:
    """A sized figure, made taller by the `lines` above it."""
    if not lines:
        return drawn
    room, layout = LINE_HEIGHT * len(lines) + 2 * _EDGE, drawn.layout
    top = layout.margin.t if layout.margin.t is not None else layout.template.layout.margin.t
    top = max(top, _legend_height(drawn))
    # Only a title can be placed against the whole picture, whatever the margins grow to.
    title = {
        "text": "<br>".join(lines),
        "font": {"size": 12},
        "xref": "container",
        "yref": "container",
        "x": _EDGE / layout.width,
        "y": 1 - (_EDGE + 12) / (layout.height + room),
        "xanchor": "left",
        "yanchor": "bottom",
    }
    return go.Figure(drawn).update_layout(title=title, height=layout.height + room, margin_t=top + room)


def _legend_height(drawn: go.Figure) -> int:
    """A legend lies above the plot: in one row if that fits, and else in columns of equal width."""
    named = [trace.name for trace in drawn.data if trace.name and getattr(trace, "showlegend", False) is not False]
    if not named or drawn.layout.showlegend is False:
        return 0
    widths, room = [48 + LETTER * len(name) for name in named], drawn.layout.width - 60
    rows = 1 if sum(widths) <= room else math.ceil(len(widths) / max(1, room // max(widths)))
    return 19 * rows + _EDGE


def table_figure(cells: pd.DataFrame, numeric: Collection[str], width: int) -> go.Figure:
    """A table of text with all of its rows. It is as wide as it needs to be, and wraps its cells to stay in `width`."""
    rows = [list(map(str, cells.columns)), *cells.to_numpy().tolist()]
    letters = _column_letters(rows, (width - 2 * _EDGE - _GAP * (len(rows[0]) - 1)) // _CELL_LETTER)
    wrapped = [[textwrap.wrap(cell, most) or [""] for cell, most in zip(row, letters, strict=True)] for row in rows]
    tops = [0]
    for row in wrapped:
        tops.append(tops[-1] + LINE_HEIGHT * max(map(len, row)) + 6)
    traces, left = [], 0
    for column, most in enumerate(letters):
        right = rows[0][column] in numeric
        lines = [
            (top + 3 + LINE_HEIGHT * (place + 0.5), plain(line) if top else f"<b>{plain(line)}</b>")
            for top, row in zip(tops, wrapped, strict=False)
            for place, line in enumerate(row[column])
        ]
        traces.append(
            {
                "type": "scatter",
                "mode": "text",
                "x": [left + most * _CELL_LETTER if right else left] * len(lines),
                "y": [y for y, _ in lines],
                "text": [text for _, text in lines],
                "textposition": "middle left" if right else "middle right",
                "cliponaxis": False,
            }
        )
        left += most * _CELL_LETTER + _GAP
    inner = max(left - _GAP, 300)
    rules = {"x": [0, inner, None] * len(rows), "y": [y for top in tops[1:] for y in (top, top, None)]}
    return figure(
        [*traces, {"type": "scatter", "mode": "lines", "line": {"color": LINE, "width": 1}, **rules}],
        xaxis={"visible": False, "range": [0, inner]},
        yaxis={"visible": False, "range": [tops[-1] + 1, 0]},
        showlegend=False,
        width=inner + 2 * _EDGE,
        height=tops[-1] + 1 + 2 * _EDGE,
    )


def _column_letters(rows: list[list[str]], room: int) -> list[int]:
    """The widest column gives way first, but never so far that a number or a call's name would be broken."""
    columns = list(zip(*rows, strict=True))
    letters = [max(1, *map(len, column)) for column in columns]
    least = [min(32, max(len(word) for cell in column for word in [*cell.split(), "123.4 MiB"])) for column in columns]
    while sum(letters) > room and (loose := [i for i, most in enumerate(letters) if most > least[i]]):
        letters[max(loose, key=letters.__getitem__)] -= 1
    return letters

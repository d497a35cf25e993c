"""A titled figure or table, with a line on how to read it."""

from __future__ import annotations  # so that a table is made without loading Plotly's figures

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd
import plotly.graph_objects as go

from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.reasons import Reason
from ipmviz.units import FORMATS, MISSING, sentences
from ipmviz.views import wording

# The unit of a column whose rows differ: each row's own is in its `unit` column.
BY_ROW = "by row"
# An exact whole number, such as a rank, which is not grouped or rounded.
PLAIN = "plain"


@dataclass(frozen=True, eq=False)
class Table:
    """`units` names a format of `units.FORMATS` for each numeric column that is not a plain number.

    `headings` are the words on screen for the columns whose names would not do. With an `id` column, each row's
    `name` links to that run. Neither `id` nor `unit` is shown. The `summed` columns get a last row with their sums.
    """

    rows: pd.DataFrame
    units: Mapping[str, str] = field(default_factory=dict)
    headings: Mapping[str, str] = field(default_factory=dict)
    summed: tuple[str, ...] = ()

    def sums(self) -> list[dict]:
        """That last row, if there is one. Its first column says what it is."""
        if not self.summed or len(self.rows) < 2:
            return []
        sums = {column: self.rows[column].sum().item() for column in self.summed}
        return [dict.fromkeys(self.shown(), "") | {self.shown()[0]: "Total"} | sums]

    def shown(self) -> list[str]:
        return [column for column in self.rows if column not in ("id", "unit")]

    def heading(self, column: str) -> str:
        return self.headings.get(column, column)

    def unit_of(self, column: str) -> str | None:
        """None for text."""
        return self.units.get(column, "number") if pd.api.types.is_numeric_dtype(self.rows[column]) else None

    def heading_with_unit(self, column: str) -> str:
        """For a file, whose cells are bare numbers."""
        heading = self.heading(column)
        unit = {"bytes": "bytes", "seconds": "seconds", "share": "fraction of 1"}.get(self.unit_of(column) or "", "")
        return heading if unit in heading else f"{heading} ({unit})"

    def for_file(self) -> pd.DataFrame:
        return self.rows[self.shown()].rename(columns=self.heading_with_unit)

    def as_text(self) -> pd.DataFrame:
        def text(column: str, row: dict) -> str:
            unit, value = self.unit_of(column), row[column]
            if value is None or (isinstance(value, float) and math.isnan(value)):
                return MISSING
            return (
                str(value)
                if unit in (None, PLAIN) or isinstance(value, str)
                else FORMATS[row["unit"] if unit == BY_ROW else unit](value)
            )

        rows = self.rows.to_dict("records") + self.sums()
        return pd.DataFrame({self.heading(column): [text(column, row) for row in rows] for column in self.shown()})


@dataclass(frozen=True, eq=False)
class Panel:
    """A `body` that is text says why there is nothing to draw.

    Programs look a panel up by its `key`, so the title is free to change. `subject` (the runs) and `settings` (the
    measure and the filters) go into a download and its name. `data` are the numbers behind a figure, for a CSV.
    """

    title: str
    body: go.Figure | Table | str
    caption: str = ""
    wide: bool = False
    key: str = ""
    subject: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    data: Table | None = None


def empty(key: str, title: str, reason: Reason, wide: bool = True) -> Panel:
    return Panel(title, wording.sentence(reason), wide=wide, key=key)


def about(panels: Iterable[Panel], *subject: str, filter: Filter = EVERYTHING) -> list[Panel]:
    filters = wording.filter_parts(filter)
    estimate = wording.SPAN_ESTIMATE if filter.span else ""
    return [
        replace(
            panel, caption=sentences(panel.caption, estimate), subject=subject, settings=(*panel.settings, *filters)
        )
        for panel in panels
    ]


def as_objects(panels: Iterable[Panel]) -> dict[str, go.Figure | pd.DataFrame | str]:
    return {str(panel.key): panel.body.rows if isinstance(panel.body, Table) else panel.body for panel in panels}

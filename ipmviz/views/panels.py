"""A titled figure or table, with a line on how to read it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import pandas as pd
import plotly.graph_objects as go

from ipmviz.units import FORMATS, MISSING

# The unit of a column whose rows differ: each row's own is in its `unit` column.
BY_ROW = "by row"
# An exact whole number, such as a rank, which is not grouped or rounded.
PLAIN = "plain"


@dataclass(frozen=True, eq=False)
class Table:
    """`units` names a format of `units.FORMATS` for each numeric column that is not a plain number.

    With an `id` column, each row's `name` links to that run. Neither `id` nor `unit` is shown.
    """

    rows: pd.DataFrame
    units: Mapping[str, str] = field(default_factory=dict)

    def shown(self) -> list[str]:
        return [column for column in self.rows if column not in ("id", "unit")]

    def unit_of(self, column: str) -> str | None:
        """None for text."""
        return self.units.get(column, "number") if pd.api.types.is_numeric_dtype(self.rows[column]) else None

    def as_text(self) -> pd.DataFrame:
        def text(column: str, row: dict) -> str:
            unit, value = self.unit_of(column), row[column]
            if value is None or (isinstance(value, float) and math.isnan(value)):
                return MISSING
            return str(value) if unit in (None, PLAIN) else FORMATS[row["unit"] if unit == BY_ROW else unit](value)

        rows = self.rows.to_dict("records")
        return pd.DataFrame({column: [text(column, row) for row in rows] for column in self.shown()})


@dataclass(frozen=True, eq=False)
class Panel:
    """A `body` that is text says why there is nothing to draw."""

    title: str
    body: go.Figure | Table | str
    caption: str = ""
    wide: bool = False


def as_objects(panels: Iterable[Panel]) -> dict[str, go.Figure | pd.DataFrame | str]:
    return {panel.title: panel.body.rows if isinstance(panel.body, Table) else panel.body for panel in panels}

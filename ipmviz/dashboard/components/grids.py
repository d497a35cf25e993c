"""Tables as AG Grid components."""

from typing import Any

import dash_ag_grid
from dash import html

from ipmviz.dashboard.components.controls import data
from ipmviz.views.panels import BY_ROW, Table

ROW_PIXELS = 28
_MEASURED_ROWS = 200
_SENTENCES = {"note", "quantity", "summary", "unusual", "cause", "now", "problem"}  # columns that wrap


def _widest(table: Table, name: str) -> int:
    """The most characters that a number of the column takes. The largest need not take most: 0.412 beside 2."""
    rows = table.rows.reset_index(drop=True)
    size = rows[name].astype(float).abs().where(lambda size: size > 0).dropna()
    places = {*rows.index[:_MEASURED_ROWS], *size.nlargest(1).index, *size.nsmallest(1).index}
    measured = Table(rows.loc[sorted(places), [name, *rows.columns.intersection(["unit"])]], table.units)
    return max(map(len, measured.as_text()[name]), default=1)


def _column(table: Table, name: str, after_numbers: bool) -> dict[str, Any]:
    title = table.heading(name)
    column: dict[str, Any] = {"field": name, "headerName": title, "cellDataType": False, "flex": 1}
    column["context"] = {"heading": table.heading_with_unit(name)}
    heading = 16 + 6 * max(map(len, title.split() or [""]))  # headings wrap
    if unit := table.unit_of(name):
        digits = _widest(table, name)
        formatter = {"function": f"withUnit(params, '{unit}')"}
        return column | {"type": "rightAligned", "valueFormatter": formatter, "minWidth": max(14 + 7 * digits, heading)}
    longest = max([len(title), *table.rows[name].head(_MEASURED_ROWS).dropna().astype(str).str.len()])
    gap = 12 if after_numbers else 0
    # Text gives way before numbers do, since its tooltip has the rest.
    column |= {
        "minWidth": min(
            14 + 7 * longest + gap,
            60 if name == "region" else 104 if len(table.shown()) > 5 else 250,
        ),
        "flex": max(1, longest / 7),
    }
    if after_numbers:
        column |= {"cellClass": "apart", "headerClass": "apart"}
    if name == "name" and "id" in table.rows:
        column |= {"cellRenderer": "RunLink", "minWidth": min(14 + 7 * longest, 190)}
    if name == "trend":
        column["minWidth"] = 14 + 7 * longest + gap
    if name == "verdict":
        column |= {"cellRenderer": "Verdict", "minWidth": max(124, 30 + 7 * longest)}
    if name in _SENTENCES:
        column |= {"wrapText": True, "autoHeight": True, "minWidth": min(column["minWidth"], 140)}
        column["cellClass"] = "apart wrapped" if after_numbers else "wrapped"
    return column | {"tooltipField": name}


def contents(table: Table, rows: int) -> dict[str, Any]:
    """The properties that change with the rows. It shows `rows` of them in a window 768 pixels high."""
    whole, least = (
        51 + ROW_PIXELS * count for count in (len(table.rows) + len(table.sums()), rows + len(table.sums()))
    )
    height: Any = f"min({whole}px, max({least}px, {least}px + 50vh - 384px))"
    if len(table.rows) < 1.5 * rows:
        height = None if _SENTENCES & set(table.rows) else whole
    return {"rowData": table.rows.to_dict("records"), "style": {"height": height}}


def grid(table: Table, name: str, rows: int, click: str = "", sorted_by: str | None = None, **options: Any) -> html.Div:
    """With `sorted_by`, the server sorts the rows, and a click on a heading changes that setting."""
    names = table.shown()
    columns = [_column(table, column, bool(i and table.unit_of(names[i - 1]))) for i, column in enumerate(names)]
    listeners = {event: [f"pickRow(params, '{click}')"] for event in ("cellClicked", "cellKeyDown")}
    if sorted_by is not None:
        listeners["sortChanged"] = ["sortOnServer(params)"]
        for column in columns:
            column["comparator"] = {"function": "keepOrder"}
            column["initialSort"] = {column["field"]: "asc", f"-{column['field']}": "desc"}.get(sorted_by)
    if BY_ROW in table.units.values():  # for the CSV
        columns.append({"field": "unit", "hide": True, "context": {"heading": "unit"}})
    properties = contents(table, rows)
    settings = {
        "theme": {"function": "gridTheme(themeQuartz)"},
        "rowHeight": ROW_PIXELS,
        "headerHeight": 34,
        "domLayout": "normal" if properties["style"]["height"] else "autoHeight",
        "pinnedBottomRowData": table.sums(),
        "animateRows": False,
        "suppressFieldDotNotation": True,
        "enableCellTextSelection": True,
        # The arrow keys move within a table, and Tab leaves it.
        "tabToNextCell": {"function": "leaveGrid()"},
        "tabToNextHeader": {"function": "leaveGrid()"},
    }
    component = dash_ag_grid.AgGrid(
        id=name,
        columnDefs=columns,
        dashGridOptions=settings | options.pop("dashGridOptions", {}),
        eventListeners=listeners,
        defaultColDef={"wrapHeaderText": True},
        **properties,
        **options,
    )
    return html.Div(component, className="clickable" if click else "", **data(grid=name))

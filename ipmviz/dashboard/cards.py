"""Panels, notices and runs as Dash components."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import dash_ag_grid
from dash import Output, dcc, html, no_update

from ipmviz.dashboard.controls import data
from ipmviz.dashboard.jobs import CancelledError
from ipmviz.dashboard.settings import link
from ipmviz.errors import MENDABLE, explain
from ipmviz.figures.theme import CONFIG
from ipmviz.logs.run import LogWarning
from ipmviz.storage.library import DAMAGED
from ipmviz.units import number
from ipmviz.views.panels import PLAIN, Panel, Table

ROW_PIXELS = 28
FIGURE_PIXELS = 330
_CONFIG: Any = CONFIG


def page(controls: Sequence[Any], content: Sequence[Any]) -> html.Div:
    return html.Div([html.Aside(list(controls)), html.Main(list(content))], className="page")


def notice(text: Any, kind: str = "note") -> html.P:
    return html.P(text, className=f"notice {kind}", role="alert" if kind == "error" else None)


def warnings(found: Iterable[LogWarning], whose: str = "") -> list[html.P]:
    return [notice([html.B(f"{whose}{warning.kind}"), " ", warning.message], "warning") for warning in found]


def explaining(callback: Callable[..., Any]) -> Callable[..., Any]:
    """For a callback with one output: bad input shows as its one sentence, in place of the result."""

    @functools.wraps(callback)
    def explained(*arguments: Any) -> Any:
        try:
            return callback(*arguments)
        except CancelledError as error:
            return notice([f"{error} ", html.A("Start it again", href="")])
        except MENDABLE as error:
            return notice(explain(error), "error")

    return explained


def panels(shown: Iterable[Panel]) -> html.Div:
    return html.Div([card(panel) for panel in shown], className="panels")


def card(
    panel: Panel,
    *,
    rows: int = 11,
    click: str = "",
    tools: Sequence[Any] = (),
    fill: bool = False,
    grid_options: Mapping[str, Any] | None = None,
) -> html.Section:
    """`click` names what assets/clicks.js does with a click. A figure that is to `fill` takes the window's height."""
    body: Any
    if isinstance(panel.body, str):
        return _section(panel, tools, [html.P(panel.body, className="empty")])
    if isinstance(panel.body, Table):
        body, formats = _grid(panel.body, panel.title, rows, click, **grid_options or {}), ["csv"]
    else:
        style = {} if fill else {"height": panel.body.layout.height or FIGURE_PIXELS}
        named: dict[str, Any] = {"id": {"figure": panel.title, "click": click}} if click else {}
        body = dcc.Graph(
            figure=panel.body, config=_CONFIG, responsive=True, style=style, className="fill" * fill, **named
        )
        formats = ["png", "svg"]
    return _section(panel, [*tools, *_downloads(formats)], [body, html.P(panel.caption, className="caption")])


def _downloads(formats: list[str]) -> list[html.Button]:
    return [
        html.Button(name.upper(), title=f"Download as {name.upper()}", className="download", **data(download=name))
        for name in formats
    ]


def _section(panel: Panel, tools: Sequence[Any], body: list[Any], **options: Any) -> html.Section:
    header = html.Header([html.H2(panel.title), html.Div(list(tools), className="tools")])
    return html.Section([header, *body], className="panel" + " wide" * panel.wide, **options, **data(panel=panel.title))


def _column(table: Table, name: str, after_numbers: bool) -> dict[str, Any]:
    column: dict[str, Any] = {"field": name, "headerName": name, "cellDataType": False, "flex": 1}
    heading = 16 + 6 * max(map(len, name.split() or [""]))  # headings wrap
    if unit := table.unit_of(name):
        digits = len(number(table.rows[name].abs().max())) if unit in ("number", PLAIN) else 5 if unit == "score" else 7
        formatter = {"function": f"withUnit(params, '{unit}')"}
        return column | {"type": "rightAligned", "valueFormatter": formatter, "minWidth": max(14 + 7 * digits, heading)}
    longest = max([len(name), *table.rows[name].head(200).dropna().astype(str).str.len()])
    column |= {"minWidth": min(18 + 7 * longest + 12 * after_numbers, 250), "flex": max(1, longest / 12)}
    if after_numbers:
        column |= {"cellClass": "apart", "headerClass": "apart"}
    if name == "name" and "id" in table.rows:
        column["cellRenderer"] = "RunLink"
    return column | {"tooltipField": name} | ({"cellRenderer": "Verdict"} if name == "verdict" else {})


def _grid(table: Table, title: str, rows: int, click: str = "", **options: Any) -> html.Div:
    """It shows `rows` rows in a window 768 pixels high, and more in a higher one."""
    names = table.shown()
    columns = [_column(table, name, bool(i and table.unit_of(names[i - 1]))) for i, name in enumerate(names)]
    whole, least = (51 + ROW_PIXELS * count for count in (len(table.rows), rows))
    height = whole if len(table.rows) < 1.5 * rows else f"min({whole}px, max({least}px, {least}px + 50vh - 384px))"
    theme = {"function": "gridTheme(themeQuartz)"}
    settings = {
        "theme": theme,
        "rowHeight": ROW_PIXELS,
        "headerHeight": 34,
        "suppressFieldDotNotation": True,
        "enableCellTextSelection": True,
    }
    name = f"table {title}".replace(".", " ").replace("{", "(")
    component = dash_ag_grid.AgGrid(
        id=options.pop("id", name),
        columnDefs=columns,
        rowData=table.rows.to_dict("records"),
        dashGridOptions=settings | options.pop("dashGridOptions", {}),
        eventListeners={"cellClicked": [f"pickRow(params, '{click}')"], "cellKeyDown": [f"pickRow(params, '{click}')"]}
        if click
        else {},
        defaultColDef={"wrapHeaderText": True},
        style={"height": height},
        **options,
    )
    return html.Div(component, className="clickable" * bool(click), **data(grid=component.id))


class LiveFigure:
    """A figure that stays on the page while its callback redraws it, as zooming needs."""

    def __init__(self, name: str, title: str, click: str = "") -> None:
        self._name, self._title = name, title
        self._graph = {"figure": name, "click": click, "zooms": True}
        self.outputs = (Output(self._graph, "figure"), Output(f"{name}-caption", "children"), Output(name, "className"))

    def layout(self, tools: Sequence[Any]) -> html.Section:
        blank = {"layout": {"xaxis": {"visible": False}, "yaxis": {"visible": False}}}
        graph = dcc.Graph(id=self._graph, figure=blank, config=_CONFIG, responsive=True, className="fill")
        body = [graph, html.P(id=f"{self._name}-caption", className="caption")]
        return _section(Panel(self._title, ""), [*tools, *_downloads(["png", "svg"])], body, id=self._name)

    def update(self, draw: Callable[[], Panel]) -> tuple[Any, str, str]:
        try:
            panel = draw()
        except MENDABLE as error:
            panel = Panel(self._title, explain(error))
        if isinstance(panel.body, str):
            return no_update, panel.body, "panel blank"
        return panel.body, panel.caption, "panel"


def run_card(run: Mapping[str, Any], line: str, extra: Any = None) -> html.Div:
    """`run` is a row of the library's listing, or has at least its id and name."""
    kinds = run.get("warnings", "").split()
    picture = (
        html.Img(src=f"_thumbnails/{run['id']}.png", alt="")
        if DAMAGED not in kinds
        else html.Div(className="no-picture")
    )
    badges = [html.Span(kind, className="badge", title=run["advice"]) for kind in kinds]
    name = html.A(
        [picture, html.Span(run["name"], className="name")], href=link("run", id=run["id"]), title=run["name"]
    )
    return html.Div(
        [name, html.Span(line, className="line", title=line), html.Div(badges, className="badges"), extra],
        className="run",
        key=run["id"],
    )


def compare_link(first: str, second: str) -> html.A:
    return html.A("Compare", href=link("compare", a=first, b=second), className="button small")

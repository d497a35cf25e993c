"""Panels, notices and runs as Dash components."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from dash import Output, State, dcc, html, no_update, set_props
from plotly.io.json import to_json_plotly

from ipmviz.dashboard.components import grids
from ipmviz.dashboard.components.controls import data
from ipmviz.dashboard.components.jobs import StoppedError
from ipmviz.dashboard.settings import link
from ipmviz.errors import RECOVERABLE, explain
from ipmviz.figures.theme import CONFIG
from ipmviz.model.run import LogWarning, WarningKind
from ipmviz.views.panels import Panel, Table

FIGURE_PIXELS = 330
KEYS = "Use the arrow keys to move, Enter to pick, and plus and minus to zoom."
_CONFIG: Any = CONFIG


def page(controls: Sequence[Any], content: Sequence[Any]) -> html.Div:
    return html.Div([html.Aside(list(controls)), html.Main(list(content), tabIndex=-1)], className="page")


def notice(text: Any, kind: str = "note") -> html.P:
    return html.P(text, className=f"notice {kind}", role="alert" if kind == "error" else None)


def working(text: str) -> html.P:
    return html.P(f"{text} You can leave this page meanwhile.", className="empty working")


def warnings(raised: Iterable[LogWarning], whose: str = "") -> list[html.P]:
    return [notice([html.B(f"{whose}{warning.kind}"), " ", warning.message], "warning") for warning in raised]


def problem(error: Any) -> html.P:
    if isinstance(error, StoppedError):
        again = html.Button("Start it again", className="small", **data(job=f"{error.number}/dismiss"))
        return notice([f"{error} ", again], "error" if error.failed else "note")
    return notice(explain(error), "error")


def dead_end(error: Any) -> html.Div:
    """In place of a page that lacks its runs. assets/address.js asks for the page again when the library changes."""
    return html.Div(problem(error), **data(retry=""))


def explaining(callback: Callable[..., Any]) -> Callable[..., Any]:
    """For a callback with one output: bad input shows as its one sentence, in place of the result."""

    @functools.wraps(callback)
    def explained(*arguments: Any) -> Any:
        try:
            return callback(*arguments)
        except RECOVERABLE as error:
            return problem(error)

    return explained


def panels(shown: Iterable[Panel]) -> html.Div:
    return html.Div([card(panel) for panel in shown], className="panels")


def card(
    panel: Panel, *, rows: int = 11, click: str = "", tools: Sequence[Any] = (), fill: bool = False
) -> html.Section:
    """`click` names what assets/clicks.js does with a click. A figure that is to `fill` takes the window's height."""
    body: Any
    if isinstance(panel.body, str):
        return _section(panel, tools, [html.P(panel.body, className="empty")])
    if isinstance(panel.body, Table):
        name = f"table {panel.title}".replace(".", " ").replace("{", "(")
        body, formats = grids.grid(panel.body, name, rows, click), ["csv"]
    else:
        style = {} if fill else {"height": panel.body.layout.height or FIGURE_PIXELS}
        named: dict[str, Any] = {"id": {"figure": panel.title, "click": click}} if click else {}
        body = dcc.Graph(
            figure=panel.body, config=_CONFIG, responsive=True, style=style, className="fill" if fill else "", **named
        )
        body = _keyed(body, panel.title, click) if click and click not in ("run", "bar", "site") else body
        formats = ["png", "svg"] if panel.data is None else ["png", "svg", "csv"]
    about = html.Span(_about(panel), className="about", hidden=True)
    return _section(panel, [*tools, *_downloads(formats)], [body, html.P(panel.caption, className="caption"), about])


def _about(panel: Panel) -> str:
    """For assets/downloads.js."""
    about: dict[str, Any] = {"subject": panel.subject, "settings": panel.settings}
    if panel.data is not None:
        rows = panel.data.for_file()
        about["rows"] = [list(rows.columns), *rows.astype(object).to_numpy().tolist()]
    return str(to_json_plotly(about))  # JSON has no NaN, and this writes null


def _keyed(graph: dcc.Graph, title: str, click: str, keys: str = KEYS) -> html.Div:
    """assets/keys.js moves a cursor over it."""
    aria: dict[str, Any] = {"aria-label": f"{title}. {keys}"}
    return html.Div(graph, tabIndex=0, role="application", **aria, **data(keys=click))


def _downloads(formats: list[str]) -> list[html.Button]:
    return [
        html.Button(name.upper(), title=f"Download as {name.upper()}", className="download", **data(download=name))
        for name in formats
    ]


def _section(panel: Panel, tools: Sequence[Any], body: list[Any], name: str = "") -> html.Section:
    """With a `name`, the section and its title have ids."""
    title: dict[str, Any] = {"id": f"{name}-title"} if name else {}
    whole: dict[str, Any] = {"id": name} if name else {}
    header = html.Header([html.H2(panel.title, **title), html.Div(list(tools), className="tools")])
    look = "panel wide" if panel.wide else "panel"
    return html.Section([header, *body], className=look, **whole, **data(panel=panel.key or panel.title))


class LiveFigure:
    """A figure that stays on the page while its callback redraws it, as zooming needs."""

    def __init__(self, name: str, title: str, click: str = "", keys: str = KEYS) -> None:
        self._name, self._title, self._click, self._keys = name, title, click, keys
        self._graph = {"figure": name, "click": click, "zooms": True}
        self.outputs = (
            Output(self._graph, "figure"),
            Output(f"{name}-caption", "children"),
            Output(f"{name}-about", "children"),
            Output(name, "className"),
        )

    def layout(self, tools: Sequence[Any]) -> html.Section:
        blank = {"layout": {"xaxis": {"visible": False}, "yaxis": {"visible": False}}}
        graph = dcc.Graph(id=self._graph, figure=blank, config=_CONFIG, responsive=True, className="fill")
        body = [
            _keyed(graph, self._title, self._click, self._keys),
            html.P(id=f"{self._name}-caption", className="caption"),
            html.Span(id=f"{self._name}-about", className="about", hidden=True),
        ]
        return _section(Panel(self._title, ""), [*tools, *_downloads(["png", "svg"])], body, self._name)

    def update(self, draw: Callable[[], Panel]) -> tuple[Any, str, str, str]:
        try:
            panel = draw()
        except RECOVERABLE as error:
            panel = Panel(self._title, explain(error))
        if isinstance(panel.body, str):
            return no_update, panel.body, "", "panel blank"
        return panel.body, panel.caption, _about(panel), "panel"


class LiveTable:
    """A table whose rows change in place, so that it keeps its order and its scrolling. `key` names a row."""

    def __init__(self, name: str, rows: int, click: str = "", key: str = "id") -> None:
        self.name, self._rows, self._click = name, rows, click
        self._row_id = f"'' + params.data.{key}"
        self.on_screen = State(name, "id", allow_optional=True)

    def show(
        self, panel: Panel, on_screen: Any, turns: Sequence[Any] = (), downloads: Sequence[Any] = (), **options: Any
    ) -> Any:
        """For a callback's output. `on_screen` is the value of the state of that name. `turns` lead to other pages."""
        assert isinstance(panel.body, Table)
        if on_screen:
            set_props(self.name, grids.contents(panel.body, self._rows))
            set_props(f"{self.name}-panel-title", {"children": panel.title})
            set_props(f"{self.name}-caption", {"children": panel.caption})
            set_props(f"{self.name}-turns", {"children": list(turns)})
            return no_update
        grid = grids.grid(panel.body, self.name, self._rows, self._click, getRowId=self._row_id, **options)
        body = [grid, html.P(panel.caption, id=f"{self.name}-caption", className="caption")]
        tools = [html.Div(list(turns), id=f"{self.name}-turns", className="tools"), *(downloads or _downloads(["csv"]))]
        return _section(panel, tools, body, f"{self.name}-panel")


def run_card(run: Mapping[str, Any], line: str, extra: Any = None, outcome: str = "") -> html.Div:
    """`run` is a row of the library's listing. `outcome` is a second line."""
    kinds = run["warnings"].split()
    picture = (
        html.Div(className="no-picture")
        if WarningKind.DAMAGED in kinds
        else html.Img(src=f"_thumbnails/{run['id']}.png", alt="")
    )
    badges = [html.Span(kind, className="badge", title=run["advice"]) for kind in kinds]
    name = html.A(
        [picture, html.Span(run["title"], className="name")], href=link("run", id=run["id"]), title=run["title"]
    )
    second = html.Span(outcome, className="line outcome", title=outcome) if outcome else None
    return html.Div(
        [name, html.Span(line, className="line", title=line), second, html.Div(badges, className="badges"), extra],
        className="run",
        key=run["id"],
    )


def compare_link(first: str, second: str) -> html.A:
    return html.A("Compare", href=link("compare", a=first, b=second), className="button small")

"""Labelled controls. Each writes its setting to the URL, and assets/address.js tells the page's watchers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from dash import ALL, Input, dcc, html

from ipmviz.analysis.traffic.matrix import REQUESTS
from ipmviz.dashboard.components.offers import offered
from ipmviz.dashboard.settings import Settings
from ipmviz.figures.colours import SCALES
from ipmviz.workspace.conditions import FIELDS
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

Options = Mapping[str, str] | Iterable[str]
ANY = {"setting": ALL, "clears": ALL, "reloads": ALL, "offers": ALL}
FILTERS = "call region smallest largest"  # the settings of `filters`


def data(**attributes: object) -> dict[str, Any]:
    """HTML data attributes, through which the scripts in assets/ find their elements."""
    return {f"data-{name}": str(value) for name, value in attributes.items()}


class Watcher:
    """A callback input that gives the URL's query whenever a setting changes: any but the `ignored`, or `only` some.

    It also fires when what it `follows` changes, which is `jobs` (one has ended) or `library`.
    """

    def __init__(self, name: str, *, ignored: str = "", only: str = "", follows: str = "") -> None:
        self.id = f"{name}-settings"
        self.input = Input(self.id, "data")
        self._data = data(watcher=self.id, ignored=ignored, only=only, follows=follows)

    def layout(self, settings: Settings) -> html.Div:
        return html.Div(dcc.Store(self.id, data=settings.query), hidden=True, **self._data)


def _id(name: str, clears: str, reloads: bool, offers: str = "") -> dict[str, Any]:
    """A change `clears` the settings that depended on it, and `reloads` the page if other controls must follow."""
    return {"setting": name, "clears": clears, "reloads": reloads, "offers": offers}


def listed(options: Options) -> list[Any]:
    named = options if isinstance(options, Mapping) else {option: option for option in options}
    return [{"label": label, "value": value} for value, label in named.items()]


def field(label: str, control: Any, name: str = "") -> html.Div:
    aria: dict[str, Any] = {"aria-label": label}
    return html.Div(
        [html.Span(label, className="label"), control], className="field", role="group", **aria, **data(field=name)
    )


def switch(
    settings: Settings, name: str, options: Options, *, clears: str = "", reloads: bool = False, look: str = "switch"
) -> dcc.RadioItems:
    items = listed(options)
    value = settings.choice(name, [option["value"] for option in items])
    return dcc.RadioItems(items, value, id=_id(name, clears, reloads), className=look, inline=True)


def choice(settings: Settings, name: str, label: str, options: Options, *, clears: str = "") -> html.Div:
    return field(label, switch(settings, name, options, clears=clears), name)


def ticks(name: str, label: str, options: Options, chosen: Sequence[str], *, clears: str = "") -> html.Div:
    return field(
        label, dcc.Checklist(listed(options), list(chosen), id=_id(name, clears, False), className="ticks"), name
    )


def menu(
    settings: Settings, name: str, label: str, options: Options, *, clears: str = "", reloads: bool = False
) -> html.Div:
    items = listed(options)
    value = settings.choice(name, [option["value"] for option in items]) if items else None
    control = dcc.Dropdown(items, value, id=_id(name, clears, reloads), clearable=False, searchable=len(items) > 10)
    return field(label, control, name)


def several(settings: Settings, name: str, label: str, options: Iterable[str]) -> html.Div:
    """What the URL names stays on the list even if it is not an option, so that it can be seen and taken off."""
    items = listed(dict.fromkeys([*options, *settings.many(name)]).keys())
    control = dcc.Dropdown(items, list(settings.many(name)), multi=True, placeholder="all", id=_id(name, "", False))
    return field(label, control, name)


def several_of(
    workspace: Workspace, settings: Settings, name: str, label: str, offers: str, *, none: str = "all", clears: str = ""
) -> html.Div:
    """`offers` names its options in `offers.OFFERS`."""
    items = offered(workspace, offers, settings, settings.many(name))
    own_id = _id(name, clears, False, offers)
    return field(label, dcc.Dropdown(items, list(settings.many(name)), multi=True, placeholder=none, id=own_id), name)


def one_run(workspace: Workspace, settings: Settings, name: str, label: str, *, clears: str) -> html.Div:
    items = offered(workspace, "runs", settings, [settings.text(name)])
    control = dcc.Dropdown(items, settings.text(name), id=_id(name, clears, True, "runs"), clearable=False)
    return field(label, control, name)


def typed(
    settings: Settings, name: str, label: str, default: object = "", *, hint: str = "", clears: str = ""
) -> html.Div:
    control = dcc.Input(
        settings.text(name, default),
        type="text",
        debounce=0.6,
        placeholder=hint or str(default),
        id=_id(name, clears, False),
    )
    return field(label, control, name)


def conditions(settings: Settings) -> html.Div:
    names = f"On {', '.join(FIELDS)}. Commas join several."
    control = typed(settings, "where", "Conditions", hint="wall>1h, efficiency<80%", clears="page")
    return html.Div([control, html.P(names, className="caption")])


def side_by_side(*fields: Any) -> html.Div:
    return html.Div(list(fields), className="pair")


def action(label: str, *, reloads: bool = False, **changes: object) -> html.Button:
    """A button that sets settings, or removes them when given nothing."""
    return html.Button(label, **data(set=urlencode(changes), reloads=int(reloads)))


def colours(settings: Settings) -> html.Div:
    return choice(settings, "colours", "Colours", dict(zip(SCALES, ("blue to red", "colour-blind"), strict=True)))


def filters(settings: Settings, runs: Sequence[OpenRun], calls: Iterable[str]) -> list[html.Div]:
    regions = sorted({region for run in runs for region in run.overview().regions})
    return [
        several(settings, "call", "Calls", sorted(calls)),
        several(settings, "region", "Regions", regions),
        side_by_side(
            typed(settings, "smallest", "Size from", hint="0 B"), typed(settings, "largest", "Size up to", hint="any")
        ),
    ]


def picture(settings: Settings, measures: Iterable[str]) -> list[html.Div]:
    names = {"seconds": "time", REQUESTS: "persistent partners"}
    return [
        menu(settings, "measure", "Measure", {measure: names.get(measure, measure) for measure in measures}),
        choice(settings, "scale", "Scale", ("linear", "log")),
        colours(settings),
    ]

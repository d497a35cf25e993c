"""Labelled controls. Each writes its setting to the URL, and assets/address.js tells the page's watchers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from dash import Input, dcc, html

from ipmviz.analysis.matrix import REQUESTS
from ipmviz.dashboard.settings import Settings
from ipmviz.figures.colours import SCALES
from ipmviz.workspace.opened import OpenRun

Options = Mapping[str, str] | Iterable[str]


def data(**attributes: object) -> dict[str, Any]:
    """HTML data attributes, through which the scripts in assets/ find their elements."""
    return {f"data-{name}": str(value) for name, value in attributes.items()}


class Watcher:
    """A callback input that gives the URL's query whenever a setting changes, other than the `ignored` ones."""

    def __init__(self, name: str, ignored: str = "") -> None:
        self.id, self._ignored = f"{name}-settings", ignored
        self.input = Input(self.id, "data")

    def layout(self, settings: Settings) -> html.Div:
        return html.Div(
            dcc.Store(self.id, data=settings.query), hidden=True, **data(watcher=self.id, ignored=self._ignored)
        )


def _id(name: str, clears: str, reloads: bool) -> dict[str, Any]:
    """A change `clears` the settings that depended on it, and `reloads` the page if other controls must follow."""
    return {"setting": name, "clears": clears, "reloads": reloads}


def _options(options: Options) -> list[Any]:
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
    listed = _options(options)
    value = settings.choice(name, [option["value"] for option in listed])
    return dcc.RadioItems(listed, value, id=_id(name, clears, reloads), className=look, inline=True)


def choice(settings: Settings, name: str, label: str, options: Options, *, clears: str = "") -> html.Div:
    return field(label, switch(settings, name, options, clears=clears), name)


def ticks(name: str, label: str, options: Options, chosen: Sequence[str], *, clears: str = "") -> html.Div:
    return field(
        label, dcc.Checklist(_options(options), list(chosen), id=_id(name, clears, False), className="ticks"), name
    )


def menu(
    settings: Settings, name: str, label: str, options: Options, *, clears: str = "", reloads: bool = False
) -> html.Div:
    listed = _options(options)
    value = settings.choice(name, [option["value"] for option in listed]) if listed else None
    control = dcc.Dropdown(listed, value, id=_id(name, clears, reloads), clearable=False, searchable=len(listed) > 10)
    return field(label, control, name)


def several(
    settings: Settings, name: str, label: str, options: Options, *, none: str = "all", clears: str = ""
) -> html.Div:
    """What the URL names stays on the list even if it is no option, so that it can be seen and taken off."""
    listed = _options(options)
    known = {option["value"] for option in listed}
    listed += _options(value for value in settings.many(name) if value not in known)
    control = dcc.Dropdown(listed, list(settings.many(name)), multi=True, placeholder=none, id=_id(name, clears, False))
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


def side_by_side(*fields: Any) -> html.Div:
    return html.Div(list(fields), className="pair")


def action(label: str, **changes: object) -> html.Button:
    """A button that sets settings, or removes them when given nothing."""
    return html.Button(label, **data(set="&".join(f"{name}={value}" for name, value in changes.items())))


def run_options(runs: pd.DataFrame, chosen: Sequence[OpenRun] = ()) -> dict[str, str]:
    """Runs that share a name are told apart by their ids. A chosen sample is listed even if samples are hidden."""
    names = runs["name"].where(~runs["name"].duplicated(keep=False), runs["name"] + " (" + runs["id"].str[:6] + ")")
    options = dict(zip(runs["id"].tolist(), names.tolist(), strict=True))
    return options | {run.id: run.name for run in chosen if run.id not in options}


def colours(settings: Settings) -> html.Div:
    return choice(settings, "colours", "Colours", dict(zip(SCALES, ("blue to red", "colour-blind"), strict=True)))


def filters(settings: Settings, runs: Sequence[OpenRun], calls: Iterable[str]) -> list[html.Div]:
    regions = sorted({region for run in runs for region in run.overview().regions})
    return [
        several(settings, "call", "Calls", sorted(calls)),
        several(settings, "region", "Regions", regions),
        side_by_side(
            typed(settings, "smallest", "Size from", hint="0 B"), typed(settings, "largest", "up to", hint="any")
        ),
    ]


def picture(settings: Settings, measures: Iterable[str]) -> list[html.Div]:
    names = {"seconds": "time", REQUESTS: "persistent partners"}
    return [
        menu(settings, "measure", "Measure", {measure: names.get(measure, measure) for measure in measures}),
        choice(settings, "scale", "Scale", ("linear", "log")),
        colours(settings),
    ]

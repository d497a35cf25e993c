"""The panels of a series of runs."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ipmviz import units
from ipmviz.analysis import measures
from ipmviz.analysis.scaling.series import ONE_CALL
from ipmviz.figures.colours import CATEGORIES, call_colour
from ipmviz.figures.scaling import Curve, scaling_figure
from ipmviz.views.keys import Key
from ipmviz.views.panels import BY_ROW, PLAIN, Panel, Table, about
from ipmviz.views.scaling import laws
from ipmviz.views.scaling.laws import BY, QUANTITIES, SHARED_CORES, Quantity, Study

HEIGHT, MOST_CALLS, LAW_POINTS = 215, 7, 25
CALL_QUANTITIES = {"seconds": BY["seconds"], ONE_CALL: Quantity("time of one call", "seconds")} | BY
PLOTS = {
    Key.BYTES_LAW: ("Bytes per rank", [measures.BYTES]),
    Key.MESSAGES_LAW: ("Messages per rank", [measures.MESSAGES]),
    Key.PARTNERS_LAW: ("Partners per rank", [measures.PARTNERS]),
    Key.SIZE_LAW: ("Mean message size", [measures.MEAN_SIZE]),
    Key.COLLECTIVES_LAW: ("Collectives per rank", [measures.COLLECTIVE_CALLS]),
    Key.TIME_LAWS: ("Wall and MPI time", [measures.WALL, measures.MPI]),
    Key.EFFICIENCY_LAWS: ("Efficiencies", list(measures.EFFICIENCIES)),
}
HOW_TO_READ = (
    f"Dots are runs, and the dotted line is the law. A hollow dot is left out of the law. {laws.INTERVALS} Bytes and "
    "messages are those of the matrix."
)


def plots(study: Study, calls_by: str = "seconds") -> list[Panel]:
    shown = [_plot(study, key, *plot) for key, plot in PLOTS.items()]
    return about([*shown, _calls_plot(study, calls_by)], *_subject(study))


def tables(study: Study) -> list[Panel]:
    return about([laws_panel(study), _calls_panel(study), _runs_panel(study)], *_subject(study))


def _subject(study: Study) -> list[str]:
    return [study.names[0], f"to {study.names[-1]}"]


def _plot(study: Study, key: Key, title: str, shown: Sequence[str]) -> Panel:
    series = study.series
    words = [laws.law_sentence(study, measure) for measure in shown]
    curves = [
        Curve(_short(measure), colour, series.values(measure), series.in_law(measure), _law_points(study, measure))
        for measure, colour in zip(shown, CATEGORIES, strict=False)
        if (series.values(measure) > 0).any()
    ]
    if not curves:
        return Panel(title, units.sentences(*words), key=key)
    caption = units.sentences(
        SHARED_CORES if study.shared_cores and shown[0] in measures.TIMED else "",
        words[0],
        laws.prediction_sentence(study, shown[0]),
        *words[1:],
    )
    data = pd.DataFrame({"run": study.names, "ranks": series.ranks} | {one: series.values(one) for one in shown})
    picture = scaling_figure(series.ranks, curves, QUANTITIES[shown[0]].unit, HEIGHT)
    formats, names = {one: QUANTITIES[one].unit for one in shown}, {one: QUANTITIES[one].name for one in shown}
    return Panel(title, picture, caption, key=key, data=Table(data, formats, names))


def _short(measure: str) -> str:
    return QUANTITIES[measure].name.removesuffix(" efficiency").removesuffix(" per rank").removeprefix("load ")


def _law_points(study: Study, measure: str) -> np.ndarray | None:
    """Three bands of efficiency would hide each other."""
    if measure in measures.EFFICIENCIES or study.series.laws[measure] is None:
        return None
    ends = [*study.series.ranks.clip(2), *([study.predict] if study.predict else [])]
    at = np.unique(np.geomspace(min(ends), max(ends), LAW_POINTS).round())
    points = np.vstack([at, study.series.predicted(measure, at)])
    return points[:, points[1] > 0] if (points[1] > 0).any() else None


def _calls_plot(study: Study, by: str) -> Panel:
    quantity, table, title = CALL_QUANTITIES[by], study.series.by_call(by), "By call"
    weight = study.series.by_call("seconds" if by == ONE_CALL else by)
    weight = weight.div(weight.sum(axis=1), axis=0).max().sort_values(ascending=False, kind="stable")
    named = [one.call for one in (study.dominant, study.fastest) if one]
    calls = [call for call in dict.fromkeys([*named, *weight.index]) if (table[call] > 0).any()][:MOST_CALLS]
    if not calls:
        return Panel(title, f"These logs do not have any call's {quantity.name}.", key=Key.CALL_LAWS)
    counted = (study.series.lengths == 1) | (by == ONE_CALL)
    curves = [Curve(call, call_colour(call), table[call].to_numpy(), counted) for call in calls]
    picture = scaling_figure(study.series.ranks, curves, quantity.unit, HEIGHT)
    picture.update_layout(showlegend=True, legend={"orientation": "v", "x": 1.02, "xanchor": "left", "yanchor": "top"})
    caption = units.sentences(
        SHARED_CORES if study.shared_cores and quantity.unit == "seconds" else "",
        f"The {quantity.name}, for the calls that weigh most.",
    )
    data = pd.DataFrame({"run": study.names, "ranks": study.series.ranks}).join(table)
    numbers = Table(data, dict.fromkeys(table, quantity.unit))
    return Panel(title, picture, caption, key=Key.CALL_LAWS, settings=(quantity.name,), data=numbers)


def laws_panel(study: Study) -> Panel:
    rows = [
        (
            QUANTITIES[measure].name,
            QUANTITIES[measure].unit,
            laws.formula(law, QUANTITIES[measure].unit) if law else None,
            law.exponent if law else math.nan,
            *study.prediction(measure),
            _note(study, measure),
        )
        for measure, law in study.series.laws.items()
    ]
    predictions = ["predicted", "low", "high"]
    table = pd.DataFrame(rows, columns=["measure", "unit", "law", "exponent", *predictions, "note"])
    caption = "The exponent is that of a plain power law."
    if study.predict:
        caption += f" The prediction is for {study.predict:,} ranks. {laws.INTERVALS}"
    formats = {"exponent": "score"} | dict.fromkeys(predictions, BY_ROW)
    body = Table(table if study.predict else table.drop(columns=predictions), formats)
    return Panel("Laws", body, caption, wide=True, key=Key.LAWS)


def _note(study: Study, measure: str) -> str:
    law = study.series.laws[measure]
    notes = {
        "shared cores": study.shared_cores and measure in measures.TIMED,
        "poor fit": law and law.poor and not study.by_pattern(measure),
        "from the pattern": study.by_pattern(measure),
        "of the larger runs": law and law.regime,
    }
    return "; ".join(note for note, applies in notes.items() if applies)


def _calls_panel(study: Study) -> Panel:
    series = study.series
    columns: dict[str, pd.Series] = {}
    for by in BY:
        table = series.by_call(by)
        exponents = pd.Series({call: series.call_exponent(table[call]) for call in table}, dtype=float)
        columns |= {by: table.iloc[series.largest], f"{by} exponent": exponents}
    rows = pd.DataFrame(columns).sort_values(["seconds", "calls"], ascending=False).rename_axis("call").reset_index()
    if rows.empty:
        return Panel("Calls", "These logs do not have the calls of all their ranks.", wide=True, key=Key.CALLS)
    caption = units.sentences(
        f"Each call's figures per rank in {study.names[series.largest]}, and the exponents of their power laws.",
        "The ranks shared cores, so the times mean little." if study.shared_cores else "",
    )
    formats = {by: quantity.unit for by, quantity in BY.items()} | {f"{by} exponent": "score" for by in BY}
    headings = {"seconds": "time", "seconds exponent": "time exponent"}
    return Panel("Calls", Table(rows, formats, headings), caption, wide=True, key=Key.CALLS)


def _runs_panel(study: Study) -> Panel:
    rows = pd.DataFrame({"name": study.names, "ranks": study.series.ranks})
    rows = rows.assign(**{quantity.name: study.series.values(measure) for measure, quantity in QUANTITIES.items()})
    if all(member.id for member in study.members):
        rows.insert(0, "id", [member.id for member in study.members])
    caption = units.sentences(
        "A dash is a figure that the log does not have for all ranks.",
        "The ranks shared cores, so the times and efficiencies mean little." if study.shared_cores else "",
    )
    formats = {quantity.name: quantity.unit for quantity in QUANTITIES.values()} | {"ranks": PLAIN}
    return Panel("Runs", Table(rows, formats, {"mean message size": "mean size"}), caption, wide=True, key=Key.RUNS)

"""Where the time changed between two runs, by site, and whether a predicted saving came true."""

import math
from dataclasses import asdict
from typing import Any

import pandas as pd

from ipmviz import units
from ipmviz.analysis.course.places import Places
from ipmviz.figures.course.code import changes_figure
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel, Table
from ipmviz.workspace.comparing import savings
from ipmviz.workspace.comparing.changes import Unknown
from ipmviz.workspace.comparing.savings import Outcome
from ipmviz.workspace.open_run import OpenRun

MOST_ROWS, MOST_BARS, MOST_NAMED = 200, 8, 3
NOTABLE = 0.02  # of the longer wall time
_VERDICTS = {
    Outcome.CAME_TRUE: "The predicted saving came true.",
    Outcome.EXCEEDED: "The saving is larger than predicted.",
    Outcome.FELL_SHORT: "The predicted saving did not come true in full.",
}


def changes(a: OpenRun, b: OpenRun) -> pd.DataFrame | Unknown:
    """Columns: place, A, B, change, note. A place has the lines of B, unless only A has it."""
    if isinstance(rows := savings.by_site(a, b), Unknown):
        return rows
    rows, places = rows.head(MOST_ROWS), {"old": Places(a.run), "new": Places(b.run)}

    def named(row: dict[str, Any], side: str) -> str:
        if math.isnan(site := row[f"site_{side}"]):
            return ""
        if row["in_call"]:
            return places[side].named(int(site))
        return f"the code {places[side].between(int(row[f'before_{side}']), int(site))}"

    def note(old: str, new: str) -> str:
        return "" if old == new else "only in B" if not old else "only in A" if not new else f"in A: {old}"

    names = [(named(row, "old"), named(row, "new")) for row in rows.to_dict("records")]
    times = {"A": rows["old"], "B": rows["new"], "change": rows["new"] - rows["old"]}
    return pd.DataFrame({"place": [new or old for old, new in names], **times, "note": [note(*one) for one in names]})


def _labels(rows: pd.DataFrame) -> list[str]:
    only = rows["note"].where(rows["note"].str.startswith("only"), "")
    return [f"{place} ({note})" if note else place for place, note in zip(rows["place"], only, strict=True)]


def where_sentence(a: OpenRun, b: OpenRun) -> str:
    if isinstance(rows := changes(a, b), Unknown):
        return ""
    rows = rows[rows["change"].abs() > NOTABLE * max(a.overview().wall, b.overview().wall)].head(MOST_NAMED)
    parts = [
        f"{units.duration(abs(change))} {'more' if change > 0 else 'less'} in {place}"
        for change, place in zip(rows["change"], _labels(rows), strict=True)
    ]
    if not parts:
        return f"No site or stretch changed by {units.percent(NOTABLE)} of the wall time."
    return f"A rank of B spends {units.listing(parts)}."


def prediction_sentence(a: OpenRun, b: OpenRun) -> str:
    if not (found := savings.prediction(a, b)):
        return ""
    kinds, predicted = units.listing(found.kinds), units.duration(found.predicted)
    measured = f"{units.duration(abs(found.measured))} {'shorter' if found.measured >= 0 else 'longer'}"
    if found.outcome is Outcome.UNSURE:
        return f"Fixing {kinds} in A was to save {predicted}. B cannot show whether it does, because {found.why}."
    if found.outcome is Outcome.NOT_FIXED:
        return f"B still has {kinds}. Fixing that was to save {predicted} in A, and {units.duration(found.left)} in B."
    verdict = _VERDICTS[found.outcome] if found.measured > 0 else "The predicted saving did not come true."
    fix = f"The part of {kinds} that is gone" if found.left else f"Fixing {kinds}"
    return f"{verdict} {fix} was to save {predicted}, and B is {measured}."


def as_data(a: OpenRun, b: OpenRun) -> dict[str, Any]:
    rows, found = changes(a, b), savings.prediction(a, b)
    return {
        "sites": None if isinstance(rows, Unknown) else rows.to_dict("records"),
        "prediction": found and asdict(found),
    }


def sites_panels(a: OpenRun, b: OpenRun) -> list[Panel]:
    if isinstance(rows := changes(a, b), Unknown):
        text = f"The time cannot be compared by site, because {rows.why}."
        return [Panel("Time by site", text, wide=True, key=Key.SITE_CHANGES)]
    size = rows["change"].abs()
    top = rows[size >= size.max() / 200].head(MOST_BARS)
    picture = changes_figure(_labels(top), top["A"].to_numpy(), top["B"].to_numpy())
    table = Table(rows, dict.fromkeys(["A", "B", "change"], "seconds"))
    caption = (
        "Mean seconds per rank. A site is known by its call and its functions, so its lines may have moved. The lines "
        "are those of B."
    )
    found = savings.prediction(a, b)
    predictions = pd.DataFrame([asdict(found) | {"kinds": units.listing(found.kinds)}] if found else [])
    seconds = dict.fromkeys(["predicted", "left", "measured"], "seconds")
    checked = Table(predictions, seconds, {"kinds": "findings of A", "left": "left in B", "why": "because"})
    meaning = f"A prediction has come true if the fall in wall time is within {units.percent(savings.CLOSE)} of it."
    return [
        Panel("Time by site", picture, "The calls and the stretches whose time changed most.", True, Key.SITE_CHANGES),
        Panel("Sites of both runs", table, caption, True, Key.SITE_TIMES),
        *([Panel("Prediction", checked, meaning, True, Key.PREDICTION)] if found else []),
    ]

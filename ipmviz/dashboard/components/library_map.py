"""The Library page's map of runs."""

from typing import Any

import pandas as pd

from ipmviz.dashboard.components import cards, controls, jobs
from ipmviz.dashboard.components.offers import FACETS
from ipmviz.dashboard.settings import Settings
from ipmviz.figures.library import map_figure
from ipmviz.units import listing, plural
from ipmviz.views.panels import Panel
from ipmviz.workspace import exploring
from ipmviz.workspace.workspace import Workspace

MOST_POINTS = 10000


def library_map(workspace: Workspace, settings: Settings, runs: pd.DataFrame, colour_by: str) -> Any:
    request = exploring.library_map(workspace, settings.text("layout"))
    places = jobs.answer(workspace, request, "Map of the library", f"./?{settings.query}")
    if places is None:
        return cards.working("The map is being laid out.")
    points = runs.assign(name=runs["title"]).merge(places, on="id", how="left")
    points, unplaced, notices = points[points["x"].notna()], points["name"][points["x"].isna()], []
    if len(unplaced):
        notices.append(
            cards.notice(
                f"The map leaves out {plural(len(unplaced), 'run')} without a fingerprint, which needs the names and "
                f"sizes of calls: {listing(unplaced)}."
            )
        )
    if len(unlike := points["name"][points["unlike"].astype(bool)]):
        again = controls.action("Lay the map out again", layout=workspace.edition()[:8])
        text = "A place means little for a run that is unlike all those that the map was laid out for"
        notices.append(cards.notice([f"{text}: {listing(unlike)}. ", again]))
    if len(points) > MOST_POINTS:
        notices.append(
            cards.notice(f"The map shows {MOST_POINTS:,} of the {len(points):,} runs; filter to see others.")
        )
        points = points.sample(MOST_POINTS, random_state=0)
    caption = (
        "Runs that communicate alike lie close, and long distances mean little. The places are a t-SNE of the runs' "
        "fingerprints: their calls, small sizes and shape of traffic. Click a run to open it. Group by sets the "
        "colours."
    )
    filters = tuple(
        f"{name}: {', '.join(settings.many(name))}" for name in (*FACETS, "search", "where") if settings.many(name)
    )
    body = map_figure(points, colour_by) if len(points) else "None of these runs is on the map."
    panel = Panel(
        f"Runs by {FACETS[colour_by].lower()}", body, caption, subject=(plural(len(points), "run"),), settings=filters
    )
    return [*notices, cards.card(panel, click="run", fill=True)]

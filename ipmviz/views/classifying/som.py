"""A self-organizing map and the entries of its units."""

from collections.abc import Sequence

from ipmviz import units
from ipmviz.analysis.learning.som import MOST_RUNS, Som
from ipmviz.analysis.reasons import terse, unrecorded
from ipmviz.errors import InputError
from ipmviz.figures.som import hits_figure, som_figure
from ipmviz.model.run import Capability
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import PLAIN, Panel, Table
from ipmviz.workspace.naming import told_apart
from ipmviz.workspace.open_run import OpenRun

MOST_ENTRIES = 2000
QUESTION = (
    "What kinds of message does a run consist of? A self-organizing map (SOM) sorts its entries onto a grid of units, "
    "so that similar ones lie close. An entry counts a rank's calls with one name, size and peer."
)


def checked_names(runs: Sequence[OpenRun]) -> list[str]:
    """The runs' names, told apart. Raises if the runs cannot be mapped."""
    if not 1 <= len(runs) <= MOST_RUNS:
        raise InputError(f"A map takes from 1 to {MOST_RUNS} runs; choose that many.")
    names = told_apart([run.name for run in runs], [run.id for run in runs])
    for name, run in zip(names, runs, strict=True):
        if reason := terse(run.warnings) or unrecorded(run.facts, Capability.CALLS, Capability.BYTES):
            raise InputError(f"{name} cannot be mapped. {wording.sentence(reason)}")
        if len(run.sample()) == 0:
            raise InputError(f"{name} has no MPI entries to map; choose another run.")
    return names


def map_panel(som: Som, names: Sequence[str], colours: str = "paper") -> Panel:
    caption = (
        "The U-matrix shows how much each unit differs from its neighbours: a low basin is a cluster of similar "
        "entries, and a high ridge is a border between clusters. The same place in the other panels says what a "
        "cluster is made of, and the numbers in the last one are those of the key. "
        f"{units.plural(len(som.entries), 'entry', 'entries')} mapped; quantisation error "
        f"{som.quantisation_error:.2f} standard deviations, topographic error {units.percent(som.topographic_error)}."
    )
    return Panel("Map", som_figure(som, colours), caption, True, Key.MAP, tuple(names))


def hits_panel(som: Som, names: Sequence[str]) -> Panel:
    caption = "Each unit's share of a run's entries; white units have none."
    return Panel("Where each run's entries lie", hits_figure(som, names), caption, True, Key.HITS, tuple(names))


def unit_panel(som: Som, names: Sequence[str], x: int, y: int) -> Panel:
    title, entries = f"Entries of unit {x}, {y}", som.entries
    rows = entries[(entries["x"] == x) & (entries["y"] == y)].sort_values(["run", "source", "destination"])
    if rows.empty:
        return Panel(title, "No entry is nearest to this unit: it lies between clusters.", wide=True)
    shown = rows.head(MOST_ENTRIES).assign(
        run=lambda rows: [names[run] for run in rows["run"]],
        destination=lambda rows: rows["destination"].where(rows["destination"] >= 0),
    )
    table = Table(
        shown[["run", "source", "destination", "call", "bytes", "count"]],
        {"bytes": "bytes", "source": PLAIN, "destination": PLAIN},
    )
    caption = f"{len(shown):,} of the {len(rows):,} entries here. A large run is mapped from a sample."
    return Panel(title, table, caption, wide=True, subject=tuple(names))

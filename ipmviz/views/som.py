"""A self-organizing map and the entries of its units."""

from collections.abc import Sequence

from ipmviz import units
from ipmviz.analysis.som import Som
from ipmviz.figures.som import hits_figure, som_figure
from ipmviz.views.panels import PLAIN, Panel, Table

MOST_ENTRIES = 2000


def map_panel(som: Som, colours: str = "paper") -> Panel:
    caption = (
        "Ridges in the U-matrix part clusters of entries; the same place in each layer is the same unit. "
        f"{units.plural(len(som.entries), 'entry', 'entries')} mapped; quantisation error {som.quantisation_error:.2f} "
        f"standard deviations, topographic error {units.percent(som.topographic_error)}."
    )
    return Panel("Map", som_figure(som, colours), caption, wide=True)


def hits_panel(som: Som, names: Sequence[str]) -> Panel:
    return Panel(
        "Hits", hits_figure(som, names), "Each unit's share of a run's entries; white units have none.", wide=True
    )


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
    return Panel(title, table, f"{len(shown):,} of the mapped entries; a large run is mapped from a sample.", wide=True)

"""Each rank's part in each collective, of one run or of two."""

from collections.abc import Mapping

from ipmviz import units
from ipmviz.analysis.profile.collectives import Collectives
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.figures.collectives import collectives_figure
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel, Table, about, empty
from ipmviz.views.run.calls import calls_of, unknown_volumes
from ipmviz.views.run.traffic import VOLUMES, MatrixView
from ipmviz.workspace.open_run import OpenRun

MEASURES = {"bytes": "bytes", "messages": "calls", "seconds": "seconds"}


def _collectives_of(run: OpenRun, view: MatrixView) -> Collectives | Reason:
    if isinstance(by_rank := calls_of(run, view.filter), Reason):
        return by_rank
    if (collectives := run.collectives(view.filter)).calls:
        return collectives
    return Reason(Why.FILTERED_OUT if run.collectives().calls else Why.NO_COLLECTIVES)


def _picture(runs: Mapping[str, Collectives], view: MatrixView, notes: list[str]) -> Panel:
    measure = MEASURES.get(view.measure, "bytes")
    caption = [
        f"Each rank's {measure} in each collective. A diamond marks a root, and white a rank that takes no part."
    ]
    if measure == "bytes":
        caption.append("Bytes are the rank's buffer, with all blocks of an all-to-all, not what crossed the network.")
    if any(collectives.unknown[measure].any() for collectives in runs.values()):
        caption.append("Grey is not in the log.")
    figure = collectives_figure(runs, measure, view.look)
    text = units.sentences(*caption, *notes)
    return Panel("Collectives", figure, text, wide=True, key=Key.COLLECTIVES, settings=(f"{measure} per rank",))


def _roots_note(run: OpenRun, collectives: Collectives) -> str:
    if (known := run.overview().ranks_with_entries) == collectives.covered.sum():
        return ""
    return f"Roots are known for {units.ranks_of(known, run.facts.ranks)}." if known else "A terse log has no roots."


def collectives_panels(run: OpenRun, view: MatrixView) -> list[Panel]:
    collectives = _collectives_of(run, view)
    if isinstance(collectives, Reason):
        return [empty(Key.COLLECTIVES, "Collectives", collectives)]
    covered, ranks, roots = collectives.covered.sum(), run.facts.ranks, _roots_note(run, collectives)
    caption = units.sentences(
        f"Totals over {units.ranks_of(covered, ranks)}.", roots, unknown_volumes(collectives.table)
    )
    table = Table(collectives.table, VOLUMES, {"root count": "number of roots"})
    panels = [
        _picture({"": collectives}, view, [wording.shortfall(covered, ranks), roots]),
        Panel(
            "Collectives and their roots", table, caption, True, Key.ROOTS, settings=wording.coverage(covered, ranks)
        ),
    ]
    return about(panels, run.name, filter=view.filter)


def compared_panel(runs: Mapping[str, OpenRun], view: MatrixView) -> Panel:
    drawn, notes = {}, []
    for side, run in runs.items():
        if isinstance(collectives := _collectives_of(run, view), Reason):
            notes.append(f"{side}: {wording.sentence(collectives)}")
            continue
        drawn[f"{side}: {run.name}"] = collectives
        if note := units.sentences(
            wording.shortfall(collectives.covered.sum(), run.facts.ranks), _roots_note(run, collectives)
        ):
            notes.append(f"{side}: {note}")
    if not drawn:
        return Panel("Collectives", units.sentences(*notes), wide=True, key=Key.COLLECTIVES)
    return about(
        [_picture(drawn, view, notes)], *(f"{side}: {run.name}" for side, run in runs.items()), filter=view.filter
    )[0]

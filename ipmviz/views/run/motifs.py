"""The small subgraphs that are typical of a run."""

from collections.abc import Mapping

from ipmviz import units
from ipmviz.analysis.learning import motifs
from ipmviz.analysis.reasons import terse
from ipmviz.figures.graphs import motif_profiles_figure, motifs_figure
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel, empty
from ipmviz.workspace.open_run import OpenRun

MOTIFS_PER_FAMILY = 3


def motifs_panel(run: OpenRun, side: str = "") -> Panel:
    """With a `side`, it is one of two that share a row."""
    key, title, wide = (
        (Key.MOTIFS_OF.format(side), f"Motifs of {side}", False) if side else (Key.MOTIFS, "Motifs", True)
    )
    if reason := terse(run.warnings):
        return empty(key, title, reason, wide)
    profile = run.motifs()
    strongest = motifs.strongest(profile, MOTIFS_PER_FAMILY if wide else 1)
    if profile.empty:
        text = "No three ranks are connected, so there are no subgraphs to count. One-sided calls are left out."
    elif strongest.empty:
        text = "No subgraph occurs more often than by chance. That is always so for a complete graph or a star."
    else:
        caption = units.sentences(
            "A motif is a pattern among 3 or 4 ranks that occurs more often than by chance. Under each are its "
            f"z-score, and its count against the mean of {motifs.REWIRINGS} random graphs in which every rank keeps "
            "its number of partners. An arrow points from the calling rank to its peer or root. Every send stands for "
            "its receive too, and one-sided calls are left out.",
            _counted_among(run),
        )
        return Panel(title, motifs_figure(strongest, 6 if wide else 3), caption, wide, key, (run.name,))
    return Panel(title, units.sentences(text, _counted_among(run)), wide=wide, key=key)


def _counted_among(run: OpenRun) -> str:
    known = run.overview().ranks_with_entries
    sampled = f"They are counted among {motifs.MOST_NODES} neighbouring ranks." if known > motifs.MOST_NODES else ""
    return units.sentences(wording.shortfall(known, run.facts.ranks), sampled)


def compared_panels(runs: Mapping[str, OpenRun]) -> list[Panel]:
    profiles = {side: run.motifs() for side, run in runs.items() if not terse(run.warnings)}
    notes = [
        f"{side}: {note}"
        for side, run in runs.items()
        if (note := wording.sentence(reason) if (reason := terse(run.warnings)) else _counted_among(run))
    ]
    if any(profile["z"].any() for profile in profiles.values()):
        body = motif_profiles_figure(profiles)
    else:
        body = units.sentences("No subgraph occurs more or less often than by chance." if profiles else "", *notes)
    caption = units.sentences(
        "The subgraphs that are furthest from chance in either run; hover for their edges.", *notes
    )
    subject = tuple(f"{side}: {run.name}" for side, run in runs.items())
    return [
        Panel("Motif profiles", body, caption, True, Key.MOTIF_PROFILES, subject),
        *(motifs_panel(run, side) for side, run in runs.items()),
    ]

"""The lines of the source around a site, a stretch or the top finding."""

from pathlib import Path

import pandas as pd

from ipmviz import units
from ipmviz.analysis.course import code
from ipmviz.analysis.course.places import Places
from ipmviz.errors import InputError
from ipmviz.model.evidence import place_of
from ipmviz.views.keys import Key
from ipmviz.views.panels import PLAIN, Panel, Table
from ipmviz.workspace import sources
from ipmviz.workspace.open_run import OpenRun

AROUND = 3  # lines
MOST_BETWEEN = 15
MOST_PLACES = 3
LONGEST_LINE = 200


def _chosen(run: OpenRun, site: int | None, stretch: tuple[int, int] | None) -> tuple[str, pd.DataFrame]:
    """What is shown, in words, and its frames."""
    places, frames, findings = Places(run.run), run.run.frames, run.diagnosis().findings
    if stretch:
        what, names = f"the code {places.between(*stretch)}", places.of_stretch(*stretch)[:2]
        frames = pd.concat([frames[frames["site"].isin(stretch)], run.run.functions])
    elif site is None and findings and findings[0].sites:
        what, names = f"the finding {findings[0].kind}", findings[0].sites
        frames = pd.concat([frames, run.run.functions])
    else:
        site = next(iter(code.site_times(run.run, run.axis()).index), 0) if site is None else site
        what, names, frames = places.named(site), places.of_sites(site), frames[frames["site"] == site]
    frames = frames.loc[frames["line"] > 0, ["file", "line"]].drop_duplicates()
    order = pd.Index(names).get_indexer([place_of("", file, line, "", 0) for file, line in frames.to_numpy()])
    return what, frames.assign(order=order)[order >= 0].sort_values("order").head(MOST_PLACES)


def source_panel(
    run: OpenRun, in_folders: dict[str, Path], site: int | None = None, stretch: tuple[int, int] | None = None
) -> Panel:
    """Columns: file, line, marked, text. Uploads count before the files `in_folders`."""
    what, frames = _chosen(run, site, stretch)
    if frames.empty:
        return Panel(
            "Source", f"The log has no lines for {what}; compile the program with -g.", wide=True, key=Key.SOURCE
        )
    rows, problems, uploaded = [], [], sources.uploaded(run)
    for file, marked in frames.groupby("file", sort=False)["line"]:
        name, last = file.rpartition("/")[2], marked.max()
        try:
            lines = sources.lines_of(file, uploaded, in_folders)
        except InputError as error:
            problems.append(str(error))
            continue
        if last > len(lines):
            problems.append(f"The supplied {name} has no line {last}, so it is not the one that was compiled.")
            continue
        spans = [(low, high) for low in marked for high in marked if 0 <= high - low <= MOST_BETWEEN]
        numbers = {n for low, high in spans for n in range(max(low - AROUND, 1), min(high + AROUND, len(lines)) + 1)}
        rows += [(name, n, n in set(marked), lines[n - 1][:LONGEST_LINE]) for n in sorted(numbers)]
    if not rows:
        return Panel("Source", units.sentences(*problems), wide=True, key=Key.SOURCE)
    table = Table(pd.DataFrame(rows, columns=["file", "line", "marked", "text"]), {"line": PLAIN})
    caption = units.sentences(
        f"The lines of {what}. They fit only if the files are those that were compiled.", *problems
    )
    return Panel("Source", table, caption, True, Key.SOURCE, (run.name,))

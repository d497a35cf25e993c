"""Runs to be identified, from the library or straight from files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ipmviz.classify.summary import Summary
from ipmviz.errors import MENDABLE, explain
from ipmviz.logs import formats
from ipmviz.logs.run import LogWarning
from ipmviz.logs.sources import Source
from ipmviz.parallel import Pool
from ipmviz.storage.cache import key_of
from ipmviz.storage.run_files import stamp
from ipmviz.workspace import adding, derived
from ipmviz.workspace.home import Workspace
from ipmviz.workspace.opened import OpenRun
from ipmviz.workspace.selection import summary_of


@dataclass(frozen=True)
class Query:
    """`summary` is text if the run is declined, and gives the reason."""

    file: str
    summary: Summary | str
    id: str = ""
    pattern: str = ""
    warnings: tuple[LogWarning, ...] = ()


def from_library(workspace: Workspace, run_id: str) -> Query:
    try:
        opened = OpenRun.from_library(workspace, run_id)
        return Query(opened.name, summary_of(workspace.library, run_id), run_id, opened.pattern().text, opened.warnings)
    except MENDABLE as error:
        return Query(run_id, explain(error))


def from_arguments(workspace: Workspace, logs: Sequence[str | os.PathLike[str]], pool: Pool) -> tuple[list[Query], int]:
    """The runs, and how many files were skipped as no logs.

    Paths are read without being added. A nightly job over a spool folder reads only the files that are new.
    """
    in_library = {str(log): run_id for log in logs if not os.path.exists(log) and (run_id := workspace.find(str(log)))}
    with adding.finding(workspace.scratch, {}, labelled=False) as finder:
        finder.add_paths(Path(log) for log in logs if str(log) not in in_library)
        keys = {index: key_of("query", stamp(source.paths)) for index, source in enumerate(finder.sources)}
        found = {index: workspace.cache.get(key) for index, key in keys.items()}
        waiting = [index for index, query in found.items() if query is None]
        sources = [finder.sources[index] for index in waiting]
        for index, query in zip(
            waiting, pool.map("Reading logs", _read, sources, light=adding.is_light(sources)), strict=True
        ):
            found[index] = query
            if query.id:
                workspace.cache.set(keys[index], query)
    queries = [
        *(replace(found[index], file=source.title) for index, source in enumerate(finder.sources)),
        *(replace(from_library(workspace, run_id), file=name) for name, run_id in in_library.items()),
        *(Query(title, problem) for title, problem in finder.failures),
    ]
    # In the order asked, and named as typed. A folder's runs take the folder's place.
    typed = {Path(log): (place, os.fsencode(log).decode(errors="replace")) for place, log in enumerate(logs)}

    def place(query: Query) -> int:
        path = Path(query.file)
        return next((typed[above][0] for above in (path, *path.parents) if above in typed), len(typed))

    return [
        replace(query, file=typed.get(Path(query.file), (0, query.file))[1]) for query in sorted(queries, key=place)
    ], finder.skipped


def _read(source: Source) -> Query:
    try:
        run, run_id = formats.read_with_id(source.paths)
    except MENDABLE as error:
        return Query(source.title, explain(error))
    return Query(source.title, derived.summary_or_reason(run), run_id, derived.pattern_of(run).text, run.warnings)

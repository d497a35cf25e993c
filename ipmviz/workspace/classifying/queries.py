"""Runs to be identified, from the library or straight from files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ipmviz.analysis.reasons import Reason, Why
from ipmviz.classify.identification.reference import Subject
from ipmviz.errors import RECOVERABLE, InputError, explain
from ipmviz.logs import formats
from ipmviz.logs.reader import Log, Options
from ipmviz.model.run import LogWarning
from ipmviz.parallel import Pool
from ipmviz.storage.run_files import stamp
from ipmviz.workspace.classifying.selection import Detail, subject_of
from ipmviz.workspace.library import adding
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import stored_each
from ipmviz.workspace.workspace import Workspace


@dataclass(frozen=True)
class Query:
    """`identity` stands for the run's content and the options that it was read with."""

    file: str
    subject: Subject | Reason
    id: str = ""
    warnings: tuple[LogWarning, ...] = ()
    identity: str = ""


@dataclass(frozen=True)
class _Files:
    log: Log
    identity: str
    light: bool


def _unreadable(file: str, problem: str, run_id: str = "") -> Query:
    return Query(file, Reason(Why.UNREADABLE, problem=problem), run_id)


def from_library(workspace: Workspace, detail: Detail, run_id: str) -> Query:
    try:
        run = OpenRun.from_library(workspace, run_id)
        return Query(run.name, subject_of(run, detail), run_id, run.warnings, run.identity)
    except RECOVERABLE as error:
        library = workspace.library
        return _unreadable(
            library.labels(run_id).name if library.has(run_id) else "deleted run", explain(error), run_id
        )


def from_arguments(
    workspace: Workspace, logs: Sequence[str | os.PathLike[str]], options: Options, detail: Detail, pool: Pool
) -> tuple[list[Query], int]:
    """The runs, and how many files were skipped because they are not logs.

    Paths are read without being added. A nightly job over a spool folder reads only the files that are new.
    """
    in_library = {str(log): run_id for log in logs if not os.path.exists(log) and (run_id := workspace.find(str(log)))}
    with adding.finding(workspace.scratch, {}, labelled=False, options=options) as finder:
        finder.add_paths(Path(log) for log in logs if str(log) not in in_library)
        sources = [adding.with_absolute_paths(source) for source in finder.sources]
        files = [_Files(one.log, f"{stamp(one.log.paths)} {options}", adding.is_light([one])) for one in sources]
        read = stored_each(_read_all, (workspace,), files, pool)
    queries = [
        *(
            replace(query, file=source.title) if isinstance(query, Query) else _unreadable(source.title, str(query))
            for source, query in zip(sources, read, strict=True)
        ),
        *(replace(from_library(workspace, detail, run_id), file=name) for name, run_id in in_library.items()),
        *(_unreadable(title, problem) for title, problem in finder.failures),
    ]
    # In the order asked, and named as typed. A folder's runs take the folder's place.
    typed = {Path(log): (place, os.fsencode(log).decode(errors="replace")) for place, log in enumerate(logs)}

    def place(query: Query) -> int:
        path = Path(query.file)
        return next((typed[above][0] for above in (path, *path.parents) if above in typed), len(typed))

    return [
        replace(query, file=typed.get(Path(query.file), (0, query.file))[1]) for query in sorted(queries, key=place)
    ], finder.skipped


def _read_all(workspace: Workspace, files: list[_Files], pool: Pool) -> list[Query | InputError]:
    light = len(files) <= adding.LIGHT_FILES and all(one.light for one in files)
    return pool.map("Reading logs", _read, [one.log for one in files], light=light)


def _read(log: Log) -> Query | InputError:
    try:
        run, run_id = formats.read_with_id(log)
    except RECOVERABLE as error:
        return InputError(explain(error))
    subject = subject_of(replace(OpenRun.from_run("", run), id=run_id), Detail.SUMMARY)
    return Query("", subject, run_id, run.warnings, f"{run_id} {log.options} {run.facts.reader}")

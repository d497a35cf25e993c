"""One function a command. Each imports what only it needs, so that the quick ones stay quick."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from ipmviz import units
from ipmviz.analysis.matrix import Filter
from ipmviz.cli.terminal import BAD_INPUT, FLAGGED, ProgressBar, say, show, show_json, write
from ipmviz.errors import InputError
from ipmviz.logs.sheets import write_csv
from ipmviz.parallel import Pool
from ipmviz.workspace import adding, selection
from ipmviz.workspace.home import Workspace
from ipmviz.workspace.opened import OpenRun


def _pool(arguments: Namespace) -> Pool:
    return Pool(getattr(arguments, "jobs", None), getattr(arguments, "scheduler", None), ProgressBar())


def _open(arguments: Namespace, log: str) -> OpenRun:
    return OpenRun.from_argument(Workspace.at(arguments.workspace), log)


def _warn(*runs: OpenRun) -> None:
    for run in runs:
        for warning in run.warnings:
            say(f"warning: {run.name}: {warning.kind}: {warning.message}")


def _table(rows: pd.DataFrame) -> None:
    widths = [max([len(str(name)), *map(len, rows[name])]) for name in rows]
    for row in [rows.columns, *rows.itertuples(index=False)]:
        show("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _add(workspace: Workspace, paths: list[Path], pool: Pool, labels: dict[str, str]) -> adding.Report:
    report = adding.add_paths(workspace, paths, pool, labels)
    for outcome in report.outcomes:
        if outcome.problem:
            say(f"ipmviz: {outcome.title}: {outcome.problem}")
        for warning in outcome.warnings:
            say(f"warning: {outcome.title}: {warning.kind}: {warning.message}")
    show(report.sentence())
    return report


def run_serve(arguments: Namespace) -> int:
    from ipmviz.dashboard.serving import Server

    workspace = Workspace.at(arguments.workspace)
    server = Server(
        workspace, arguments.host, arguments.port, arguments.token, arguments.url_prefix, arguments.allow_host
    )
    adding.load_samples(workspace, _pool(arguments))
    added = _add(workspace, arguments.paths, _pool(arguments), {}).outcomes if arguments.paths else []
    url = server.listen(added[0].id if len(added) == 1 else "")
    print(f"ipmviz is serving at {url} (Ctrl+C stops it)", flush=True)
    server.run(browse=None if arguments.no_browser else url)
    return 0


def run_add(arguments: Namespace) -> int:
    labels = {name: value for name in ("code", "dwarf", "input") if (value := getattr(arguments, name)) is not None}
    report = _add(Workspace.at(arguments.workspace), arguments.paths, _pool(arguments), labels)
    return BAD_INPUT if report.count(adding.FAILED) else 0


def run_list(arguments: Namespace) -> int:
    runs = Workspace.at(arguments.workspace).runs()
    if arguments.json:
        rows = runs[["id", "name", "code", "ranks", "dwarf", "input", "collection", "warnings"]].to_dict("records")
        unlabelled = [{name: row[name] or None for name in ("code", "dwarf", "input")} for row in rows]
        show_json(
            [row | blanks | {"warnings": row["warnings"].split()} for row, blanks in zip(rows, unlabelled, strict=True)]
        )
    elif runs.empty:
        say("The library is empty; add logs with `ipmviz add PATH`.")
    else:
        _table(runs[["id", "name", "code", "input", "ranks", "warnings"]].astype(str))
    return 0


def run_info(arguments: Namespace) -> int:
    run = _open(arguments, arguments.log)
    _warn(run)
    if arguments.json:
        pairs, known = run.matrix().table(), not run.why_no_matrix()
        totals = {name: pairs[name].sum(skipna=False).item() if known else None for name in ("messages", "bytes")}
        facts = {name: getattr(run.facts, name) for name in ("ranks", "command", "format")}
        counts = {"entries": len(run.run.entries), "pairs": len(pairs) if known else None}
        show_json(
            facts
            | counts
            | totals
            | {"pattern": run.pattern().text if known else None, "warnings": [vars(w) for w in run.warnings]}
        )
        return 0
    from ipmviz.views import profile

    for fact, value in profile.job_facts(run).items():
        show(f"{fact:<11} {value}")
    for sentence in filter(None, [profile.pattern_sentence(run), run.facts.caption]):
        show(sentence)
    return 0


def run_matrix(arguments: Namespace) -> int:
    import pyarrow as pa
    from pyarrow import csv

    run = _open(arguments, arguments.log)
    pairs = run.checked_matrix(Filter(tuple(arguments.call), tuple(arguments.region))).table().round({"seconds": 12})
    _warn(run)
    text = pa.BufferOutputStream()  # several times as fast as pandas, and these are only numbers
    csv.write_csv(pa.Table.from_pandas(pairs, preserve_index=False), text, csv.WriteOptions(include_header=False))
    write(",".join(pairs) + "\n" + text.getvalue().to_pybytes().decode())
    return 0


def run_compare(arguments: Namespace) -> int:
    from ipmviz.views import compare

    pair = compare.Pair(_open(arguments, arguments.a), _open(arguments, arguments.b))
    _warn(pair.a, pair.b)
    if arguments.json:
        show_json(pair.as_json())
        return 0
    show(f"A: {pair.a.name}\nB: {pair.b.name}")
    for panel in compare.changes_panels(pair):
        if isinstance(panel.body, compare.Table):
            show(f"\n{panel.title}. {panel.caption}")
            _table(panel.body.as_text())
    return 0


def run_evaluate(arguments: Namespace) -> int:
    from ipmviz.classify.methods import DEFAULT_METHODS, METHODS
    from ipmviz.classify.results import PROTOCOLS, EvaluationSettings
    from ipmviz.views import evaluation
    from ipmviz.workspace.evaluating import evaluate

    asked = arguments.method or DEFAULT_METHODS
    methods = tuple(METHODS if "all" in asked else dict.fromkeys(asked))
    settings = EvaluationSettings(
        methods, arguments.protocol, arguments.target, arguments.folds, arguments.seed, arguments.bias_variance
    )
    workspace, pool = Workspace.at(arguments.workspace), _pool(arguments)
    found = evaluate(workspace, selection.to_evaluate(workspace, arguments.folder, pool), settings, pool)
    for note in found.notes:
        say(f"note: {note}")
    if arguments.json:
        show_json(found.as_json())
        return 0
    scores = {f"{method} F1": found.per_class(method)["f1"] for method in methods}
    _table(pd.DataFrame(scores).map(units.score).rename_axis(settings.target).reset_index())
    show(f"\n{units.plural(len(found.runs), 'run')}, protocol {settings.protocol}. {PROTOCOLS[settings.protocol]}")
    _table(evaluation.methods_table(found).as_text())
    return 0


def run_identify(arguments: Namespace) -> int:
    from ipmviz.views import identification
    from ipmviz.workspace import identifying

    authorised = tuple(code.strip() for codes in arguments.authorised for code in codes.split(",") if code.strip())
    if arguments.authorised and not authorised:
        raise InputError("--authorised names no code; name some, or leave it out to authorise all.")
    settings = identifying.IdentifySettings(arguments.method, arguments.false_alarms, authorised)
    workspace, pool = Workspace.at(arguments.workspace), _pool(arguments)
    found = identifying.identify_logs(workspace, arguments.logs, arguments.reference, settings, pool)
    for note in found.notes:
        say(f"note: {note}")
    for one in found.verdicts:
        for text in [one.reason] if one.reason else [f"{warning.kind}: {warning.message}" for warning in one.warnings]:
            say(f"{'declined' if one.reason else 'warning'}: {one.file}: {text}")
    if arguments.json:
        show_json(identification.as_json(found))
    elif arguments.csv:
        write(write_csv(identification.verdict_rows(found)))
    else:
        _table(identification.verdicts_table(found).as_text())
    verdicts = {one.verdict for one in found.verdicts}
    if verdicts & {identifying.UNKNOWN, identifying.NOT_AUTHORISED}:
        return FLAGGED
    return BAD_INPUT if identifying.DECLINED in verdicts else 0


def run_report(arguments: Namespace) -> int:
    from ipmviz.views.report import report_html

    logs = [log for log in (arguments.log, arguments.other) if log is not None]
    if arguments.output.resolve() in [Path(log).resolve() for log in logs]:
        raise InputError("The report would overwrite its own log; give -o another file.")
    runs = [_open(arguments, log) for log in logs]
    _warn(*runs)
    arguments.output.write_text(report_html(runs), "utf-8")
    return 0

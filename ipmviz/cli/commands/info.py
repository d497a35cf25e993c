from argparse import ArgumentParser, Namespace

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import show, show_json, show_table

ABOUT = "show a log's facts and its pattern"
_IF_KNOWN = ("ending", "job", "executable", "build", "mpi")


def options(parser: ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help=shared.LOG)
    shared.add_json(parser)
    shared.add_reading(parser)


def run(arguments: Namespace) -> int:
    opened = shared.open_log(arguments, arguments.log)
    shared.warn(opened)
    if arguments.json:
        matrix, covered = opened.matrix(), opened.coverage()
        known = bool(matrix.known.any())
        show_json(
            {
                **{name: getattr(opened.facts, name) for name in ("ranks", "command", "format")},
                **{name: getattr(opened.facts, name) or None for name in _IF_KNOWN},
                "libraries": opened.facts.libraries.split(",") if opened.facts.libraries else None,
                "entries": len(opened.run.entries),
                "pairs": len(matrix.pairs) if known else None,
                "messages": matrix.total("messages"),
                "bytes": matrix.total("bytes"),
                "coverage": dict(zip(("least", "most"), covered.shares, strict=True)) if known else None,
                "pattern": opened.pattern().text if known and not covered.misdirected else None,
                "warnings": [vars(warning) for warning in opened.warnings],
            }
        )
        return 0
    from ipmviz.views.run import job, positions

    for fact, value, note in job.job_facts(opened).itertuples(index=False):
        show(f"{fact:<11} {value} ({note})" if note else f"{fact:<11} {value}")
    for sentence in (job.pattern_sentence(opened), opened.facts.caption):
        if sentence:
            show(sentence)
    if opened.facts.unfinished:
        show("")
        show_table(positions.positions_table(opened).as_text())
    return 0

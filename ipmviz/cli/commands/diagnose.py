from argparse import ArgumentParser, Namespace

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import show, show_json, show_table

ABOUT = "say what is wrong with a run, and what to do about it"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help=shared.LOG)
    shared.add_json(parser)
    shared.add_reading(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.views.panels import Table
    from ipmviz.views.run import findings

    opened = shared.open_log(arguments, arguments.log)
    shared.warn(opened)
    if arguments.json:
        show_json(findings.as_data(opened))
        return 0
    diagnosis = opened.diagnosis()
    for finding in diagnosis.findings:
        lines = [f"{finding.kind}: {finding.summary}", findings.saving(finding, diagnosis), finding.advice]
        show("\n  ".join(filter(None, lines)))
    for line in (
        findings.without_findings(diagnosis),
        findings.split_sentence(diagnosis),
        findings.efficiency_sentence(diagnosis),
    ):
        if line:
            show(line)
    if isinstance(table := findings.efficiency_panel(opened).body, Table) and len(table.rows) > 1:
        show_table(table.as_text())
    for line in findings.remarks(opened):
        show(line)
    return 0

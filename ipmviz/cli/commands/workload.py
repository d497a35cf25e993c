from argparse import ArgumentParser, Namespace
from pathlib import Path

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import say, show, show_json, show_table
from ipmviz.errors import InputError

ABOUT = "say what ran on the machine, what was wasted, and what to fix first"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write a short report to this HTML file")
    shared.add_json(parser)
    shared.add_conditions(parser)
    shared.add_parallel(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.storage.files import write_whole
    from ipmviz.views.centre import overview, status, whole
    from ipmviz.views.panels import Table
    from ipmviz.workspace import workload
    from ipmviz.workspace.workspace import Workspace

    if arguments.output and arguments.output.suffix.lower() not in (".html", ".htm"):
        raise InputError("The report of a workload is HTML; give -o a name that ends in .html.")
    workspace, conditions = Workspace.at(arguments.workspace), ", ".join(arguments.where)
    result = workload.under(workspace, conditions, shared.pool(arguments))
    has_list = bool(workspace.library.authorised())
    if arguments.output:
        write_whole(arguments.output, whole.report_html(result, conditions, has_list).encode(errors="replace"))
        if result.runs.empty:
            say("note: The report has no recorded job, since none meets the conditions.")
    if arguments.json:
        show_json(whole.as_data(result))
    elif not arguments.output:
        for sentence in filter(None, [overview.waste_sentence(result), overview.headline(result)]):
            show(sentence)
        for panel in [*whole.tables(result, has_list), *status.intake_panels(workspace.library)]:
            show(f"\n{panel.title}")
            show_table(panel.body.as_text()) if isinstance(panel.body, Table) else show(str(panel.body))
    return 0

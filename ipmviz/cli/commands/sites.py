from argparse import ArgumentParser, Namespace

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import show_json, show_table

ABOUT = "list the places in the code that call MPI"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help=shared.LOG)
    parser.add_argument("--io", action="store_true", help="also list those that read and write files without MPI")
    shared.add_json(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.views.run import sites
    from ipmviz.workspace.open_run import OpenRun
    from ipmviz.workspace.workspace import Workspace

    opened = OpenRun.from_argument(Workspace.at(arguments.workspace), arguments.log)
    rows = sites.site_rows(opened, with_io=arguments.io)
    shared.warn(opened)
    if arguments.json:
        show_json(rows.to_dict("records"))
    else:
        show_table(sites.sites_table(rows).as_text())
    return 0

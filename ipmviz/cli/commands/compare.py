from argparse import ArgumentParser, Namespace

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import show, show_json, show_table

ABOUT = "show what changed between two runs"


def options(parser: ArgumentParser) -> None:
    for side in "ab":
        parser.add_argument(side, metavar=side.upper(), help=shared.LOG)
    shared.add_json(parser)
    shared.add_reading(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.views.compare import Pair, changes_panels
    from ipmviz.views.panels import Table

    pair = Pair(shared.open_log(arguments, arguments.a), shared.open_log(arguments, arguments.b))
    shared.warn(pair.a, pair.b)
    if arguments.json:
        show_json(pair.as_json())
        return 0
    show("\n".join(pair.titles))
    for panel in changes_panels(pair):
        if isinstance(panel.body, Table):
            show(f"\n{panel.title}. {panel.caption}")
            show_table(panel.body.as_text())
    return 0

from argparse import ArgumentParser, Namespace

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import BAD_INPUT, FLAGGED, say, show, show_json, show_table

ABOUT = "show what changed between two runs"
MOST_SITES = 8


def options(parser: ArgumentParser) -> None:
    for side, age in (("a", "old"), ("b", "new")):
        parser.add_argument(side, metavar=side.upper(), help=f"the {age} run: {shared.LOG}")
    parser.add_argument(
        "--fail-if",
        action="append",
        default=[],
        metavar="RULE",
        help="exit with 3 if B changed so, as in 'bytes>+10%%', 'efficiency<80%%' or 'MPI_Allreduce.calls>+5%%', and "
        "with 2 if the logs cannot tell; a rule tests bytes, messages, partners, wall, mpi, parallel, load_balance, "
        "communication, or a call's calls, bytes or seconds (repeatable)",
    )
    shared.add_json(parser)
    shared.add_reading(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.views.comparing.compare import Pair, changes_panels, sites_panels
    from ipmviz.views.keys import Key
    from ipmviz.views.panels import Table
    from ipmviz.workspace.comparing import rules
    from ipmviz.workspace.comparing.rules import Outcome

    asked = [rule for text in arguments.fail_if for rule in rules.parse(text)]
    pair = Pair(shared.open_log(arguments, arguments.a), shared.open_log(arguments, arguments.b))
    shared.warn(pair.a, pair.b)
    results = [rules.judge(rule, *pair.sides) for rule in asked]
    if arguments.json:
        show_json(pair.as_json() | {"rules": [vars(result) for result in results]})
    else:
        show("\n".join([*pair.titles, "", *pair.highlights().values()]))
        for panel in sites_panels(pair):
            if panel.key == Key.SITE_TIMES and isinstance(panel.body, Table):
                show(f"\nThe largest changes by site. {panel.caption}")
                show_table(panel.body.as_text().head(MOST_SITES))
        for panel in changes_panels(pair):
            if isinstance(panel.body, Table):
                show(f"\n{panel.title}. {panel.caption}")
                show_table(panel.body.as_text())
        if results:
            show("")
    for caution in rules.cautions(asked, *pair.sides):
        say(f"note: {caution}")
    for result in results:
        tell = say if arguments.json or result.outcome is Outcome.UNDECIDED else show
        tell(f"{result.outcome}: {result.rule}: {result.reason}")
    outcomes = {result.outcome for result in results}
    return FLAGGED if Outcome.FAILED in outcomes else BAD_INPUT if Outcome.UNDECIDED in outcomes else 0

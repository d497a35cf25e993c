from argparse import ArgumentParser, Namespace

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import show, show_json, show_table

ABOUT = "say what ran on the machine, by code, dwarf, user and week, and what was wasted"


def options(parser: ArgumentParser) -> None:
    shared.add_json(parser)
    shared.add_conditions(parser)
    shared.add_parallel(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.views.library import workload as views
    from ipmviz.views.panels import Table
    from ipmviz.workspace import workload
    from ipmviz.workspace.conditions import meeting
    from ipmviz.workspace.library.samples import load_samples
    from ipmviz.workspace.workspace import Workspace

    workspace, conditions = Workspace.at(arguments.workspace), ", ".join(arguments.where)
    load_samples(workspace)
    meeting(workspace.runs().iloc[:0], conditions)  # a slip is refused before the long work
    result = workload.request(workspace).get(shared.pool(arguments))
    runs = meeting(result.runs, conditions)
    if arguments.json:
        show_json(views.as_json(result, runs))
        return 0
    show(views.headline(result, runs))
    if runs.empty:
        return 0
    for panel in [*views.attention_panels(runs, bool(workspace.library.authorised())), *views.run_list_panels(runs)]:
        show(f"\n{panel.title}")
        show_table(panel.body.as_text()) if isinstance(panel.body, Table) else show(str(panel.body))
    for by in views.GROUPINGS:
        totals = views.totals(runs, by)
        show(f"\nBy {by}")
        totals = totals if by == "week" else totals.sort_values("core_hours", ascending=False)
        show_table(Table(totals, headings={"core_hours": "core-hours", "source": "known by"}).as_text())
    return 0

from argparse import ArgumentParser, Namespace

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import say, show_json, show_table

ABOUT = "list the runs in the library"
_KEYS = ["id", "name", "code", "ranks", "dwarf", "input", "collection", "warnings", "user", "date", "wall",
         "core_hours", "mpi_share", "efficiency", "core_hours_from", "job", "account", "partition", "state",
         "executable"]  # fmt: skip


def options(parser: ArgumentParser) -> None:
    shared.add_json(parser)
    shared.add_conditions(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.views.tables import OF_JOB, runs_table
    from ipmviz.workspace.conditions import meeting
    from ipmviz.workspace.workspace import Workspace

    everything = Workspace.at(arguments.workspace).runs()
    runs = meeting(everything, ", ".join(arguments.where))
    table = runs_table(runs.assign(title=runs["name"]), ["code", "input"], ["warnings"])
    if arguments.json:
        rows = runs.assign(date=table.rows["date"])[_KEYS].to_dict("records")
        for row in rows:
            row |= {name: row[name] or None for name in (*shared.LABELS, "user", *OF_JOB)} | {
                "warnings": row["warnings"].split()
            }
        show_json(rows)
    elif runs.empty:
        say(
            "No run meets these conditions."
            if len(everything)
            else "The library is empty; add logs with `ipmviz add PATH`."
        )
    else:
        text = table.as_text()
        first = text[["name", "code", "input", "ranks"]]
        show_table(runs[["id"]].reset_index(drop=True).join([first, text.drop(columns=first.columns)]))
    return 0

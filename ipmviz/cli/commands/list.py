from argparse import ArgumentParser, Namespace

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import say, show_json, show_table

ABOUT = "list the runs in the library"


def options(parser: ArgumentParser) -> None:
    shared.add_json(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.workspace.workspace import Workspace

    runs = Workspace.at(arguments.workspace).runs()
    if arguments.json:
        rows = runs[["id", "name", "code", "ranks", "dwarf", "input", "collection", "warnings"]].to_dict("records")
        for row in rows:
            row |= {name: row[name] or None for name in shared.LABELS} | {"warnings": row["warnings"].split()}
        show_json(rows)
    elif runs.empty:
        say("The library is empty; add logs with `ipmviz add PATH`.")
    else:
        show_table(runs[["id", "name", "code", "input", "ranks", "warnings"]].astype(str))
    return 0

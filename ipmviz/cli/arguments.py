"""The table of commands, and the parser that is made from it."""

import argparse
import importlib
from collections.abc import Sequence
from typing import NoReturn

# Each is a module in `commands`.
COMMANDS = (
    "serve",
    "record",
    "add",
    "list",
    "info",
    "diagnose",
    "sites",
    "matrix",
    "place",
    "compare",
    "scaling",
    "evaluate",
    "identify",
    "authorise",
    "workload",
    "report",
)
WORKSPACE = "the folder for the library and the cache (default: IPMVIZ_WORKSPACE, or your own data folders)"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ipmviz: {message}; see `{self.prog} --help`.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print("ipmviz", version("ipmviz"))
        parser.exit()


def parser() -> argparse.ArgumentParser:
    about = "See, compare and identify MPI programs by the messages that their ranks exchange."
    top = _Parser(prog="ipmviz", description=about, allow_abbrev=False)
    top.add_argument("--version", action=_Version, nargs=0, help="show the version")
    top.add_argument("--workspace", metavar="DIR", help=WORKSPACE)
    commands = top.add_subparsers(dest="command", metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"ipmviz.cli.commands.{name}")
        command = commands.add_parser(name, help=module.ABOUT, description=module.ABOUT, allow_abbrev=False)
        command.add_argument("--workspace", metavar="DIR", default=argparse.SUPPRESS, help=WORKSPACE)
        command.set_defaults(run=module.run)
        module.options(command)
    return top


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Without a command, it is `serve`."""
    words = list(argv)
    start = 2 if words[:1] == ["--workspace"] else int(bool(words) and words[0].startswith("--workspace="))
    first = words[start] if start < len(words) else "-"
    if first.startswith("-") and first not in ("-h", "--help", "--version"):
        words.insert(0, "serve")
    return parser().parse_args(words)

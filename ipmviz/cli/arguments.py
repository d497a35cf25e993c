"""The commands and their options."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

METHODS = "nb, tan, forest, hmm, ks, motifs or fingerprint"
LOG = "a path, or a run's name or id in the library"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ipmviz: {message}; see `{self.prog} --help`.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print("ipmviz", version("ipmviz"))
        parser.exit()


def _between(low: int, high: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"choose from {low} to {high}")
        return int(text)

    return whole_number


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="ipmviz", description="See, compare and identify MPI programs by their IPM logs.", allow_abbrev=False
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    workspace_help = "where the library and the cache are (default: IPMVIZ_WORKSPACE, or your own data folders)"
    parser.add_argument("--workspace", metavar="DIR", help=workspace_help)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, about: str, *, json: bool = False, parallel: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        sub.add_argument("--workspace", metavar="DIR", default=argparse.SUPPRESS, help=workspace_help)
        if json:
            sub.add_argument("--json", action="store_true", help="print JSON")
        if parallel:
            sub.add_argument(
                "--jobs", type=_between(1, 4096), metavar="N", help="local processes (default: one a core)"
            )
            sub.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
        return sub

    serve = command("serve", "serve the dashboard (the default command)")
    serve.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="logs to add first")
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    serve.add_argument("--port", type=_between(0, 65535), help="0 takes any free port (default: 8050, or a free one)")
    serve.add_argument("--no-browser", action="store_true", help="do not open a browser")
    serve.add_argument(
        "--token",
        nargs="?",
        const="",
        metavar="SECRET",
        help="demand a secret, made up if none is given; always on beyond loopback",
    )
    serve.add_argument(
        "--url-prefix", default="/", metavar="PATH", help="the path under which a proxy shows the dashboard"
    )
    serve.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a further host name to answer to, such as a proxy's (repeatable)",
    )

    add = command("add", "add files, folders or archives to the library", parallel=True)
    add.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    for label in ("code", "dwarf", "input"):
        add.add_argument(f"--{label}", help=f"label every run with this {label}")

    command("list", "list the library", json=True)
    command("info", "summarise a log", json=True).add_argument("log", metavar="LOG", help=LOG)

    matrix = command("matrix", "print the sender-by-receiver matrix as CSV")
    matrix.add_argument("log", metavar="LOG", help=LOG)
    matrix.add_argument("--region", action="append", default=[], metavar="LABEL", help="only this region (repeatable)")
    matrix.add_argument("--call", action="append", default=[], metavar="NAME", help="only this call (repeatable)")

    compare = command("compare", "show what changed between two runs", json=True)
    for side in "ab":
        compare.add_argument(side, metavar=side.upper(), help=LOG)

    evaluate = command("evaluate", "cross-validate classifiers", json=True, parallel=True)
    evaluate.add_argument("folder", nargs="?", metavar="DIR", help="a labelled folder (default: the library)")
    evaluate.add_argument(
        "--method", action="append", help=f"{METHODS}, or all (repeatable; default: nb, tan, forest and fingerprint)"
    )
    evaluate.add_argument("--protocol", choices=["held-out", "paper"], default="held-out")
    evaluate.add_argument("--target", choices=["code", "dwarf"], default="code")
    evaluate.add_argument("--folds", type=int, choices=[5, 10], default=5)
    evaluate.add_argument("--seed", type=int, default=0)
    evaluate.add_argument("--bias-variance", action="store_true", help="also decompose the error of nb, tan and forest")

    identify = command("identify", "say which code ran; exit 3 if a run is unknown or not authorised", parallel=True)
    identify.add_argument("logs", nargs="+", metavar="LOG", help=f"{LOG}; a folder or an archive stands for its logs")
    identify.add_argument("--reference", metavar="DIR", help="a labelled folder (default: the library)")
    identify.add_argument("--method", default="fingerprint", help=f"{METHODS} (default: %(default)s)")
    identify.add_argument(
        "--authorised",
        action="append",
        default=[],
        metavar="CODES",
        help="separated by commas (repeatable; default: all of the reference)",
    )
    identify.add_argument(
        "--false-alarms",
        type=float,
        default=0.05,
        metavar="RATE",
        help="the share of known runs that may be flagged (default: %(default)s)",
    )
    output = identify.add_mutually_exclusive_group()
    for name in ("json", "csv"):
        output.add_argument(f"--{name}", action="store_true", help=f"print {name.upper()}")

    report = command("report", "write one self-contained HTML file for a run or a pair")
    report.add_argument("log", metavar="LOG", help=LOG)
    report.add_argument("other", nargs="?", metavar="LOG", help="a second run, to compare with")
    report.add_argument("-o", "--output", required=True, type=Path, metavar="FILE")

    words = list(argv)
    start = 2 if words[:1] == ["--workspace"] else int(bool(words) and words[0].startswith("--workspace="))
    first = words[start] if start < len(words) else "-"
    if first.startswith("-") and first not in ("-h", "--help", "--version"):
        words.insert(0, "serve")
    return parser.parse_args(words)

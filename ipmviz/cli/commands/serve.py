from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ipmviz.cli import options as shared
from ipmviz.cli import watching
from ipmviz.cli.commands.add import add_and_report

ABOUT = "serve the dashboard (the default command)"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="logs to add first")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument(
        "--port", type=shared.between(0, 65535), help="0 takes any free port (default: 8050, or a free one)"
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    token = parser.add_mutually_exclusive_group()
    token.add_argument(
        "--token",
        nargs="?",
        const="",
        metavar="SECRET",
        help="the secret that visitors need (default: IPMVIZ_TOKEN, or one that is kept in the workspace)",
    )
    token.add_argument(
        "--no-token", action="store_true", help="let every account on this machine read and change the library"
    )
    parser.add_argument(
        "--url-prefix", default="/", metavar="PATH", help="the path under which a proxy shows the dashboard"
    )
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a further host name to answer to, such as a proxy's (repeatable)",
    )
    parser.add_argument(
        "--sources",
        action="append",
        default=[],
        metavar="DIR",
        help="a folder of source files, whose lines the Inspect page may show (repeatable)",
    )
    watching.add_options(parser)
    shared.add_reading(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.dashboard.app import default_token
    from ipmviz.dashboard.server.serving import Server
    from ipmviz.workspace.library.samples import load_samples
    from ipmviz.workspace.sources import checked_folders
    from ipmviz.workspace.workspace import Workspace

    workspace = replace(Workspace.at(arguments.workspace), source_folders=checked_folders(arguments.sources))
    watched = watching.watches(arguments)
    token = "" if arguments.no_token else arguments.token or default_token(workspace)
    server = Server(workspace, arguments.host, arguments.port, token, arguments.url_prefix, arguments.allow_host)
    load_samples(workspace)
    added = add_and_report(arguments, arguments.paths).outcomes if arguments.paths else []
    url = server.listen(added[0].id if len(added) == 1 else "")
    print(f"ipmviz is serving at {url} (Ctrl+C stops it)", flush=True)
    with watching.in_background(arguments, watched):
        server.run(browse=None if arguments.no_browser else url)
    return 0

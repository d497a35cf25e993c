from argparse import ArgumentParser, Namespace

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import say, show, show_json, write
from ipmviz.errors import InputError

ABOUT = "find an order of the ranks that keeps more bytes inside the nodes"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help=shared.LOG)
    parser.add_argument(
        "--ranks-per-node", type=shared.between(1, 2**20), metavar="N", help="the most on a node (default: the log's)"
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument(
        "--format",
        type=lambda text: text.strip().lower(),
        choices=["rankfile", "slurm", "cray"],
        help="print the order as an Open MPI rankfile, a Slurm host file or Cray's MPICH_RANK_ORDER",
    )
    parser.add_argument("--hosts", metavar="NAMES", help="the new job's nodes, separated by commas or white space")
    shared.add_reading(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.views.run.placement import order_of
    from ipmviz.views.run.rank_orders import FORMATS

    if arguments.hosts is not None and arguments.format not in ("rankfile", "slurm"):
        raise InputError(
            "Only a rankfile and a Slurm host file name hosts; give such a --format, or leave out --hosts."
        )
    if arguments.hosts is not None and not arguments.hosts.replace(",", " ").strip():
        raise InputError("--hosts is empty; name the new job's nodes, or leave it out.")
    opened = shared.open_log(arguments, arguments.log)
    order = order_of(opened, arguments.ranks_per_node)
    shared.warn(opened)
    if arguments.json:
        show_json({name: getattr(order, name) for name in ("before", "after", "ranks_per_node", "summary", "node")})
    elif arguments.format:
        write(order.file(arguments.format, arguments.hosts or ()))
        say(f"note: {order.summary}")
        unnamed = arguments.format != "cray" and not arguments.hosts
        say(f"note: {FORMATS[arguments.format].use}{' Give the names with --hosts.' if unnamed else ''}")
    else:
        show(order.summary)
        if order.after < order.before:
            show("To get the order as a file, add --format rankfile, slurm or cray.")
    return 0

"""The command line: arguments in, a workspace call, text out."""

import os
import sys
from collections.abc import Sequence

from ipmviz.cli.arguments import parse
from ipmviz.cli.terminal import BAD_INPUT, INTERRUPTED, say
from ipmviz.errors import MENDABLE, explain


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(sys.argv[1:] if argv is None else argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except MENDABLE as error:
        say(f"ipmviz: {explain(error)}")
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return status

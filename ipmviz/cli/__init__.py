"""The command line: arguments in, a workspace call, text out."""

import gc
import os
import sys
from collections.abc import Sequence

from ipmviz.cli.arguments import parse
from ipmviz.cli.terminal import BAD_INPUT, INTERRUPTED, say
from ipmviz.errors import RECOVERABLE, explain


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(10_000)  # at Python's default, a tenth of a short command goes to collecting during imports
    arguments = parse(sys.argv[1:] if argv is None else argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except RECOVERABLE as error:
        say(f"ipmviz: {explain(error)}")
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return status

"""A process that computes requests for the server, one at a time.

It is a fresh interpreter, because a forked one hangs once the server has used OpenMP. It needs no file, socket or
semaphore, so neither a full disk nor a long TMPDIR stops it. It ends when the server does.
"""

import importlib
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from ipmviz.errors import MENDABLE, InputError, explain
from ipmviz.parallel import Pool, Progress
from ipmviz.workspace.results import Request

STOPPED = "The work was stopped, most likely for lack of memory; try again with fewer runs."
FAILED = "The work failed on an error in ipmviz; the server's log has the details."
REPORT_SECONDS = 0.1


class Worker:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def compute(self, request: Request, progress: Progress) -> Any:
        try:
            self._connection.send(request)
            while True:
                match self._connection.recv():
                    case "progress", *report:
                        progress(*report)
                    case "problem", sentence:
                        raise InputError(sentence)
                    case "result", value:
                        return value
        except (EOFError, OSError):
            self.kill()
            raise InputError(STOPPED) from None

    def kill(self) -> None:
        """With the processes that it started."""
        if self.alive:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def close(self) -> None:
        self.kill()
        self._process.communicate()
        self._connection.close()


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)  # nothing is ever written to it
    os._exit(0)


def _serve(connection: Connection) -> None:
    reported = 0.0

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal reported
        if done == 0 or time.monotonic() - reported > REPORT_SECONDS:
            reported = time.monotonic()
            connection.send(("progress", stage, done, total))

    while True:
        request = connection.recv()
        try:
            connection.send(("result", request.get(Pool(progress=progress))))
        except MENDABLE as error:
            connection.send(("problem", explain(error)))
        except Exception:
            traceback.print_exc()
            connection.send(("problem", FAILED))


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    importlib.import_module("ipmviz.workspace.identifying")  # now, while no job waits for it
    with suppress(EOFError, BrokenPipeError):
        _serve(Connection(int(sys.argv[1])))

"""Run a command so that every MPI rank that it starts loads the recorder, and find out what came of it."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ipmviz.errors import InputError
from ipmviz.logs.recorded.format_2.blocks import is_live, job_fields
from ipmviz.model.text import masked
from ipmviz.record import destination
from ipmviz.record.building import PRELOAD, WRAPPER

# MPICH's launcher and srun pass the environment to every node. Open MPI's does not, but can be told to start each
# rank through a program: these are that setting's names in versions 4 and 5.
_OPEN_MPI_AGENTS = ("OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent")
_PASSED_ON = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGINT, signal.SIGQUIT)
_FROM_THE_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
# A job that was killed does not wait for its log, which follows within moments.
_SECONDS_FOR_A_LOG, _SECONDS_FOR_ITS_END = 0.5, 5


@dataclass(frozen=True)
class Outcome:
    """`logs` has one file per job that the command started. If it is `explained`, the recorder has said why not."""

    status: int
    logs: tuple[Path, ...]
    explained: bool


def check_command(command: Sequence[str]) -> None:
    if shutil.which(command[0]) is None:
        raise InputError(
            f"The command {masked(command[0])} was not found or cannot be run; check its name and your modules."
        )


def run_recorded(command: Sequence[str], recorder: Path, pattern: str) -> Outcome:
    """`recorder` is a folder that `building` has filled, and `pattern` one that `destination` has chosen."""
    before = {path: _identity(path) for path in destination.candidates(pattern)}
    # Beside the build, the note is within reach of any node that can load the recorder. Its name marks our logs.
    note = recorder / f".note-{uuid.uuid4().hex}"
    with _plainly_named(recorder / WRAPPER) as wrapper:
        settings = {"OMPI_IPMVIZ_LOG": pattern, "OMPI_IPMVIZ_NOTE": str(note)} | _preloading(recorder)
        settings |= {name: _in_front(name, str(wrapper), " ") for name in _OPEN_MPI_AGENTS}
        status = run(command, os.environ | settings)
    if explained := note.exists():
        note.unlink()

    ended = time.monotonic()
    while True:
        heads = {path: _head(path) for path in destination.candidates(pattern) if _identity(path) != before.get(path)}
        ours = {path: is_live(head) for path, head in heads.items() if job_fields(head).get("token") == note.name}
        patience = _SECONDS_FOR_ITS_END if any(ours.values()) else _SECONDS_FOR_A_LOG if status and not ours else 0
        if time.monotonic() - ended >= patience:
            return Outcome(status, tuple(sorted(ours, key=lambda path: (len(path.name), path))), explained)
        time.sleep(0.02)


def run(command: Sequence[str], environment: Mapping[str, str] | None = None) -> int:
    """The exit status, as a shell gives it. Signals reach the command, which decides when to end."""
    child: subprocess.Popen | None = None
    early: list[int] = []

    def pass_on(number: int, _frame: object) -> None:
        if child is None:
            early.append(number)
        # The terminal has signalled the command too, and a second Ctrl+C makes mpirun leave without cleaning up.
        elif number not in _FROM_THE_KEYBOARD or not _in_the_foreground():
            child.send_signal(number)

    # The command must inherit that a signal is ignored, as under nohup, so those get their handler after its start.
    ignored = [number for number in _PASSED_ON if signal.getsignal(number) == signal.SIG_IGN]
    with _handled([number for number in _PASSED_ON if number not in ignored], pass_on):
        child = subprocess.Popen(command, env=environment, close_fds=False)
        with _handled(ignored, pass_on):
            for number in early:
                child.send_signal(number)
            status = child.wait()
    return status if status >= 0 else 128 - status


@contextmanager
def _handled(numbers: Sequence[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def _in_the_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _in_front(variable: str, value: str, separator: str) -> str:
    return separator.join(filter(None, [value, os.environ.get(variable)]))


def _preloading(recorder: Path) -> dict[str, str]:
    if re.search("[:;]", str(recorder)):
        raise InputError(
            f"The system cannot preload from {recorder}, because of its colon or semicolon; choose another --workspace."
        )
    if " " not in str(recorder):
        return {"LD_PRELOAD": _in_front("LD_PRELOAD", str(recorder / PRELOAD), ":")}
    # LD_PRELOAD is cut at spaces, and LD_LIBRARY_PATH is not.
    return {
        "LD_PRELOAD": _in_front("LD_PRELOAD", PRELOAD, ":"),
        "LD_LIBRARY_PATH": _in_front("LD_LIBRARY_PATH", str(recorder), ":"),
    }


@contextmanager
def _plainly_named(wrapper: Path) -> Iterator[Path]:
    """Open MPI cuts its agent's name at spaces and hands it to a remote shell, so an awkward path needs a link."""
    if not re.search(r"""[\s"'`$\\!]""", str(wrapper)):
        yield wrapper
        return
    with tempfile.TemporaryDirectory(prefix="ipmviz-", dir="/tmp") as folder:
        Path(folder, WRAPPER).symlink_to(wrapper)
        yield Path(folder, WRAPPER)


def _identity(log: Path) -> tuple[int, int] | None:
    try:
        found = log.stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns


def _head(log: Path) -> bytes:
    with suppress(OSError), log.open("rb") as file:
        return file.read(1024)
    return b""


def is_static(word: str) -> bool:
    """Whether this names a program without a dynamic loader, whose path would follow the ELF headers."""
    path = shutil.which(word) or shutil.which(word, path=".")
    if path is None or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as program:
        head = program.read(4096)
    return head.startswith(b"\x7fELF") and b"/ld" not in head

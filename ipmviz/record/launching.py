"""Run a command so that every MPI rank that it starts loads the recorder, and find out what came of it."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from ipmviz.errors import InputError
from ipmviz.model.text import masked
from ipmviz.record.building import PRELOAD, WRAPPER

# MPICH's launcher and srun pass the environment to every node. Open MPI's does not, but can be told to start each
# rank through a program: these are that setting's names in versions 4 and 5.
_OPEN_MPI_AGENTS = ("OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent")
_PASSED_ON = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGINT, signal.SIGQUIT)
_FROM_THE_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)


class Trouble(Enum):
    """Why there is no log."""

    UNWRITABLE = auto()  # which the recorder has said itself
    UNFINISHED = auto()
    OTHER_MPI = auto()  # the detail is the program's MPI library
    NOT_LOADED = auto()  # the detail is the loader's message
    STATIC = auto()  # the detail is the program
    NO_MPI = auto()


@dataclass(frozen=True)
class Outcome:
    """`logs` has one file per job that the command ran to its end."""

    status: int
    logs: tuple[Path, ...]
    trouble: Trouble | None = None
    detail: str = ""


def check_command(command: Sequence[str]) -> None:
    if shutil.which(command[0]) is None:
        raise InputError(
            f"The command {masked(command[0])} was not found or cannot be run; check its name and your modules."
        )


def run_recorded(command: Sequence[str], recorder: Path, log: Path) -> Outcome:
    """`recorder` is a folder that `building` has filled, and `log` is absolute."""
    before = _identity(log)
    # Beside the build, the notes are within reach of any node that can load the recorder.
    with (
        tempfile.TemporaryDirectory(prefix=".notes-", dir=recorder, ignore_cleanup_errors=True) as notes,
        _plainly_named(recorder / WRAPPER) as wrapper,
    ):
        settings = {"OMPI_IPMVIZ_LOG": str(log), "OMPI_IPMVIZ_NOTES": notes} | _preloading(recorder)
        settings |= {name: _in_front(name, str(wrapper), " ") for name in _OPEN_MPI_AGENTS}
        status = run(command, os.environ | settings)
        noted = {note.name: note.read_text(errors="replace") for note in Path(notes).iterdir()}

    written = sorted(int(name.removeprefix("job-")) for name, text in noted.items() if text == "written")
    logs = tuple(log if job == 1 else Path(f"{log}.{job}") for job in written)
    if not noted and _identity(log) not in (None, before):  # the nodes may read the cache, but not write to it
        logs = (log,)
    return Outcome(status, logs) if logs else Outcome(status, (), *_trouble(noted, command))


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


def _trouble(noted: Mapping[str, str], command: Sequence[str]) -> tuple[Trouble, str]:
    if "failed" in noted.values():
        return Trouble.UNWRITABLE, ""
    if "job-1" in noted:
        return Trouble.UNFINISHED, ""
    for name, trouble in (("other-mpi", Trouble.OTHER_MPI), ("not-loaded", Trouble.NOT_LOADED)):
        if name in noted:
            return trouble, noted[name]
    static = [word for word in command if _is_static(word)]
    return (Trouble.STATIC, static[0]) if static else (Trouble.NO_MPI, "")


def _is_static(word: str) -> bool:
    """Whether this names a program without a dynamic loader, whose path would follow the ELF headers."""
    path = shutil.which(word) or shutil.which(word, path=".")
    if path is None or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as program:
        head = program.read(4096)
    return head.startswith(b"\x7fELF") and b"/ld" not in head

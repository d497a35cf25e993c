"""Where a job's log goes."""

import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from ipmviz.errors import InputError


def choose(asked: Path | None, command: Sequence[str]) -> Path:
    """An absolute path without links, since the log is renamed into place."""
    if asked is None:
        programs = [word for word in command[1:] if shutil.which(word) or shutil.which(word, path=".")]
        name = Path(programs[0] if programs else command[0]).name
        return Path.cwd() / f"{name[:100]}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.ipmviz"
    log = os.path.realpath(asked)
    if os.path.isfile(log) and log in map(os.path.realpath, command):
        raise InputError(f"The log would overwrite {asked}, which the command uses; give -o another file.")
    return Path(log)


def obstacle(log: Path) -> str:
    """Why the log cannot be written, as far as that shows before the job starts."""
    if os.path.exists(log) and not os.path.isfile(log):
        return "it is not a regular file"
    try:
        tempfile.TemporaryFile(dir=log.parent).close()
    except OSError as error:
        return error.strerror or str(error)
    return ""

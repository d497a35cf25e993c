"""Where a job's log goes. The recorder itself fills in the fields of a name, such as %j, and settles clashes."""

import glob
import os
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from ipmviz.errors import InputError

_FIELD = re.compile("(%[jskux%])")


def choose(asked: Path | None, command: Sequence[str]) -> str:
    """The pattern of an absolute path."""
    folder = str(Path.cwd()).replace("%", "%%")
    if asked is None:
        programs = [word for word in command[1:] if shutil.which(word) or shutil.which(word, path=".")]
        name = Path(programs[0] if programs else command[0]).name[:100].replace("%", "%%")
        return f"{folder}/{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.ipmviz"
    log = os.path.realpath(asked)
    if os.path.isfile(log) and log in map(os.path.realpath, command):
        raise InputError(f"The log would overwrite {asked}, which the command uses; give -o another file.")
    return log.replace("%", "%%") if asked.is_symlink() else os.path.join(folder, asked)


def obstacle(pattern: str) -> str:
    """Why the log cannot be written, as far as that shows before the job starts."""
    log, folder = _without_fields(pattern), _without_fields(os.path.dirname(pattern))
    if log and os.path.exists(log) and not os.path.isfile(log):
        return "it is not a regular file"
    try:
        if folder:
            tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return error.strerror or str(error)
    return ""


def candidates(pattern: str) -> list[Path]:
    """The files that may be logs of this name, with any number or date that the recorder has added."""
    parts = _FIELD.split(pattern)
    wild = "".join("%" if part == "%%" else "*" if _FIELD.fullmatch(part) else glob.escape(part) for part in parts)
    return [Path(path) for path in glob.glob(wild + "*", include_hidden=True) if os.path.isfile(path)]


def _without_fields(pattern: str) -> str:
    """Empty if it has any."""
    return "" if set(_FIELD.findall(pattern)) - {"%%"} else pattern.replace("%%", "%")

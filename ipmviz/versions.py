"""Versions that follow from the code, so that no stored result outlives the code that made it."""

import functools
import hashlib
import re
from pathlib import Path

from ipmviz.bundled import PACKAGE

# An import, or a module that a table names in a string.
_MENTION = re.compile(r"ipmviz((?:\.\w+)*)(?: import (\([^)]*\)|[^\n#]*))?")


@functools.cache
def code_version(module: str) -> str:
    """A hash of the source of `module` and of every module of this package that it uses, however indirectly."""
    files: set[Path] = set()
    waiting = [_file(module.removeprefix("ipmviz"))]
    while waiting:
        file = waiting.pop()
        if file not in files and file.is_file():
            files.add(file)
            waiting += _used_by(file)
    return hashlib.sha256(b"".join(_digest(file) for file in sorted(files))).hexdigest()[:16]


def release(module: str) -> str:
    """For people: the package's version, and enough of the module's to tell two builds apart."""
    from importlib.metadata import version  # slow to import

    return f"{version('ipmviz')}+{code_version(module)[:7]}"


def _file(dotted: str) -> Path:
    return PACKAGE / f"{dotted.strip('.').replace('.', '/')}.py"


@functools.cache
def _digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


@functools.cache
def _used_by(file: Path) -> list[Path]:
    """An imported name may be a module or not, so some of these files do not exist."""
    files = []
    for module, names in _MENTION.findall(file.read_text("utf-8")):
        files += [_file(module), *(_file(f"{module}.{name}") for name in re.findall(r"\w+", names))]
    return files

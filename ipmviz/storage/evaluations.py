"""The evaluations that a library keeps, so that they outlast the cache and an upgrade.

`codec` stores the names of classes and fields. So `Earlier`, `Evaluation` and their parts may move, and may gain
fields with defaults, but must keep their names. The libraries in `tests` have evaluations that must stay readable.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ipmviz import codec
from ipmviz.classify.evaluation.results import Evaluation, EvaluationSettings
from ipmviz.errors import InputError
from ipmviz.storage import files
from ipmviz.storage.library import Library

MOST_KEPT = 40
_TOKEN = re.compile("[0-9a-f]{32}")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Earlier:
    """`version` is that of the ipmviz that made it. `collection` and `codes` are how its runs were chosen."""

    token: str
    made: float
    version: str
    runs: int
    settings: EvaluationSettings
    collection: str
    codes: tuple[str, ...]


def listed(library: Library) -> list[Earlier]:
    """Newest first."""
    found = (_read(path, Earlier) for path in _folder(library).glob("*.about"))
    return sorted(filter(None, found), key=lambda earlier: -earlier.made)


def damaged(library: Library) -> list[Path]:
    """The files of evaluations that cannot be listed."""
    return [path for path in _folder(library).glob("*.about") if not _read(path, Earlier)]


def read(library: Library, token: str) -> Evaluation | None:
    return _read(_folder(library) / f"{token}.result", Evaluation) if _TOKEN.fullmatch(token) else None


def write(library: Library, earlier: Earlier, evaluation: Evaluation) -> None:
    """A library that cannot be written only loses its history."""
    with suppress(OSError):
        folder = files.private_folder(_folder(library))
        for suffix, value in (("result", evaluation), ("about", earlier)):
            files.replace(folder / f"{earlier.token}.{suffix}", codec.dumps(value), library.incoming)
        for old in listed(library)[MOST_KEPT:]:
            for suffix in ("about", "result"):
                (folder / f"{old.token}.{suffix}").unlink(missing_ok=True)


def _folder(library: Library) -> Path:
    return library.root / "evaluations"


def _read(path: Path, kind: type[Value]) -> Value | None:
    with suppress(OSError, codec.DamagedError, InputError):
        if isinstance(value := codec.loads(path.read_bytes(), kind), kind):
            return value
    return None

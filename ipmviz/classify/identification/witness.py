"""What the executable says of a run's code. It is a second witness beside the verdict, and has no say in that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from ipmviz.model.run import INTERPRETERS, Facts


@dataclass(frozen=True)
class Executable:
    name: str = ""
    build: str = ""
    libraries: tuple[str, ...] = ()

    @classmethod
    def of(cls, facts: Facts) -> "Executable":
        return cls(facts.executable.rpartition("/")[2], facts.build, tuple(filter(None, facts.libraries.split(","))))

    @property
    def identity(self) -> str:
        """The same for runs of one program, or empty: an interpreter's hash is the same for every script."""
        return "" if INTERPRETERS.fullmatch(self.name) else self.build


class Ground(Enum):
    SAME_BUILD = auto()
    OWN_LIBRARY = auto()  # one that is named after the code, and that all its runs load


@dataclass(frozen=True)
class Testimony:
    """The executable is that of these `codes`. There are several if it is labelled in several ways."""

    codes: tuple[str, ...]
    ground: Ground
    library: str = ""


class Witness:
    def __init__(self, executables: Sequence[Executable], codes: Sequence[str]) -> None:
        self._by_build: dict[str, set[str]] = {}
        shared: dict[str, set[str]] = {}
        for executable, code in zip(executables, codes, strict=True):
            if executable.identity:
                self._by_build.setdefault(executable.identity, set()).add(code)
                stems = set(map(_stem, executable.libraries))
                shared[code] = shared.get(code, stems) & stems
        self._by_library = {stem: code for code, stems in shared.items() for stem in stems if stem == _stem(code)}

    def ask(self, executable: Executable) -> Testimony | None:
        if codes := self._by_build.get(executable.identity):
            return Testimony(tuple(sorted(codes)), Ground.SAME_BUILD)
        for library in executable.libraries:
            if code := self._by_library.get(_stem(library)):
                return Testimony((code,), Ground.OWN_LIBRARY, library)
        return None


def _stem(library: str) -> str:
    """`gromacs` for libgromacs_mpi.so.7."""
    return re.split(r"[-_.]", library.casefold().removeprefix("lib"))[0]

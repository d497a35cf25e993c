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
    UNLIKE = auto()  # neither its build, its name nor its libraries are those of the code that it was taken for


@dataclass(frozen=True)
class Testimony:
    """The executable is that of these `codes`. There are several if it is labelled in several ways."""

    codes: tuple[str, ...]
    ground: Ground
    library: str = ""


class Witness:
    """A code's library may also come with another, as PT-Scotch's does with PETSc. So it counts only if it is the
    first that a program loads, or if the program is named as the code's are.
    """

    def __init__(self, executables: Sequence[Executable], codes: Sequence[str]) -> None:
        self._by_build: dict[str, set[str]] = {}
        self._names: set[tuple[str, str]] = set()
        shared: dict[str, set[str]] = {}
        for executable, code in zip(executables, codes, strict=True):
            if executable.identity:
                self._by_build.setdefault(executable.identity, set()).add(code)
                self._names.add((code, _stem(executable.name)))
                stems = set(map(_stem, executable.libraries))
                shared[code] = shared.get(code, stems) & stems
        self._by_library = {stem: code for code, stems in shared.items() for stem in stems if stem == code.casefold()}

    def ask(self, executable: Executable, taken_for: str = "") -> Testimony | None:
        if codes := self._by_build.get(executable.identity):
            return Testimony(tuple(sorted(codes)), Ground.SAME_BUILD)
        for place, library in enumerate(executable.libraries):
            code = self._by_library.get(_stem(library))
            if code and (place == 0 or (code, _stem(executable.name)) in self._names):
                return Testimony((code,), Ground.OWN_LIBRARY, library)
        names = {name for code, name in self._names if code == taken_for}
        unlike = executable.identity and names and _stem(executable.name) not in names
        return Testimony((), Ground.UNLIKE) if unlike else None


def _stem(library: str) -> str:
    """`gromacs` for libgromacs_mpi.so.7."""
    return re.split(r"[-_.]", library.casefold().removeprefix("lib"))[0]

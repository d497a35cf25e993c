"""What every reader offers, and what it is given."""

import hashlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ipmviz.logs.files.content import Content, open_content
from ipmviz.model.run import Run
from ipmviz.parallel import Progress


@dataclass(frozen=True)
class Options:
    """What the user says about a file that does not say it itself. `columns` pairs a role with a column's name."""

    unit: str = ""
    columns: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Log:
    """The files of one run.

    Uploaded and unpacked files are stored under numbers, so `names` has what each is called, relative to the run's
    folder.
    """

    paths: tuple[Path, ...]
    names: tuple[str, ...]
    options: Options = Options()

    @classmethod
    def of(cls, *paths: Path) -> "Log":
        return cls(paths, tuple(path.name for path in paths))


class OpenLog:
    """A log that is being read. Its first file is open already, because a pipe can be opened only once.

    Without `extremes`, nobody needs the fastest and slowest call of an entry, and a reader may leave them unknown.
    """

    def __init__(self, log: Log, stack: ExitStack, progress: Progress, *, hashed: bool, extremes: bool = True) -> None:
        self.log, self.progress, self._hashed, self.extremes = log, progress, hashed, extremes
        self.first = stack.enter_context(open_content(log.paths[0], hashed=hashed))
        self._digests: list[bytes] = []
        self._others = stack.enter_context(closing(self._open_others()))

    def contents(self) -> Iterator[Content]:
        """Each file in turn, once. A reader that hands `log.paths` to a library need not call this."""
        yield self.first
        for content in self._others:  # noqa: UP028 (`yield from` would close it before its file is hashed)
            yield content

    def also_depends_on(self, data: bytes) -> None:
        """The run's id is to cover this too, which is not in the log's files."""
        if self._hashed:
            self._digests.append(hashlib.sha256(data).digest())

    def digests(self) -> list[bytes]:
        """The hash of each unpacked file, however much of it the reader wanted."""
        for _ in self._others:
            pass
        return [self.first.digest(), *self._digests]

    def _open_others(self) -> Generator[Content]:
        for path in self.log.paths[1:]:
            with open_content(path, hashed=self._hashed) as content:
                yield content
                if self._hashed:
                    self._digests.append(content.digest())


@dataclass(frozen=True)
class Reader:
    """One format. `recognises` looks at the beginning of any one file of a run, text or binary."""

    name: str
    recognises: Callable[[Content], bool]
    read: Callable[[OpenLog], Run]
    # For a run of several files: from a file's name, the run's folder and the stem that its files share.
    run_of: Callable[[PurePosixPath], tuple[PurePosixPath, str]] | None = None
    # Whether that stem names the run. If not, the only run in a folder has the folder's name.
    named_by_stem: bool = False
    # Whether the format is known only by its layout. Such a reader is asked last, and only about text.
    by_layout: bool = False
    # If there are any, a file inside a folder or an archive counts only if its name has one of these.
    suffixes: tuple[str, ...] = ()
    # Whether the format may begin anywhere in a job's output, so that all of such a file is searched for it.
    anywhere: bool = False
    # Whether a true file of this format can be nearly all alike, so that it packs far better than any log.
    repetitive: bool = False
    # For a file that stands for its whole run: from its path, the run's other files and folders. Else nothing.
    companions: Callable[[Path], list[Path]] = lambda path: []
    # From a file's first bytes, whether a running job keeps replacing it. Such a file is whole at any time.
    is_live: Callable[[bytes], bool] = lambda head: False

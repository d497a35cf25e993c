"""Which files of a watched folder are ready to be read: those that are new or changed, and have stopped changing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ipmviz.errors import RECOVERABLE
from ipmviz.logs.files import folder_states
from ipmviz.logs.files.archives import member_name
from ipmviz.logs.files.content import open_content
from ipmviz.logs.files.folder_states import State
from ipmviz.logs.readers import READERS

RETRY_SECONDS = 60
REFRESH_SECONDS = 60  # of a running job
# A running job's output is searched again each time that it pauses. This keeps that to a small share of the time.
REREAD_BYTES_PER_SECOND = 5e6

# A reader, and the folder and stem of a run that it would make of several files.
_Family = tuple[str, PurePosixPath, str]


class Settling:
    """Times are those of this machine's monotonic clock, since a file server's clock may be far off."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self._folder, self._seconds = folder, seconds
        self._changed: dict[str, tuple[State, float]] = {}  # and when the file is ready, if it stays so
        self._retries: dict[str, tuple[int, float]] = {}  # how many there were, and when the next is due
        self._families: dict[str, list[_Family]] = {}
        self._members: dict[_Family, set[str]] = defaultdict(set)

    def ready(self, files: Mapping[str, State], read: Mapping[str, State], now: float) -> set[str]:
        """Of the `files` as they are now, given their states when they were last `read`."""
        before, self._changed = self._changed, {}
        for name, state in files.items():
            if state == read.get(name):
                continue
            if name in before and before[name][0] == state:
                self._changed[name] = before[name]
            elif self._is_live(name):
                wait = REFRESH_SECONDS if name in self._retries else self._seconds
                self._changed[name] = state, before[name][1] if name in before else now + wait
                self._retries.pop(name, None)
            else:
                reread = read[name][0] / REREAD_BYTES_PER_SECOND if name in read else 0
                self._changed[name] = state, now + self._seconds + (reread if reread > 1 else 0)
                self._retries.pop(name, None)
        due = {name for name in self._changed if name not in self._retries}
        due |= {name for name, (_, time) in self._retries.items() if time <= now and name in files}
        return {name for name in due if name not in self._changed or self._changed[name][1] <= now}

    def retry(self, name: str, now: float, *, at_once: bool = False) -> None:
        """A failure may pass, as that of a full disk does. Each wait is twice as long as the last."""
        count = self._retries.get(name, (0, 0))[0]
        self._retries[name] = (count, now) if at_once else (count + 1, now + RETRY_SECONDS * 2**count)

    def read_again(self, name: str, now: float) -> None:
        """The log of a running job, even if it stays the same."""
        self._retries[name] = 0, now + REFRESH_SECONDS

    def done(self, name: str) -> None:
        self._retries.pop(name, None)

    def whole_runs(self, names: Iterable[str], files: Mapping[str, State], now: float) -> Iterator[list[str]]:
        """Each file with the others of its run, unless one of them is still being written."""
        self._index(files)
        handled: set[str] = set()
        for name in sorted(names):
            if name not in handled:
                run = sorted(self._run_of(name))
                handled.update(run)
                if all(self._is_still(one, files[one], now) for one in run):
                    yield run

    def _is_live(self, name: str) -> bool:
        """A running job replaces its log more often than a file could settle, but that log is whole at any time."""
        with suppress(OSError), (self._folder / name).open("rb") as file:
            head = file.read(1024)
            return any(reader.is_live(head) for reader in READERS.values())
        return False

    def _is_still(self, name: str, state: State, now: float) -> bool:
        waiting = name in self._changed and self._changed[name][1] > now
        return not waiting and folder_states.is_still(self._folder / name, state)

    def _index(self, files: Mapping[str, State]) -> None:
        for name in self._families.keys() - files.keys():
            for family in self._families.pop(name):
                self._members[family].remove(name)
                if not self._members[family]:
                    del self._members[family]
        for name in files.keys() - self._families.keys():
            path = member_name(name)
            self._families[name] = [(key, *reader.run_of(path)) for key, reader in READERS.items() if reader.run_of]
            for family in self._families[name]:
                self._members[family].add(name)

    def _run_of(self, name: str) -> set[str]:
        """The others are known by their names, since a file that is still empty has no format."""
        for family in self._families[name]:
            if len(self._members[family]) > 1:
                with suppress(*RECOVERABLE), open_content(self._folder / name) as content:
                    if READERS[family[0]].recognises(content):
                        return self._members[family]
        return {name}

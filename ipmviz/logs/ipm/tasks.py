"""Cut the stream of an IPM log into its ranks' <task> elements."""

import bisect
import functools
import re
from dataclasses import dataclass, field

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.ipm import fields
from ipmviz.logs.ipm.markup import ATTRIBUTE, TAG_REST, attributes, real, text
from ipmviz.model.conventions import NO_REGION, PATH_SEPARATOR

# Finding the next whole task costs a pass over the buffer, so a file of nothing but damage is given up.
MOST_DAMAGED = 1000

_BETWEEN = re.compile(rb"<(!--|task(?=\s)|taskcopy|ipm_job_profile(?=[\s>])|/ipm_job_profile\s*>)")
_INSIDE = re.compile(
    rb"<(!--|/task\s*>|/region\s*>|(?:task|job|host|perf|switch|cmdline|env|region|func|counter|hash)(?=[\s>/]))"
)
_NEXT_TASK = re.compile(rb"<task\s[^<>]{0,2000}mpi_rank|</ipm_job_profile\s*>")
_TASK_BOUNDARY = re.compile(rb"</task\s*>\s*<task\s")
_TAG = re.compile(TAG_REST)
_SHORT_TAG = 4096
# As IPM prints them: a label or a path may hold quotes and angle brackets.
_RAW_REGION = re.compile(rb' label="([^\n]{0,512}?)"(?= nexits="\d+" wtime=)')
_RAW_PATH = re.compile(rb' realpath="[^\n]{0,8192}?"(?: md5sum="\w*")? >')
_FUNCS = re.compile(rb"(?:<func\s[^<]*</func\s*>\s*)+")
_IGNORABLE = re.compile(rb"<!--[^<]*-->|[\s\x00\x1a]+")


class _BrokenError(Exception):
    """The task does not go on as it should: it is damaged, or the buffer ends inside it."""


@dataclass
class Task:
    """One rank's element. Its entries and totals stay unparsed, to be read in bulk."""

    rank: int
    size: int
    tags: dict[bytes, dict[bytes, bytes]]
    texts: dict[bytes, bytes] = field(default_factory=dict)
    region_paths: dict[int, str] = field(default_factory=lambda: {0: NO_REGION})
    regions: list[tuple[int, str, str, str, float, float]] = field(default_factory=list)
    counters: list[tuple[int, str, str, float]] = field(default_factory=list)
    totals: list[tuple[str, bytes]] = field(default_factory=list)  # a region's path and its <func> elements
    entries: memoryview | None = None


class Scanner:
    """Finds the whole tasks of the first profile, a chunk's worth at a time, and notes how the file ended."""

    def __init__(self) -> None:
        self.rest = b""  # what is not read yet, as a rule the start of a task
        self.opened = self.closed = self.trailing = self.cut_in_task = False
        self.damaged = 0
        self._size = 0
        self._ranks: set[int] = set()
        self.repeated: set[int] = set()

    @property
    def ended(self) -> bool:
        return self.closed or self.damaged > MOST_DAMAGED

    def feed(self, chunk: bytes) -> list[Task]:
        tasks: list[Task] = []
        buffer = self.rest + chunk
        self.rest = buffer[self._scan(buffer, tasks) :]
        if not self.ended:
            limits.check_line(len(self.rest), "one rank's record")
        return tasks

    def adopt(self, start: bytes, other: "Scanner") -> bool:
        """Go on from where `other` is, if that was fed `start` and the next chunk, and found what this one would."""
        plain = not (other.opened or other.closed or other.damaged) and other._size in (0, self._size)
        new = self._ranks.isdisjoint(other._ranks) and len(self._ranks) + len(other._ranks) < self._size
        if adopted := plain and new and start == self.rest:
            self._ranks |= other._ranks
            self.rest = other.rest
        return adopted

    def finish(self, following: bytes) -> None:
        """At the end of the file, or with the chunk that follows the end of the profile."""
        if self.closed:
            self.trailing = bool(_IGNORABLE.sub(b"", self.rest + following))
        else:
            self.cut_in_task = b"<task" in self.rest

    def _scan(self, buffer: bytes, tasks: list[Task]) -> int:
        """Take the buffer's whole tasks, and return where the unread part begins."""
        position, table_ends = 0, fields.find_all(buffer, b"</hash")
        while self.damaged <= MOST_DAMAGED and (token := _BETWEEN.search(buffer, position)):
            name = token[1]
            if name == b"taskcopy":
                raise InputError(
                    "The log uses <taskcopy>, which is not supported; record it with an IPM built without that option."
                )
            if name.startswith(b"/"):
                self.closed = True
                return token.end()
            if name == b"ipm_job_profile":
                if self._ranks:  # another log, appended to one that was cut off
                    self.closed = True
                    return token.start()
                self.opened, position = True, token.end()
                continue
            if name == b"task" and self._ranks and len(self._ranks) == self._size:
                self.closed = True
                return token.start()
            try:
                if name == b"!--":
                    position = _after(buffer, b"-->", token.end())
                else:
                    task, position = _task(buffer, token.end(), table_ends)
                    self._admit(task, tasks)
            except _BrokenError:
                following = _NEXT_TASK.search(buffer, token.end())
                if following is None or name == b"!--":
                    return token.start()
                self.damaged += 1
                position = following.start()
        return position

    def _admit(self, task: Task, tasks: list[Task]) -> None:
        self._size = self._size or limits.check_ranks(task.size)
        if task.size != self._size:
            self.damaged += 1
        elif task.rank in self._ranks:
            self.damaged += 1
            self.repeated.add(task.rank)
        else:
            self._ranks.add(task.rank)
            tasks.append(task)


def _task(buffer: bytes, position: int, table_ends: list[int]) -> tuple[Task, int]:
    header, empty, position = _tag(buffer, position)
    rank, size = _whole(header.get(b"mpi_rank")), _whole(header.get(b"mpi_size"))
    if rank >= size:
        raise _BrokenError
    task = Task(rank, size, {b"task": header})
    open_regions: list[str] = []
    while not empty:
        token = _INSIDE.search(buffer, position)
        if token is None or token[1] == b"task":
            raise _BrokenError
        name, position = token[1], token.end()
        if name.startswith(b"/task"):
            break
        if name.startswith(b"/region"):
            del open_regions[-1:]
        elif name == b"!--":
            position = _after(buffer, b"-->", position)
        elif name == b"region":
            position = _region(buffer, position, task, open_regions)
        elif name == b"func":
            if funcs := _FUNCS.match(buffer, token.start()):
                position = funcs.end()
                task.totals.append((open_regions[-1] if open_regions else NO_REGION, funcs[0]))
        elif name == b"hash":
            position = _table(buffer, position, task, table_ends)
        else:
            position = _element(buffer, position, name, task, open_regions)
    return task, position


def _region(buffer: bytes, position: int, task: Task, open_regions: list[str]) -> int:
    raw = _RAW_REGION.match(buffer, position)
    tag, empty, position = _tag(buffer, raw.end() if raw else position)
    label = text(raw[1] if raw else tag.get(b"label", b""))
    by_position = 0 if label == NO_REGION else len(task.region_paths)
    parent = open_regions[-1] if open_regions else ""
    path = parent + PATH_SEPARATOR + label if parent else label
    task.region_paths[_whole(tag[b"id"]) if b"id" in tag else by_position] = path
    task.regions.append((task.rank, path, label, parent, real(tag.get(b"wtime")), real(tag.get(b"mtime"))))
    if not empty:
        open_regions.append(path)
    return position


def _table(buffer: bytes, position: int, task: Task, ends: list[int]) -> int:
    """Scanning a table takes as long as parsing it, so its own reader finds a lost end tag."""
    tag, empty, start = _start_tag(buffer, position)
    following = bisect.bisect_left(ends, start)
    if not empty and following == len(ends):
        raise _BrokenError
    end = start if empty else ends[following]
    task.tags[b"hash"], task.entries = tag, memoryview(buffer)[start:end]
    return end


def _element(buffer: bytes, position: int, name: bytes, task: Task, open_regions: list[str]) -> int:
    """An element with no child that matters here. Its text may hold anything, even markup."""
    tag, empty, start = _start_tag(buffer, position)
    end = start if empty else buffer.find(b"</" + name, start)
    if end < 0 or (end - start > 12 and _TASK_BOUNDARY.search(buffer, start, end)):
        raise _BrokenError
    if name == b"counter":
        region = open_regions[-1] if open_regions else ""
        task.counters.append((task.rank, region, text(tag.get(b"name", b"")), real(buffer[start:end])))
    elif name != b"env":  # may hold secrets
        task.tags[name], task.texts[name] = tag, buffer[start:end]
    return end


def _start_tag(buffer: bytes, position: int) -> tuple[dict[bytes, bytes], bool, int]:
    try:
        return _tag(buffer, position)
    except _BrokenError:
        path = _RAW_PATH.match(buffer, position)
        if path is None:
            raise
        return {}, False, path.end()


def _tag(buffer: bytes, position: int) -> tuple[dict[bytes, bytes], bool, int]:
    end = buffer.find(b">", position, position + _SHORT_TAG) + 1
    if plain := _plain_tag(buffer[position:end]):
        return *plain, end
    tag = _TAG.match(buffer, position)
    if tag is None:
        raise _BrokenError
    return attributes(tag[1]), bool(tag[2]), tag.end()


@functools.lru_cache(64)
def _plain_tag(raw: bytes) -> tuple[dict[bytes, bytes], bool] | None:
    """Most tags are the same from one rank to the next."""
    parts = raw.split(b'"')
    form = _form(b'""'.join(parts[::2])) if len(parts) % 2 else None
    return form and (dict(zip(form[0], parts[1::2], strict=True)), form[1])


@functools.lru_cache(256)
def _form(without_values: bytes) -> tuple[list[bytes], bool] | None:
    """The names in a tag, and whether its element is empty. Every rank has the same tags, so each is checked once."""
    tag = _TAG.fullmatch(without_values)
    if tag is None or b"'" in without_values:
        return None
    return [name for name, _, _ in ATTRIBUTE.findall(tag[1])], bool(tag[2])


def _after(buffer: bytes, mark: bytes, position: int) -> int:
    start = buffer.find(mark, position)
    if start < 0:
        raise _BrokenError
    return start + len(mark)


def _whole(raw: bytes | None) -> int:
    if raw is None or len(raw) > 30 or not raw.strip().isdigit():
        raise _BrokenError
    return int(raw)

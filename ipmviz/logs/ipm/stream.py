"""An IPM log as a stream of parsed batches, on several cores if it is large.

A buffer is the unfinished task of the last chunk, and the next chunk. Where that task begins is easy to guess, so
buffers can be parsed out of turn. Such a result counts only if the guess was right and the buffer held nothing but
whole, new ranks. Any other buffer is scanned again in its turn, so the run never depends on the number of cores.
"""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.files.content import Content
from ipmviz.logs.ipm import ahead
from ipmviz.logs.ipm.batches import Batch, parse, parse_out_of_turn
from ipmviz.logs.ipm.markup import text
from ipmviz.logs.ipm.tasks import Scanner, Task
from ipmviz.logs.ipm.versions import Version

# A worker takes about as long to start as this much takes to read.
LARGE_BYTES = 2**27
# Sending less at a time, a worker would spend much of its time waiting.
JOB_BYTES = 2**23

_Parsed = tuple[Scanner, Batch | None]


@dataclass(frozen=True)
class _Piece:
    """A chunk, after the first `guessed` bytes. `cut` is whether the compressed stream had ended early by then."""

    buffer: bytes
    guessed: int
    cut: bool


class Stream:
    """`scanner` and `cut` say how the file ended, once all batches are taken."""

    def __init__(self, content: Content, extremes: bool) -> None:
        self.scanner, self.cut = Scanner(), False
        self._content, self._chunks, self._extremes = content, content.chunks(), extremes
        self._first: list[Task] = []
        while not self._first and not self.scanner.ended and (chunk := next(self._chunks, None)) is not None:
            self._first = self.scanner.feed(chunk)
        if not self._first:
            raise InputError("The log ends or is damaged before its first whole rank; copy it again or rerun the job.")
        self.first = self._first[0]
        self.version = Version(text(self.first.tags[b"task"].get(b"ipm_version", b"")))

    def batches(self) -> Iterator[Batch]:
        yield parse(self._first, self.version.is_first, self._extremes)
        scanner, self.cut = self.scanner, self._content.cut
        with closing(self._pieces()) as pieces:
            while not scanner.ended or scanner.closed:
                piece, parsed = next(pieces, (None, None))
                self.cut = piece.cut if piece else self._content.cut
                if piece is None or scanner.closed:
                    scanner.finish(piece.buffer[piece.guessed :] if piece else b"")
                    return
                if parsed and scanner.adopt(piece.buffer[: piece.guessed], parsed[0]):
                    if parsed[1]:
                        yield parsed[1]
                elif tasks := scanner.feed(piece.buffer[piece.guessed :]):
                    yield parse(tasks, self.version.is_first, self._extremes)

    def _pieces(self) -> Generator[tuple[_Piece, _Parsed | None], None, None]:
        workers, seen = 0, 0
        for chunk in self._chunks:
            yield _Piece(chunk, 0, self._content.cut), None
            seen += len(chunk)
            large = max(2 * seen, self._content.plain_size) >= LARGE_BYTES
            if large and not self.scanner.ended and (workers := ahead.spare_cores()):
                break
        else:
            return
        failures: list[Exception] = []
        work = partial(parse_out_of_turn, self.version.is_first, self._extremes)
        jobs = ((pieces, [piece.buffer for piece in pieces]) for pieces in self._jobs(failures))
        for pieces, results in ahead.ahead(work, jobs, workers):
            yield from zip(pieces, results or [None] * len(pieces), strict=True)
        if failures:  # only now, since the profile may have ended before the damage
            raise failures[0]

    def _jobs(self, failures: list[Exception]) -> Iterator[list[_Piece]]:
        guess, job = self.scanner.rest, []
        try:
            for chunk in self._chunks:
                job.append(_Piece(buffer := guess + chunk, len(guess), self._content.cut))
                start = buffer.rfind(b"<task")
                guess = buffer[start:] if start >= 0 and len(buffer) - start <= limits.LINE_BYTES else b""
                if sum(len(piece.buffer) for piece in job) >= JOB_BYTES:
                    yield job
                    job = []
        except (InputError, OSError) as error:
            failures.append(error)
        if job:
            yield job

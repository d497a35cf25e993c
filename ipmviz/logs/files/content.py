"""A file's bytes as they were before it was compressed or saved in another encoding."""

import codecs
import hashlib
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import chardet

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.files.compression import UNPACKING_ERRORS, unpacked
from ipmviz.parallel import Progress, silent

HEAD_BYTES = 2**16
CHUNK_BYTES = 2**22
REPORTED_BYTES = 2**24

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_BEYOND_ASCII = bytes(range(128, 256))
_UNCHANGED = ("ascii", "utf-8", None)  # None stands for binary data


class Content:
    """One pass over a file's text as UTF-8 bytes. `head` is its beginning, for recognising it.

    `plain_size` is the size of a file that is not compressed, and 0 if that is not known. `unpacked_size` is how
    much has been read so far. A `repetitive` file may pack beyond the usual ratio.
    """

    def __init__(self, file: IO[bytes], *, hashed: bool = False, size: int = 0, head_bytes: int = HEAD_BYTES) -> None:
        self.cut = False  # whether the compressed stream ended early
        self.repetitive = False
        self._file, self._stream = file, unpacked(file)
        self.compressed = self._stream is not file
        self.plain_size = 0 if self.compressed else size
        # A read that hits the early end of a compressed stream loses its piece, so those pieces are small.
        self._piece = 2**15 if self.compressed else CHUNK_BYTES
        self._digest = hashlib.sha256() if hashed else None
        self.unpacked_size = self._blanks = 0
        self.ends_in_digit = False  # so far; at the end of a file, such a number may be cut short
        self._size = size
        self._progress: Progress = silent
        self._failure: Exception | None = None
        self.raw_head = self._read(head_bytes)
        # The head may end inside a character.
        encoding = chardet.detect(
            self.raw_head.rstrip(_BEYOND_ASCII) if len(self.raw_head) == head_bytes else self.raw_head,
            max_bytes=head_bytes,
            include_encodings=_ENCODINGS,
            no_match_encoding="utf-8",
        )["encoding"]
        self._decoder = None if encoding in _UNCHANGED else codecs.getincrementaldecoder(str(encoding))("replace")
        self.head = self._utf8(self.raw_head).removeprefix(codecs.BOM_UTF8)

    def report_to(self, progress: Progress) -> None:
        """From now on, tell it how many MiB of a large file are read."""
        if self._size >= REPORTED_BYTES:
            self._progress = progress

    def advance(self) -> bool:
        """Move `head` on to the next part of the file, from the start of its own last line. False at the end."""
        following = self._utf8(self._read(CHUNK_BYTES))
        if following:
            self.head = self.head[-HEAD_BYTES:].rpartition(b"\n")[2] + following
        return bool(following)

    def raw_chunks(self) -> Iterator[bytes]:
        """The unpacked bytes of a file that is not text."""
        return itertools.chain([self.raw_head], iter(lambda: self._read(CHUNK_BYTES), b""))

    def chunks(self) -> Iterator[bytes]:
        rest = map(self._utf8, iter(lambda: self._read(CHUNK_BYTES), b""))
        return itertools.chain([self.head], rest)

    def bounded_chunks(self) -> Iterator[bytes]:
        """The chunks, for a reader that holds many lines at once. No line is over the limit."""
        length = 0
        for chunk in self.chunks():
            first = chunk.find(b"\n")
            limits.check_line(length + (len(chunk) if first < 0 else first))
            length = length + len(chunk) if first < 0 else len(chunk) - chunk.rfind(b"\n") - 1
            yield chunk

    def lines(self) -> Iterator[bytes]:
        """Lines with their endings, whichever system wrote them."""
        pending = b""
        for chunk in self.chunks():
            *whole, pending = (pending + chunk).splitlines(keepends=True) or [b""]
            limits.check_line(len(pending))
            yield from whole
        if pending:
            yield pending

    def digest(self) -> bytes:
        """The hash of the whole unpacked file, however much of it the reader wanted."""
        assert self._digest is not None
        while self._read(CHUNK_BYTES):
            pass
        return self._digest.digest()

    def _utf8(self, data: bytes) -> bytes:
        text = self._decoder.decode(data).encode() if self._decoder else data
        if text:
            self.ends_in_digit = text[-1:].isdigit()
        return text

    def _read(self, wanted: int) -> bytes:
        if self._failure:  # a reader that read ahead may have had no need to raise it
            raise self._failure
        pieces = []
        read = getattr(self._stream, "read1", self._stream.read)
        try:
            while wanted > 0 and not self.cut and (piece := read(min(wanted, self._piece))):
                pieces.append(piece)
                wanted -= len(piece)
        except EOFError:
            self.cut = True
        except UNPACKING_ERRORS as error:
            damaged = InputError("The compressed data are damaged; copy or compress the file again.")
            self._failure = error if getattr(error, "errno", None) else damaged
            raise self._failure from None
        data = b"".join(pieces)
        self.unpacked_size += len(data)
        self._blanks = self._blanks + len(data) if data.isspace() else 0
        self._check_limits()
        if self._digest:
            self._digest.update(data)
        if data and self._progress is not silent:
            self._progress("Reading the log, in MiB", self._file.tell() >> 20, self._size >> 20)
        return data

    def _check_limits(self) -> None:
        limits.check_line(self._blanks, "a stretch of blanks")
        if self.unpacked_size > limits.LOG_BYTES:
            raise InputError(
                f"The file unpacks to more than the limit of {limits.LOG_BYTES // 2**30} GiB; "
                "check that it is one job's log."
            )
        if (
            self.unpacked_size > limits.ARCHIVE_RATIO_FROM
            and not self.repetitive
            and self._file.seekable()
            and self.unpacked_size > limits.ARCHIVE_RATIO * self._file.tell()
        ):
            raise InputError(
                f"The file unpacks to over {limits.ARCHIVE_RATIO} times its size; if it is a log, unpack it yourself."
            )


@contextmanager
def open_content(path: Path, *, hashed: bool = False, head_bytes: int = HEAD_BYTES) -> Iterator[Content]:
    with path.open("rb") as file:
        yield Content(file, hashed=hashed, size=path.stat().st_size, head_bytes=head_bytes)

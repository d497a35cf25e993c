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
from ipmviz.logs.compression import UNPACKING_ERRORS, unpacked

HEAD_BYTES = 2**16
CHUNK_BYTES = 2**22

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_UNCHANGED = ("ascii", "utf-8", None)  # None stands for binary data


class Content:
    """One pass over a file's text as UTF-8 bytes. `head` is its beginning, for recognising it.

    `plain_size` is the size of a file that is not compressed, and 0 if that is not known.
    """

    def __init__(self, file: IO[bytes], *, hashed: bool = False, size: int = 0, head_bytes: int = HEAD_BYTES) -> None:
        self.cut = False  # whether the compressed stream ended early
        self._stream = unpacked(file)
        self.compressed = self._stream is not file
        self.plain_size = 0 if self.compressed else size
        # A read that hits the early end of a compressed stream loses its piece, so those pieces are small.
        self._piece = 2**15 if self.compressed else CHUNK_BYTES
        self._digest = hashlib.sha256() if hashed else None
        self._size = 0
        self._failure: Exception | None = None
        self.raw_head = self._read(head_bytes)
        encoding = chardet.detect(
            self.raw_head, max_bytes=head_bytes, include_encodings=_ENCODINGS, no_match_encoding="utf-8"
        )["encoding"]
        self._decoder = None if encoding in _UNCHANGED else codecs.getincrementaldecoder(str(encoding))("replace")
        self.head = self._utf8(self.raw_head).removeprefix(codecs.BOM_UTF8)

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
        return self._decoder.decode(data).encode() if self._decoder else data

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
        self._size += len(data)
        if self._size > limits.LOG_BYTES:
            raise InputError(
                f"The file unpacks to more than the limit of {limits.LOG_BYTES // 2**30} GiB; "
                "check that it is one job's log."
            )
        if self._digest:
            self._digest.update(data)
        return data


@contextmanager
def open_content(path: Path, *, hashed: bool = False, head_bytes: int = HEAD_BYTES) -> Iterator[Content]:
    with path.open("rb") as file:
        yield Content(file, hashed=hashed, size=path.stat().st_size, head_bytes=head_bytes)

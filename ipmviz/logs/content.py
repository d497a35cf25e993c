"""A file's bytes as they were before it was compressed or saved in another encoding."""

import bz2
import codecs
import gzip
import hashlib
import itertools
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from ipmviz.errors import InputError
from ipmviz.logs import limits

HEAD_BYTES = 2**16
CHUNK_BYTES = 2**22

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    b"\x50\x2a\x4d\x18": lambda file: pa.CompressedInputStream(file, "zstd"),  # as pzstd writes it
}
UNPACKING_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)


def unpacked(file: Any) -> IO[bytes]:
    """A buffered binary file, decompressed if its first bytes say so."""
    magic = file.peek(6)
    return next((unpack(file) for start, unpack in _UNPACKERS.items() if magic.startswith(start)), file)


class Content:
    """One pass over a file's text as UTF-8 bytes. `head` is its beginning, for recognising it."""

    def __init__(self, file: IO[bytes], *, hashed: bool = False) -> None:
        self.cut = False  # whether the compressed stream ended early
        self._stream = unpacked(file)
        # A read that hits the early end of a compressed stream loses its piece, so those pieces are small.
        self._piece = CHUNK_BYTES if self._stream is file else 2**15
        self._digest = hashlib.sha256() if hashed else None
        self._size = 0
        self.raw_head = self._read(HEAD_BYTES)
        encoding = _encoding(self.raw_head)
        self._decoder = codecs.getincrementaldecoder(encoding)("replace") if encoding else None
        self.head = self._utf8(self.raw_head).removeprefix(codecs.BOM_UTF8)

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
        pieces = []
        read = getattr(self._stream, "read1", self._stream.read)
        try:
            while wanted > 0 and not self.cut and (piece := read(min(wanted, self._piece))):
                pieces.append(piece)
                wanted -= len(piece)
        except UNPACKING_ERRORS as error:
            if getattr(error, "errno", None):
                raise
            if not isinstance(error, EOFError) and "Truncated" not in str(error):
                raise InputError("The compressed data are damaged; copy or compress the file again.") from None
            self.cut = True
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
def open_content(path: Path, *, hashed: bool = False) -> Iterator[Content]:
    with path.open("rb") as file:
        yield Content(file, hashed=hashed)


def decode(text: bytes) -> str:
    """IPM's header says ISO-8859-1 whatever the bytes are; today they are usually UTF-8."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("cp1252", "replace")


def _encoding(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = head[0:32:2], head[1:32:2]
    if len(odd) == 16 and all(even) and not any(odd):
        return "utf-16-le"
    if len(odd) == 16 and all(odd) and not any(even):
        return "utf-16-be"
    return None

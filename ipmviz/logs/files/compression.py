"""Undo gzip, bzip2, xz and zstd, as a stream."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable
from typing import IO, Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

UNPACKING_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError)
_PIECE_BYTES = 2**16


class _XzStreams(io.RawIOBase):
    """The xz format allows zeros after a stream. `lzma.open` takes them for a cut, or drops what follows them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._stream = file, lzma.LZMADecompressor(lzma.FORMAT_XZ)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data.lstrip(b"\0")
                while not packed and (piece := self._file.read(_PIECE_BYTES)):
                    packed = piece.lstrip(b"\0")
                if not packed.startswith(b"\xfd"):
                    return 0
                self._stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)
            elif self._stream.needs_input and not (packed := self._file.read(_PIECE_BYTES)):
                raise EOFError
            if data := self._stream.decompress(packed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)


def _zstd(file: IO[bytes]) -> Any:
    """`zstd --long` needs a larger window than the library accepts by default."""
    window = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdFile(file, options={window: window.bounds()[1]})


_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lambda file: io.BufferedReader(_XzStreams(file)),
    b"\x28\xb5\x2f\xfd": _zstd,
    b"\x50\x2a\x4d\x18": _zstd,  # as pzstd writes it
}


def unpacked(file: Any) -> IO[bytes]:
    """A buffered binary file, decompressed if its first bytes say so."""
    magic = file.peek(6)
    return next((unpack(file) for start, unpack in _UNPACKERS.items() if magic.startswith(start)), file)

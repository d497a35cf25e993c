"""Results as bytes, without pickle: JSON for the structure, with raw arrays and Arrow tables behind it.

Reading builds only plain values, arrays, tables and this package's dataclasses and enums. A checksum catches damage.
"""

import dataclasses
import enum
import functools
import importlib
import json
import struct
import zlib
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

_HEADER = struct.Struct("<IQ")  # the checksum of all that follows, and the length of the JSON


class DamagedError(Exception):
    pass


def dumps(value: Any) -> bytes:
    blobs: list[bytes] = []
    structure = _encode(value, blobs)
    text = json.dumps([structure, [len(blob) for blob in blobs]]).encode()
    checksum = 0
    for part in (text, *blobs):
        checksum = zlib.crc32(part, checksum)
    return b"".join([_HEADER.pack(checksum, len(text)), text, *blobs])


def loads(data: bytes) -> Any:
    try:
        checksum, length = _HEADER.unpack_from(data)
        body = memoryview(data)[_HEADER.size :]
        if zlib.crc32(body) != checksum:
            raise DamagedError
        structure, sizes = json.loads(bytes(body[:length]))
        blobs = []
        for size in sizes:
            blobs.append(body[length : length + size])
            length += size
        return _decode(structure, blobs)
    except (struct.error, ValueError, TypeError, LookupError, AttributeError, ImportError, OSError) as error:
        raise DamagedError from error


def _encode(value: Any, blobs: list[bytes]) -> Any:
    def blob(data: bytes) -> int:
        blobs.append(data)
        return len(blobs) - 1

    if isinstance(value, enum.Enum):
        return ["enum", type(value).__module__, type(value).__name__, value.name]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        return ["bytes", blob(value)]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return ["array", blob(value.tobytes()), value.dtype.str, value.shape]
    if isinstance(value, pd.DataFrame):
        table, sink = pa.Table.from_pandas(value, preserve_index=False), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return ["table", blob(sink.getvalue().to_pybytes())]
    if isinstance(value, list | tuple | frozenset):
        return [type(value).__name__, [_encode(item, blobs) for item in value]]
    if isinstance(value, dict):
        return ["dict", [[key, _encode(item, blobs)] for key, item in value.items()]]
    if dataclasses.is_dataclass(value):
        fields = {field.name: _encode(getattr(value, field.name), blobs) for field in dataclasses.fields(value)}
        return ["dataclass", type(value).__module__, type(value).__name__, fields]
    raise TypeError(f"{type(value).__name__} cannot be stored")


def _decode(structure: Any, blobs: list[memoryview]) -> Any:
    match structure:
        case ["bytes", index]:
            return bytes(blobs[index])
        case ["array", index, dtype, shape]:
            return np.frombuffer(blobs[index], dtype).reshape(shape).copy()
        case ["table", index]:
            return pa.ipc.open_stream(blobs[index]).read_all().to_pandas(use_threads=False)
        case ["list", items]:
            return [_decode(item, blobs) for item in items]
        case ["tuple", items]:
            return tuple(_decode(item, blobs) for item in items)
        case ["frozenset", items]:
            return frozenset(_decode(item, blobs) for item in items)
        case ["enum", module, name, member]:
            return _own_class(module, name).__members__[member]
        case ["dict", items]:
            return {key: _decode(item, blobs) for key, item in items}
        case ["dataclass", module, name, fields]:
            if not dataclasses.is_dataclass(_own_class(module, name)):
                raise TypeError(name)
            return _own_class(module, name)(**{field: _decode(item, blobs) for field, item in fields.items()})
    return structure


@functools.cache
def _own_class(module: str, name: str) -> Any:
    kind = getattr(importlib.import_module(module), name) if module.startswith("ipmviz.") else None
    if not isinstance(kind, type) or kind.__module__ != module:
        raise TypeError(name)
    return kind

"""Results as bytes, without pickle: JSON for the structure, with raw arrays and Arrow tables behind it.

A dataclass or an enum is stored under its bare name, so it may move to any module. The reader says which type it
expects, and only the classes that this type's annotations lead to are built. A checksum catches damage.
"""

import dataclasses
import enum
import functools
import json
import struct
import zlib
from typing import Any, get_args, get_type_hints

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


def loads(data: bytes, kind: Any) -> Any:
    """`kind` is a type as in an annotation. Only the classes that it mentions are needed."""
    classes = _classes(kind)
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
        return _decode(structure, blobs, classes)
    except (struct.error, ValueError, TypeError, LookupError, AttributeError, OSError) as error:
        raise DamagedError from error


def _encode(value: Any, blobs: list[bytes]) -> Any:
    def blob(data: bytes) -> int:
        blobs.append(data)
        return len(blobs) - 1

    if isinstance(value, enum.Enum):
        return ["enum", type(value).__name__, value.name]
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
        return ["dataclass", type(value).__name__, fields]
    raise TypeError(f"{type(value).__name__} cannot be stored")


def _decode(structure: Any, blobs: list[memoryview], classes: dict[str, Any]) -> Any:
    match structure:
        case ["bytes", index]:
            return bytes(blobs[index])
        case ["array", index, dtype, shape]:
            return np.frombuffer(blobs[index], dtype).reshape(shape).copy()
        case ["table", index]:
            return pa.ipc.open_stream(blobs[index]).read_all().to_pandas(use_threads=False)
        case ["list", items]:
            return [_decode(item, blobs, classes) for item in items]
        case ["tuple", items]:
            return tuple(_decode(item, blobs, classes) for item in items)
        case ["frozenset", items]:
            return frozenset(_decode(item, blobs, classes) for item in items)
        case ["dict", items]:
            return {key: _decode(item, blobs, classes) for key, item in items}
        # Library format 2 began with the class's module before its name.
        case ["enum", *_, name, member]:
            return classes[name].__members__[member]
        case ["dataclass", *_, name, fields]:
            return classes[name](**{field: _decode(item, blobs, classes) for field, item in fields.items()})
    return structure


@functools.cache
def _classes(kind: Any) -> dict[str, Any]:
    """By name, the dataclasses and enums that a value of this type can hold."""
    classes: dict[str, Any] = {}
    waiting = [kind]
    while waiting:
        one = waiting.pop()
        if not isinstance(one, type) or not (dataclasses.is_dataclass(one) or issubclass(one, enum.Enum)):
            waiting += get_args(one)
        elif one.__name__ not in classes:
            classes[one.__name__] = one
            waiting += get_type_hints(one).values() if dataclasses.is_dataclass(one) else ()
        elif classes[one.__name__] is not one:
            raise TypeError(f"{kind} holds two classes called {one.__name__}")
    return classes

"""The one store of computed results.

A function marked `@stored` is computed once for each set of arguments, however many threads ask at once. Its key
is made from the code that it uses and from its arguments, so nobody names a key or raises a version. The seed that
ships with the program is asked first, under the same key.

An argument is a plain value, frozen settings, a list of those, or an object with an `identity`. At least one has a
`store`. A `Pool` says only where the work runs, and is not part of the key.
"""

import functools
import hashlib
import inspect
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints
from weakref import WeakValueDictionary

import pandas as pd

from ipmviz import codec
from ipmviz.parallel import Pool
from ipmviz.storage import files, seed
from ipmviz.storage.cache import Cache
from ipmviz.versions import code_version

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


class Keep(Enum):
    LARGE = auto()  # in memory, and only the last few: whole runs and the like
    MEMORY = auto()  # quicker to compute again than to write
    LATEST = auto()  # in memory, and only the function's last few: tables of the whole library
    CACHE = auto()  # in memory and in the cache
    BESIDE_RUN = auto()  # in the folder of the run that is the first argument; small, and wanted for many runs at once


_MOST_HELD = {Keep.LARGE: 6, Keep.LATEST: 3, Keep.MEMORY: 96}


class Store:
    """Without a `folder` nothing reaches the disk."""

    def __init__(self, folder: Path | None = None) -> None:
        self._cache = Cache(folder) if folder else None
        self._held: dict[tuple[Keep, str], OrderedDict[str, Any]] = defaultdict(OrderedDict)
        self._locks: WeakValueDictionary[str, Any] = WeakValueDictionary()
        self._guard = threading.Lock()

    @property
    def lasting(self) -> bool:
        return self._cache is not None

    def lock(self, key: str) -> Any:
        """Whoever computes this result holds it."""
        with self._guard:
            return self._locks.setdefault(key, threading.RLock())

    def recall(self, key: str, keep: Keep, kind: Any, function: str = "") -> Any:
        """None if it is not there."""
        with self._guard:
            value = self._held[_shelf(keep, function)].get(key)
        if value is None and keep is Keep.CACHE:
            value = self.read(key, kind)
        if value is not None:
            self.hold(key, keep, value, function)
        return value

    def hold(self, key: str, keep: Keep, value: Any, function: str = "") -> None:
        shelf = _shelf(keep, function)
        with self._guard:
            memory = self._held[shelf]
            memory[key] = value
            memory.move_to_end(key)
            if len(memory) > _MOST_HELD[shelf[0]]:
                memory.popitem(last=False)

    def read(self, key: str, kind: Any) -> Any:
        return _decoded(seed.get(key) or self._cache.get(key), kind) if self._cache else None

    def write(self, key: str, value: Any) -> None:
        if self._cache:
            self._cache.set(key, codec.dumps(value))


def _decoded(data: bytes | None, kind: Any) -> Any:
    with suppress(codec.DamagedError):
        return codec.loads(data, kind) if data else None
    return None


def _shelf(keep: Keep, function: str) -> tuple[Keep, str]:
    return keep if keep in _MOST_HELD else Keep.MEMORY, function if keep is Keep.LATEST else ""


@functools.lru_cache(8)
def store_in(folder: Path) -> Store:
    return Store(folder)


@dataclass(frozen=True, eq=False)
class Request(Generic[Value]):
    """One call of a stored function, which can be answered from the store or handed to a job."""

    function: Callable[..., Value]
    arguments: tuple

    @functools.cached_property
    def token(self) -> str:
        """Names the result, in a URL for example. `recall` finds it again."""
        return _key(self.function, self.arguments, lasting=self._keep in (Keep.CACHE, Keep.BESIDE_RUN))

    def stored(self) -> Value | None:
        """The result, if it needs no computing."""
        kind = _result_type(self.function)
        if path := self._file():
            with suppress(OSError):
                return _decoded(seed.get(self.token) or path.read_bytes(), kind)
            return None
        return _store_of(self.arguments).recall(self.token, self._keep, kind, self.function.__qualname__)

    def is_stored(self) -> bool:
        path = self._file()
        return bool(path and path.exists()) or self.stored() is not None

    def get(self, pool: Pool | None = None) -> Value:
        """`pool` is for a function whose last parameter is one."""
        store = _store_of(self.arguments)
        with store.lock(self.token):
            if (value := self.stored()) is None:
                value = inspect.unwrap(self.function)(*self.arguments, *([pool] if pool else []))
                if path := self._file():
                    _write_beside(path, value)
                else:
                    self.hold(value)
                if self._keep is Keep.CACHE:
                    store.write(self.token, value)
            return value

    def hold(self, value: Value) -> None:
        """Keep in memory a result that another process computed."""
        _store_of(self.arguments).hold(self.token, self._keep, value, self.function.__qualname__)

    @property
    def _keep(self) -> Keep:
        return Keep(vars(self.function)["keep"])

    def _file(self) -> Path | None:
        folder = self.arguments[0].derived_folder if self._keep is Keep.BESIDE_RUN else None
        return folder / f"{self.function.__name__}-{self.token}" if folder else None


def stored(keep: Keep) -> Callable[[Callable[Arguments, Value]], Callable[Arguments, Value]]:
    """The function must not return None."""

    def decorate(make: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
        signature = inspect.signature(make)

        @functools.wraps(make)
        def ask(*arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
            bound = signature.bind(*arguments, **named)
            bound.apply_defaults()
            pool = bound.arguments.pop("pool", None)
            return Request(ask, tuple(bound.arguments.values())).get(pool)

        vars(ask)["keep"] = keep
        return ask

    return decorate


def stored_each(make: Callable[..., list[Value]], shared: tuple, items: Sequence[Any], pool: Pool) -> list[Value]:
    """For results that are quicker to compute together: `make(*shared, items, pool)` gets the items not yet cached.

    A result that is an exception is passed on, but not kept.
    """
    store, keys = _store_of(shared), each_keys(make, shared, items)
    with store.lock(_key(make, shared)):
        values = [store.read(key, _result_type(make)) for key in keys]
        missing = [place for place, value in enumerate(values) if value is None]
        made = make(*shared, [items[place] for place in missing], pool) if missing else []
        for place, value in zip(missing, made, strict=True):
            values[place] = value
            if not isinstance(value, Exception):
                store.write(keys[place], value)
    return values


def stored_rows(make: Callable[..., pd.DataFrame], shared: tuple, keys: pd.Series, pool: Pool) -> pd.DataFrame:
    """For a table with a row for each of very many things, in no order, whose `key` column has the `keys`.

    `make(*shared, keys, pool)` gets only the keys that the last such table lacked.
    """
    store, name = _store_of(shared), _key(make, shared)
    with store.lock(name):
        if (before := store.read(name, pd.DataFrame)) is None:
            rows = make(*shared, keys.tolist(), pool)
        else:
            rows, missing = before[_among(before["key"], keys)], keys[~_among(keys, before["key"])]
            if missing.empty:
                return rows
            rows = pd.concat([rows, make(*shared, missing.tolist(), pool)], ignore_index=True)
        store.write(name, rows)
        return rows


def _among(keys: pd.Series, others: pd.Series) -> Any:
    """As `isin`, which is slow with this many strings."""
    return pd.Index(others).get_indexer(keys) >= 0


def recall(store: Store, token: str, kind: type[Value]) -> Value | None:
    """The result that `token` names, if it is still there and of that kind."""
    value = store.recall(token, Keep.CACHE, kind)
    return value if isinstance(value, kind) else None


def each_keys(make: Callable[..., Any], shared: tuple, items: Sequence[Any]) -> list[str]:
    common = _key(make, shared)
    return [_hashed((common, _identity(item))) for item in items]


def _key(make: Callable[..., Any], arguments: tuple, lasting: bool = True) -> str:
    """A result that does not outlast this process needs no version."""
    name = f"{make.__module__}.{make.__qualname__}"
    version = code_version(name) if lasting and _lasts(arguments) else name
    return _hashed((version, make.__qualname__, _identity(arguments)))


def _lasts(arguments: tuple) -> bool:
    return _store_of(arguments).lasting or getattr(arguments[0], "derived_folder", None) is not None


@functools.cache
def _result_type(make: Callable[..., Any]) -> Any:
    return get_type_hints(inspect.unwrap(make)).get("return")


def _hashed(parts: tuple) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:32]


def _identity(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_identity(item) for item in value]
    if hasattr(value, "identity"):
        return value.identity
    if not isinstance(value, Hashable) or type(value).__repr__ is object.__repr__:
        raise TypeError(f"A {type(value).__name__} has no identity that outlasts it")
    return value


def _store_of(arguments: tuple) -> Store:
    """A result that rests on a log outside the library is not written down."""
    return min(_stores(arguments), key=lambda store: store.lasting)


def _stores(values: Iterable[Any]) -> Iterator[Store]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _stores(value)
        elif hasattr(value, "store"):
            yield value.store


def _write_beside(path: Path, value: Any) -> None:
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        for outdated in path.parent.glob(f"{path.name.partition('-')[0]}-*"):
            outdated.unlink(missing_ok=True)
        files.replace(path, codec.dumps(value), path.parent, durable=False)

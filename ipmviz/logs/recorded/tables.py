"""Rows of text as checked columns."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.recorded.fields import DAMAGED, SECOND, text_of

WORDS = pa.dictionary(pa.int32(), pa.string())
_BLOCK_BYTES = 2**20
_THREADED_BYTES = 6 * 2**20  # a smaller text is a batch, and has a thread already


def parse(text: bytes | pa.Buffer, columns: Sequence[str], types: Mapping[str, pa.DataType]) -> pa.Table:
    """Only the columns that have `types`."""
    if not len(text):
        return pa.schema(types).empty_table()
    try:
        return csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=columns, use_threads=len(text) > _THREADED_BYTES, block_size=_BLOCK_BYTES),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
        )
    except (pa.ArrowInvalid, pa.ArrowKeyError):
        raise InputError(DAMAGED) from None


@dataclass(frozen=True)
class Table:
    """`block` has each row's place among the blocks of the log, which are those of its nodes or of its ranks."""

    rows: pa.Table
    block: np.ndarray

    def __len__(self) -> int:
        return len(self.block)

    def where(self, mask: np.ndarray) -> "Table":
        return self if mask.all() else Table(self.rows.filter(pa.array(mask)), self.block[mask])

    def numbers(self, column: str, low: int = 0, high: int = 2**63 - 1) -> np.ndarray:
        values = self.rows[column].to_numpy()
        if len(values) and not low <= values.min() <= values.max() <= high:
            raise InputError(DAMAGED)
        return values

    def small_numbers(self, column: str, low: int = 0, high: int = 2**31 - 1) -> np.ndarray:
        return self.numbers(column, low, high).astype(np.int32)

    def amounts(self, column: str) -> np.ndarray:
        """The log has -1 for unknown."""
        values = self.numbers(column, -1)
        return np.where(values < 0, np.nan, values)

    def seconds(self, column: str) -> np.ndarray:
        return self.numbers(column) / SECOND

    def of_calls(self) -> dict[str, np.ndarray]:
        """The amounts in rows of calls, as a run's entries have them."""
        count = self.numbers("count", 1, limits.VALUE)
        size, rest = np.divmod(self.numbers("bytes"), count)
        if size.max(initial=0) > limits.VALUE:
            raise InputError(DAMAGED)
        return {
            "count": count,
            "bytes": size + rest / count,  # whole, unless the row merges several sizes
            "seconds": self.seconds("total"),
            **{name: self.seconds(name).astype(np.float32) for name in ("fastest", "slowest")},
        }

    def words(self, column: str, allowed: Collection[str] | None = None) -> pd.Categorical:
        merged = self.rows[column].unify_dictionaries().combine_chunks()
        texts = [text_of(word) for word in merged.dictionary.to_pylist()]
        if allowed is not None and not set(texts) <= set(allowed):
            raise InputError(DAMAGED)
        return named(merged.indices.to_numpy(), texts)


def named(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    """The names of the codes. Its categories are those that occur, in order."""
    used = np.zeros(len(names), bool)
    used[pd.unique(codes)] = True
    categories = sorted({name for name, occurs in zip(names, used, strict=True) if occurs})
    places = {name: place for place, name in enumerate(categories)}
    recoded = np.array([places.get(name, 0) for name in names], np.min_scalar_type(-len(categories) - 1))
    return pd.Categorical.from_codes(recoded[codes], pd.Index(categories, dtype="str"), validate=False)


@dataclass(frozen=True)
class Numbering:
    """The job's numbers for things that each block, or each rank, numbers from 0 by itself."""

    numbers: np.ndarray
    counts: np.ndarray

    @cached_property
    def _lookup(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers with -1 before each owner's, and where each owner's begin there."""
        firsts = self.counts.cumsum() - self.counts
        return np.insert(self.numbers.astype(np.int32), firsts, -1), firsts + np.arange(1, len(firsts) + 1)

    def of(self, owner: np.ndarray, own: np.ndarray) -> np.ndarray:
        """-1 stays."""
        if (own >= self.counts.take(owner)).any() or own.min(initial=0) < -1:
            raise InputError(DAMAGED)
        numbers, firsts = self._lookup
        return numbers.take(firsts.take(owner) + own)

"""One table of all blocks, parsed at once and checked."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from ipmviz.errors import InputError
from ipmviz.logs.recorded.fields import DAMAGED, SECOND
from ipmviz.logs.recorded.format_2.blocks import Block, text_of

_WORDS = pa.dictionary(pa.int32(), pa.string())
_BLOCK_BYTES = 2**23


@dataclass(frozen=True)
class Table:
    """`block` has each row's place among the blocks."""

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

    def words(self, column: str, allowed: Collection[str] | None = None) -> pd.Categorical:
        merged = self.rows[column].unify_dictionaries().combine_chunks()
        texts = [text_of(word) for word in merged.dictionary.to_pylist()]
        if allowed is not None and not set(texts) <= set(allowed):
            raise InputError(DAMAGED)
        return named(merged.indices.to_numpy(), texts)


def named(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    """The names of the codes. Its categories are those that occur, in order."""
    used = np.bincount(codes, minlength=len(names)) > 0
    categories = sorted({name for name, occurs in zip(names, used, strict=True) if occurs})
    places = {name: place for place, name in enumerate(categories)}
    recoded = np.array([places.get(name, 0) for name in names], np.min_scalar_type(-len(categories) - 1))[codes]
    return pd.Categorical.from_codes(recoded, pd.Index(categories, dtype="str"), validate=False)


def read_table(blocks: list[Block], name: str, numbers: str, words: str = "") -> Table:
    """`numbers` and `words` name the wanted columns. A later release may write more."""
    types: Mapping[str, pa.DataType] = dict.fromkeys(numbers.split(), pa.int64()) | dict.fromkeys(words.split(), _WORDS)
    sections = [block.sections.get(name) for block in blocks]
    counts = [section.rows if section else 0 for section in sections]
    layouts = {section.columns for section in sections if section}
    rows = pa.schema(types).empty_table()
    if text := b"".join(section.text for section in sections if section):
        try:
            rows = csv.read_csv(
                pa.BufferReader(text),
                csv.ReadOptions(
                    column_names=layouts.pop(), use_threads=len(text) > _BLOCK_BYTES, block_size=_BLOCK_BYTES
                ),
                csv.ParseOptions(delimiter=" ", quote_char=False),
                csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
            )
        except (pa.ArrowInvalid, pa.ArrowKeyError):
            raise InputError(DAMAGED) from None
    if len(rows) != sum(counts) or (text and layouts):
        raise InputError(DAMAGED)
    return Table(rows, np.repeat(np.arange(len(blocks), dtype=np.int32), counts))


@dataclass(frozen=True)
class Numbering:
    """The job's numbers for things that each block, or each rank, numbers from 0 by itself."""

    numbers: np.ndarray
    counts: np.ndarray

    def of(self, owner: np.ndarray, own: np.ndarray) -> np.ndarray:
        """-1 stays."""
        if (own >= self.counts[owner]).any() or (own < -1).any():
            raise InputError(DAMAGED)
        places = np.where(own < 0, -1, (self.counts.cumsum() - self.counts)[owner] + own)
        return np.append(self.numbers, -1).astype(np.int32)[places]

"""The sites of all nodes as one list. Calls from the same lines are one site, whatever their addresses."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs.recorded.fields import DAMAGED
from ipmviz.logs.recorded.format_2.blocks import Block, read_table
from ipmviz.logs.recorded.tables import Numbering, Table
from ipmviz.model.evidence import FILE_CALLS, SIGNAL
from ipmviz.model.run import table_of_rows

_CALL = re.compile("|".join(["MPI_[A-Za-z_]{1,60}", *FILE_CALLS, SIGNAL]))
_STACK = re.compile(r"(?:[0-9]{1,9}(?:,[0-9]{1,9}){0,63})?")
_MOST_FRAMES = 256  # with those that were inlined

_Frame = tuple[str, str, int, str, int]
_Site = tuple[str, bool, tuple[_Frame, ...]]


@dataclass(frozen=True)
class Sites:
    sites: pd.DataFrame
    frames: pd.DataFrame
    numbering: Numbering

    def of(self, rows: Table, column: str = "site", low: int = 0) -> np.ndarray:
        return self.numbering.of(rows.block, rows.numbers(column, low))


def read_sites(blocks: list[Block]) -> Sites:
    """Most nodes have the very same tables, so each text is read once."""
    texts = [(bytes(block.sections["frames"].text), bytes(block.sections["sites"].text)) for block in blocks]
    distinct = dict(zip(texts, blocks, strict=True))
    found: dict[_Site, int] = {}
    own: list[list[int]] = [[] for _ in distinct]
    frames = _frames(list(distinct.values()))
    rows = read_table(list(distinct.values()), "sites", "helper", "call stack")
    calls, stacks = rows.words("call"), rows.words("stack")
    if not all(map(_CALL.fullmatch, calls.categories)) or not all(map(_STACK.fullmatch, stacks.categories)):
        raise InputError(DAMAGED)
    for block, call, helper, stack in zip(
        rows.block.tolist(), calls.tolist(), rows.numbers("helper", 0, 1).tolist(), stacks.tolist(), strict=True
    ):
        places = [(block, int(number)) for number in stack.split(",") if number]
        if not all(place in frames for place in places):
            raise InputError(DAMAGED)
        site = call, bool(helper), tuple(frame for place in places for frame in frames[place])[:_MOST_FRAMES]
        own[block].append(found.setdefault(site, len(found)))
    numbers = {text: np.array(sites, np.int32) for text, sites in zip(distinct, own, strict=True)}
    return Sites(
        table_of_rows("sites", ((number, call, helper) for number, (call, helper, _) in enumerate(found))),
        table_of_rows(
            "frames",
            ((number, depth, *frame) for number, site in enumerate(found) for depth, frame in enumerate(site[2])),
        ),
        Numbering(np.concatenate([numbers[text] for text in texts]), np.array([len(numbers[text]) for text in texts])),
    )


def _frames(blocks: list[Block]) -> dict[tuple[int, int], list[_Frame]]:
    rows = read_table(blocks, "frames", "frame line offset", "function file module")
    line = rows.small_numbers("line")
    columns = (
        rows.words("function"),
        rows.words("file"),
        line,
        rows.words("module"),
        rows.numbers("offset") * (line == 0),
    )
    frames = defaultdict(list)
    for block, number, *frame in zip(
        rows.block.tolist(), rows.numbers("frame").tolist(), *(column.tolist() for column in columns), strict=True
    ):
        frames[block, number].append(tuple(frame))
    return dict(frames)

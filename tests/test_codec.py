"""Stored values do not depend on the module in which their class stands."""

from dataclasses import dataclass, make_dataclass
from enum import Enum

import pytest

from ipmviz import codec


class Colour(Enum):
    RED = 1


@dataclass(frozen=True)
class Spot:
    colours: dict[str, tuple[Colour, ...]]


def test_a_class_may_move_and_gain_a_field():
    data = codec.dumps([Spot({"a": (Colour.RED,)})])
    moved = make_dataclass("Spot", [("colours", dict[str, tuple[Colour, ...]]), ("size", int, 3)])
    assert b"test_codec" not in data
    assert codec.loads(data, list[moved]) == [moved({"a": (Colour.RED,)}, 3)]


def test_only_the_expected_classes_are_built():
    with pytest.raises(codec.DamagedError):
        codec.loads(codec.dumps(Spot({})), list[Colour])

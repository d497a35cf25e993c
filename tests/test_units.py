import math

import pytest

from ipmviz import units


@pytest.mark.parametrize(
    ("function", "value", "text"),
    [
        (units.size, 0, "0 B"),
        (units.size, 1.2 * 2**20, "1.2 MiB"),
        (units.size, math.nan, "–"),
        (units.duration, 0.00123, "1.23 ms"),
        (units.number, 1234567, "1,234,567"),
        (units.percent, 0.99999, ">99.9%"),
        (units.percent, 1, "100%"),
        (units.rank_ranges, [0, 1, 2, 3, 8, 12, 13], "0–3, 8 and 12–13"),
    ],
)
def test_formats(function, value, text):
    assert function(value) == text


def test_a_long_list_of_ranks_counts_the_ranks_that_it_leaves_out():
    assert units.rank_ranges([rank for rank in range(40) if rank % 4]).endswith("25–27, 29–31 and 6 more")

"""Red is for traffic that stands out."""

import numpy as np
import pytest

import ipmviz
from ipmviz.analysis.traffic.sketch import LEVELS, LOWEST, Sketch
from ipmviz.figures.thumbnail import thumbnail
from tests.support import RING

TOP = LOWEST + LEVELS - 1


@pytest.mark.parametrize(
    ("pixels", "red"),
    [([[0, TOP], [TOP, 0]], False), ([[0, TOP], [TOP - 9, 0]], False), ([[0, TOP], [LOWEST, 0]], True)],
)
def test_the_largest_cell_of_a_thumbnail(pixels, red):
    palette = thumbnail(Sketch(np.array(pixels, np.uint8))).partition(b"PLTE")[2]
    assert (palette[3 * TOP] > palette[3 * TOP + 2]) == red


def test_a_uniform_matrix_is_blue():
    red, _, blue = bytes.fromhex(ipmviz.heatmap(RING).layout.coloraxis.colorscale[-1][1][1:])
    assert blue > red

"""Patterns of programs whose decomposition is known, and of matrices made to order."""

import itertools
import re

import numpy as np
import pytest

from ipmviz.analysis.traffic.matrix import Traffic
from ipmviz.analysis.traffic.pattern import Topology, describe
from tests.support import SAMPLES, load, matrix_of, sample


def patterns(code):
    for path in sorted((SAMPLES / code).iterdir()):
        yield load(path), describe(Traffic(load(path)).matrix())


def grid(shape, periodic):
    dense = np.zeros((np.prod(shape),) * 2)
    for place in np.ndindex(*shape):
        for axis, step in itertools.product(range(len(shape)), (-1, 1)):
            other = np.array(place)
            other[axis] += step
            if periodic or 0 <= other[axis] < shape[axis]:
                dense[tuple(np.ravel_multi_index(at, shape, "wrap", "F") for at in (place, other))] = 100
    return dense


def test_lulesh_is_a_cube():
    for run, pattern in patterns("lulesh"):
        assert pattern.shape == (round(run.facts.ranks ** (1 / 3)),) * 3
        assert "periodic" not in pattern.text
    assert describe(Traffic(load(sample("lulesh-s10-np64"))).matrix()).text == "3-D grid: 4 x 4 x 4, 26 neighbours"


def test_comd_has_the_shape_on_its_command_line():
    for run, pattern in patterns("comd"):
        assert pattern.shape == tuple(int(size) for size in re.findall(r"-[ijk] (\d+)", run.facts.command))
        assert ("periodic" in pattern.text) == (max(pattern.shape) > 2)
        assert pattern.share == pytest.approx(1)


def test_cloverleaf_is_flat():
    for run, pattern in patterns("cloverleaf"):
        assert (pattern.kind, np.prod(pattern.shape)) == (Topology.GRID, run.facts.ranks)
        assert len(pattern.shape) <= 2


def test_phyml_has_a_master():
    assert {pattern.kind for _, pattern in patterns("phyml")} == {Topology.MASTER}


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("shape", [(12,), (3, 7), (7, 3), (4, 4, 4), (5, 3, 6), (3, 4, 3, 5)])
def test_grids_and_tori(shape, periodic):
    pattern = describe(matrix_of(grid(shape, periodic)))
    assert (pattern.shape, "periodic" in pattern.text) == (shape, periodic)
    assert f"{2 * len(shape)} neighbours" in pattern.text


def test_the_share_explained():
    dense = grid((6, 6), False)
    dense[0, 20] = dense.sum() / 19
    assert describe(matrix_of(dense)).share == pytest.approx(0.95)


@pytest.mark.parametrize("shape", [(6, 6), (4, 4, 4), (20,)])
def test_a_grid_under_light_all_to_all_traffic(shape):
    halo = grid(shape, False)
    dense = halo + 5 * (1 - np.eye(len(halo)))
    pattern = describe(matrix_of(dense))
    assert pattern.shape == shape
    assert pattern.text.endswith("under light all-to-all traffic")
    assert pattern.share == pytest.approx(dense[halo > 0].sum() / dense.sum())


def test_all_to_all_within_rows_and_columns_is_no_grid():
    row, column = np.divmod(np.arange(64), 8)
    dense = (2 + 100 * ((row == row[:, None]) | (column == column[:, None]))) * (1 - np.eye(64))
    assert describe(matrix_of(dense)).kind != Topology.GRID


def test_butterfly_and_all_to_all():
    rank = np.arange(32)
    assert describe(matrix_of(1.0 * np.isin(rank ^ rank[:, None], [1, 2, 4, 8, 16]))).kind == Topology.BUTTERFLY
    assert describe(matrix_of(1 - np.eye(32))).kind == Topology.ALL_TO_ALL


@pytest.mark.parametrize("seed", range(20))
def test_no_grid_is_named_that_does_not_fit(seed):
    rng = np.random.default_rng(seed)
    order, holed = rng.permutation(64), grid((8, 8), False)
    holed[27], holed[:, 27] = 0, 0
    for dense in (grid((4, 4, 4), True)[np.ix_(order, order)], 1.0 * (rng.random((64, 64)) < seed / 25 + 0.02), holed):
        assert describe(matrix_of(dense)).kind != Topology.GRID

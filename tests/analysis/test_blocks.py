"""Building blocks of made-up programs, whose shares can be counted by hand."""

import pytest

from ipmviz.analysis.structure.blocks import Block, building_blocks
from ipmviz.classify.identification.dwarfs import likely_dwarf
from tests.support import run_of

RANKS = range(16)
NEIGHBOURS = [
    (r, n) for r in RANKS for n in (r - r % 4 + (r + 1) % 4, r - r % 4 + (r - 1) % 4, (r + 4) % 16, (r - 4) % 16)
]
HALO = [(rank, "MPI_Isend", 4096, peer, 100) for rank, peer in NEIGHBOURS]
SUMS = [(rank, "MPI_Allreduce", 8, -1, 100) for rank in RANKS]
FARM = [
    row for rank in RANKS[1:] for row in ((0, "MPI_Send", 80, rank, 10 + rank), (rank, "MPI_Send", 12, 0, 10 + rank))
]
PARTICLES = [(rank, "MPI_Send", size, peer, 25 + rank) for rank, peer in NEIGHBOURS for size in (256, 320, 384, 448)]
TRANSPOSE = [(rank, "MPI_Alltoall", 8192, -1, 20) for rank in RANKS]
PANELS = [(rank, "MPI_Bcast", 65536, rank - rank % 4 + root, 5) for rank in RANKS for root in range(4)]


@pytest.mark.parametrize(
    ("rows", "shares", "dwarf"),
    [
        (HALO, {Block.GRID_HALO: 1}, "Structured Grids"),
        (HALO + SUMS, {Block.GRID_HALO: 0.8, Block.DOT_PRODUCTS: 0.2}, ""),
        (FARM, {Block.TASK_FARM: 1}, "Monte Carlo"),
        (
            HALO + SUMS + FARM,
            {Block.GRID_HALO: 6400 / 8540, Block.DOT_PRODUCTS: 1600 / 8540, Block.TASK_FARM: 540 / 8540},
            "",
        ),
        (HALO + PARTICLES, {Block.GRID_HALO: 6400 / 14720, Block.MIGRATION: 8320 / 14720}, "n-Body Methods"),
        ([(rank, "MPI_Send", 800, (rank + 1) % 16, 9) for rank in RANKS], {Block.SHIFTS: 1}, ""),
        (TRANSPOSE, {Block.TRANSPOSE: 1}, "Spectral Methods"),
        (PANELS, {Block.PANELS: 1}, "Dense Linear Algebra"),
    ],
)
def test_shares_and_dwarf(rows, shares, dwarf):
    blocks = building_blocks(run_of(rows, 16))
    assert {block: blocks[block, 0] for block in Block if blocks[block, 0]} == pytest.approx(shares)
    assert likely_dwarf(blocks) == dwarf


def test_a_line_of_three_ranks_is_no_task_farm():
    rows = [(one, "MPI_Send", 800, other, 50) for one, other in ((0, 1), (1, 0), (1, 2), (2, 1))]
    assert building_blocks(run_of(rows, 3))[Block.TASK_FARM, 0] == 0

"""The dwarf of a code that was never seen, from its building blocks.

These are rules, because what is learned from a few dozen codes does not carry over to the next one. A halo exchange
with dot products gets no dwarf: solvers of sparse systems, grids of both kinds and particle codes all have those.
"""

import numpy as np
import pandas as pd

from ipmviz.analysis.structure.blocks import Block

NEARLY_ALL, HALF, CLEAR, TRACE = 0.8, 0.5, 0.1, 0.02


def likely_dwarf(blocks: np.ndarray) -> str:
    """From the shares of `building_blocks`. It is empty where they do not decide it."""
    calls, volume = blocks.T
    if volume[Block.TRANSPOSE] >= HALF:
        return "Spectral Methods"
    if calls[Block.TASK_FARM] >= HALF:
        return "Monte Carlo"
    if calls[Block.PANELS] >= CLEAR:  # plane-wave codes have dense algebra too
        return "Spectral Methods" if volume[Block.TRANSPOSE] >= CLEAR else "Dense Linear Algebra"
    halo, moving = calls[Block.GRID_HALO], calls[Block.MIGRATION]
    if moving >= TRACE and halo >= TRACE and halo + moving >= HALF:
        return "n-Body Methods"
    if halo >= NEARLY_ALL and calls[Block.DOT_PRODUCTS] < TRACE:
        return "Structured Grids"
    return ""


def track_record(likely: list[str], runs: pd.DataFrame) -> pd.DataFrame:
    """By the dwarf that was given to labelled runs. Columns: dwarf, runs, runs right, codes, codes right."""
    given = pd.DataFrame({"code": runs["code"].to_numpy(), "dwarf": likely, "truth": runs["dwarf"].to_numpy()})
    given = given[(given["dwarf"] != "") & (given["truth"] != "")]
    right = given["dwarf"].str.casefold() == given["truth"].str.casefold()
    by_code = right.groupby([given["dwarf"], given["code"]]).agg(["size", "sum", "any"]).astype(int)
    sums = {
        "runs": ("size", "sum"),
        "runs right": ("sum", "sum"),
        "codes": ("any", "size"),
        "codes right": ("any", "sum"),
    }
    return by_code.groupby("dwarf").agg(**sums).reset_index()

"""Runs with more ranks than a picture has pixels."""

from dataclasses import replace

import numpy as np
import pytest
from plotly.io.json import to_json_plotly

from benchmarks import panels
from benchmarks.recordings import write_recording
from ipmviz.parallel import Pool
from ipmviz.views.comparing.compare import Pair
from ipmviz.views.files import report
from ipmviz.views.keys import Key
from ipmviz.views.run import times
from ipmviz.views.run.traffic import MatrixView
from ipmviz.workspace.library import adding
from ipmviz.workspace.open_run import OpenRun
from tests.support import load


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("large") / "generated.log", (32, 32, 36))


@pytest.fixture(scope="module")
def run(log):
    return OpenRun.from_run("large", load(log))


@pytest.mark.slow
def test_panels_and_reports_stay_small(workspace, log):
    run = OpenRun.from_library(workspace, adding.add_paths(workspace, [log], Pool(1)).outcomes[0].id)
    sizes = panels.sizes(workspace, run)
    assert (sizes.panel < 1.5e6, sizes.report < 8e6) == (True, True)
    compared = report.pair_panels(Pair(run, run), MatrixView())
    assert max(len(to_json_plotly(panels.cards.card(panel))) for panel in compared) < 1.5e6
    assert len(report.report_html([run, run], compared)) < 8e6


def test_merged_cells_and_bars_keep_the_slowest_rank(run):
    shown = {panel.key: panel for panel in times.time_panels(run)}
    useful = run.run.tasks["wall"] - run.run.tasks["mpi"]
    cells, bars = shown[Key.TIME_ON_GRID].data.rows, shown[Key.TIME_BY_HOST].data.rows
    assert len(cells) <= times.MOST_CELLS
    assert np.allclose(cells["seconds"], useful[cells["rank"]])
    assert useful.idxmax() in cells["rank"].tolist()
    assert (len(bars), bars["host"].iloc[-1], bars["ranks"].sum()) == (288, "n574 to n575", 36864)
    assert bars["most"].max() == pytest.approx(useful.max())


@pytest.mark.parametrize(("per_node", "most"), [(64, 0.2143), (37, 0.33)])
def test_a_large_grid_is_placed_in_blocks_or_else_by_a_search(run, per_node, most):
    """Faces weigh 4:2:1. Blocks of 8 x 4 x 2 cut 1.5 of 7 parts; 37 ranks make no block, and a line cuts 3 of 7."""
    placement = run.placement(per_node)
    assert placement.after <= most
    assert np.array_equal(np.bincount(placement.node), np.bincount(placement.present))


def test_blocks_that_cut_the_heavy_axis_give_way_to_a_search(run):
    """Nearly all bytes go along the third axis. Nodes of 100 ranks can hold most of its lines of 36 whole."""
    heavy = (run.run.entries["peer"] - run.run.entries["rank"]).abs() >= 32 * 32
    entries = run.run.entries.assign(bytes=np.where(heavy, 400_000.0, 64))
    assert OpenRun.from_run("", replace(run.run, entries=entries)).placement(100).after < 0.035

"""The one store: computed once, and never answered from code that has changed."""

import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from ipmviz import bundled
from ipmviz.analysis.traffic import matrix
from ipmviz.parallel import Pool
from ipmviz.views.comparing.compare import Pair
from ipmviz.workspace import open_run
from ipmviz.workspace.library import adding
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Keep, stored
from tests.support import RING, case


def test_simultaneous_requests_compute_once(workspace, monkeypatch):
    (outcome,) = adding.add_paths(workspace, [RING], Pool(1)).outcomes
    together, built = threading.Barrier(8), []

    def slow_matrix(*arguments):
        built.append(threading.Event().wait(0.05))
        return matrix.whole_matrix(*arguments)

    def ask(_):
        run = OpenRun.from_library(workspace, outcome.id)
        together.wait()
        return run.matrix()

    monkeypatch.setattr(open_run, "whole_matrix", slow_matrix)
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(ask, range(8)))
    assert (len(built), len({id(answer) for answer in answers})) == (1, 1)


def test_logs_that_are_read_in_turn_do_not_get_each_other_s_results(workspace):
    ring = OpenRun.from_argument(workspace, RING)
    verdicts = [
        Pair(ring, OpenRun.from_argument(workspace, case(name))).rank_tests().verdict(0.05, 0.5)
        for name in ["rounded", "collectives"] * 3
    ]
    assert verdicts == ["same", "different"] * 3
    assert not workspace.cache_folder.exists()


@pytest.mark.parametrize("argument", [object(), pd.DataFrame()])
def test_an_argument_without_a_lasting_identity_is_refused(workspace, argument):
    with pytest.raises(TypeError, match="identity"):
        stored(Keep.MEMORY)(lambda workspace, value: 1)(workspace, argument)


def test_one_more_call_in_the_table_outdates_the_summaries(tmp_path, workspace, command):
    copy = shutil.copytree(bundled.PACKAGE, tmp_path / "copy" / "ipmviz", ignore=shutil.ignore_patterns("__pycache__"))
    adding.add_paths(workspace, [RING], Pool(1))
    width = len(OpenRun.from_argument(workspace, "ring").summary().fingerprint)
    calls = copy / "model" / "calls.py"
    calls.write_text(calls.read_text().replace('"Recv Irecv"', '"Recv Irecv Newrecv"'))
    script = (
        "from ipmviz.workspace.open_run import *; "
        "print(len(OpenRun.from_argument(Workspace.at(), 'ring').summary().fingerprint))"
    )
    ended = command(script, program=[sys.executable, "-c"], cwd=copy.parent, check=True)
    assert int(ended.stdout) > width
    assert len(list(workspace.library_folder.glob("runs/*/derived/summary-*"))) == 1

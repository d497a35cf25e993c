"""The log of a running job, as it is added again and in a watched folder."""

import time

import pytest

from tests.record.test_format_2 import END, FIRST_NODE, HEAD, KEY, LOG, SECOND_NODE, running
from tests.workspace.test_watching import Watcher

FINISHED = LOG.replace(b"killed", b"finished").replace(b"crashed", b"finished")


def snapshot(seconds=0):
    until = int(time.time()) + 60
    nodes = running(FIRST_NODE + SECOND_NODE, until).replace(b" 3500000000 1 1", b" %d 1 1" % (35e8 + seconds * 1e9))
    return HEAD.replace(b"until=0", b"until=%d" % until) + nodes + END


@pytest.fixture
def watcher(workspace, tmp_path):
    return Watcher(workspace, tmp_path / "logs")


def keep_writing(watcher, seconds):
    """More often than a file settles. Gives what the watch had to say."""
    news = []
    for _ in range(seconds // 5):
        watcher.write("job", snapshot(watcher.now))
        news += watcher.after(5)
    return news


@pytest.mark.usefixtures("many_runs")
def test_a_running_job_is_one_run_until_its_final_state_replaces_it(watcher, workspace):
    assert len(keep_writing(watcher, 20)) == 1
    first = watcher.only_run()
    workspace.library.relabel(first.id, {"code": "mine"})
    assert keep_writing(watcher, 80) == []
    assert watcher.only_run().run.tasks["wall"].max() > 60
    watcher.write("job", FINISHED)
    assert len(watcher.settle()) == 1
    assert watcher.runs("name", "code", "warnings") == [("job", "mine", "")]
    assert list(workspace.library.incoming.iterdir()) == []


@pytest.mark.parametrize("restart", [False, True])
def test_a_running_job_whose_log_stays_as_it_is_becomes_killed(watcher, monkeypatch, restart):
    watcher.write("job", snapshot())
    watcher.settle()
    assert (watcher.after(61), watcher.runs("warnings")) == ([], [("running",)])
    later = time.time() + 120
    monkeypatch.setattr(time, "time", lambda: later)
    if restart:
        watcher.restart()
    watcher.after(61)
    assert watcher.runs("name", "warnings") == [("job", "killed")]


def test_adding_replaces_only_an_earlier_state_of_the_same_job(cli, workspace, tmp_path):
    for name, data in [("job", snapshot()), ("other", FINISHED.replace(KEY.encode(), b"1" * 16)), ("moved", FINISHED)]:
        (tmp_path / name).write_bytes(data)
        cli("add", tmp_path / name)
    assert workspace.runs()[["name", "warnings"]].to_numpy().tolist() == [["job", ""], ["other", ""]]

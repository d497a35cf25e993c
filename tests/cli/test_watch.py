"""`--watch` in real processes."""

import shutil
import subprocess

import psutil
import pytest

from ipmviz.workspace.library.samples import decline_samples
from tests.support import IPMVIZ, RING, wait_until

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def test_add_says_each_run_as_it_comes_and_ends_quietly(tmp_path, workspace, start):
    (folder := tmp_path / "logs").mkdir()
    (folder / "bad.ipm.xml").touch()
    with start([*IPMVIZ, "add", "--watch", folder, "--settle", 1, "--code", "ring"], **PIPES) as process:
        assert "is watching" in process.stderr.readline()
        assert "bad.ipm.xml: The file is empty" in process.stderr.readline()
        shutil.copy(RING, folder)
        assert process.stdout.readline().endswith(" Added ring, as ring.\n")
        process.terminate()
        assert process.wait() == 130
        assert "ipmviz:" not in (rest := process.stderr.read()) and "Traceback" not in rest
    assert workspace.runs()["code"].tolist() == ["ring"]


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_the_watch_of_a_server_ends_with_it(tmp_path, workspace, stop, start):
    decline_samples(workspace.library)
    (folder := tmp_path / "logs").mkdir()
    shutil.copy(RING, folder)
    words = [*IPMVIZ, "serve", "--port", 0, "--no-browser", "--watch", folder, "--settle", 1]
    with start(words, **PIPES) as process:
        assert "serving" in process.stdout.readline()
        assert "Added ring." in process.stdout.readline()
        children = psutil.Process(process.pid).children()
        getattr(process, stop)()
        assert "Traceback" not in process.stderr.read()
        wait_until(lambda: not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in children))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["add"], "nothing to add"),
        (["add", "--watch", RING], "no folder"),
        (["serve", "--watch", "missing"], "no folder"),
        (["add", RING, "--settle", 5], "--watch"),
    ],
)
def test_a_mistake_gets_one_sentence(cli, words, cause):
    answer = cli(*words)
    assert (answer.status, answer.err.count("\n")) == (2, 1)
    assert cause in answer.err

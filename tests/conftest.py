import fcntl
import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass, replace

import pandas as pd
import pytest

from ipmviz.cli import main
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.views.files import chrome
from ipmviz.workspace.classifying import selection
from ipmviz.workspace.library import adding
from ipmviz.workspace.library.samples import decline_samples
from ipmviz.workspace.seeding import read_samples
from ipmviz.workspace.workspace import Workspace
from tests.servers import running, serving
from tests.support import IPMVIZ, SAMPLE_LABELS, SAMPLES, linked_copy, read_bytes

FEW_CODES = ["cloverleaf", "comd", "lulesh", "npb_ft", "phyml"]
# A test that needs one of these is left to `make test-all`.
SLOW_FIXTURES = {
    "browser": "Chromium",
    "exporter": "Chromium",
    "installed": "an MPI",
    "samples": "a pass over all the samples",
    "command": "a process that starts Python anew",
    "start": "a process that starts Python anew",
    "serve": "a server",
    "start_server": "a server",
    "jupyter": "a server",
    "checkout": "the manual's examples, which use the samples",
    "many_runs": "ten seconds or more of simulating, reading or comparing runs",
}


@pytest.fixture
def many_runs():
    pass


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.keys() & item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """An empty one, which is also the default: no test touches the user's own."""
    monkeypatch.setenv("IPMVIZ_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.delenv("IPMVIZ_TOKEN", raising=False)
    return Workspace.at()


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A folder that `fill` fills once for all the workers."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def shared(name, fill):
        with (base / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (base / f"{name}.done").exists():
                fill(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return shared


@pytest.fixture(scope="session")
def samples(shared):
    """A workspace that has read all the samples from their logs. Tests that change a library use `own_samples`."""
    return Workspace.at(shared("samples", lambda folder: read_samples(Workspace.at(folder), Pool())))


@pytest.fixture(scope="session")
def first_batch(samples):
    """The selection of the samples of batch 1, whose codes have many inputs each."""
    chosen, files = selection.from_library(samples), SAMPLE_LABELS.query("batch == 1")["file"]
    return replace(chosen, runs=chosen.runs[chosen.runs["name"].isin(files.str.extract(r"/([^.]+)")[0])])


@pytest.fixture
def own_samples(samples, workspace):
    linked_copy(samples.library_folder, workspace.library_folder)
    return workspace


@pytest.fixture(scope="session")
def few_codes(shared):
    """A labelled folder with the smallest two runs of each input of five codes."""

    def fill(folder):
        labels = pd.read_csv(SAMPLES / "labels.csv")
        labels["ranks"] = labels["file"].str.extract(r"np(\d+)").astype(int)
        labels = labels[labels["code"].isin(FEW_CODES)].sort_values("ranks").groupby(["code", "input"]).head(2)
        for name in labels["file"]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SAMPLES / name, folder / name)
        labels.to_csv(folder / "labels.csv", index=False)

    return shared("few-codes", fill)


@pytest.fixture(scope="session")
def few_runs(shared, few_codes):
    """A workspace whose library holds `few_codes`, and takes no samples."""

    def fill(folder):
        adding.add_paths(Workspace.at(folder), [few_codes], Pool(1))
        decline_samples(Workspace.at(folder).library)

    return Workspace.at(shared("few-runs", fill))


@pytest.fixture
def own_few_runs(few_runs, workspace):
    linked_copy(few_runs.library_folder, workspace.library_folder)
    return workspace


@pytest.fixture
def with_few_codes_read(few_runs, workspace):
    """The test's workspace has read the folder `few_codes` before, without adding it."""
    linked_copy(few_runs.library_folder, workspace.cache_folder / "folders")


@pytest.fixture
def read():
    return read_bytes


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *words, **options: stack.enter_context(serving(*words, **options))


@pytest.fixture
def start_server():
    """For `with start_server(words) as server`, where a test stops the server itself."""
    return serving


@pytest.fixture
def start():
    """For `with start(words) as process`."""
    return running


@pytest.fixture
def command():
    """The command line, or another `program`, in a process of its own."""

    def command(*words, program=IPMVIZ, **options):
        return subprocess.run([*program, *map(str, words)], capture_output=True, text=True, timeout=300, **options)

    return command


@pytest.fixture
def exporter():
    try:
        chrome.check_installed()
    except InputError as error:
        pytest.skip(str(error))


@dataclass
class Answer:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def cli(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Answer(status, *capsys.readouterr())

    return cli

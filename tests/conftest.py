import fcntl
import json
import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass

import pandas as pd
import pytest

from ipmviz.cli import main
from ipmviz.logs import formats
from ipmviz.logs.reader import Log
from ipmviz.parallel import Pool
from ipmviz.workspace import adding
from ipmviz.workspace.workspace import Workspace
from tests.servers import serving
from tests.support import SAMPLES

FEW_CODES = ["cloverleaf", "comd", "lulesh", "npb_ft", "phyml"]


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """An empty one, which is also the default: no test touches the user's own."""
    monkeypatch.setenv("IPMVIZ_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.delenv("IPMVIZ_TOKEN", raising=False)
    return Workspace.at()


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A workspace with all the samples. Tests that change a library use `own_samples`."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent  # one for all the workers
    loaded = Workspace.at(folder / "samples")
    with (folder / "samples.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        adding.load_samples(loaded, Pool())
    return loaded


@pytest.fixture
def own_samples(samples, workspace):
    # Links will do: the library never writes a file in place.
    shutil.copytree(samples.library_folder, workspace.library_folder, copy_function=os.link)
    return workspace


@pytest.fixture(scope="session")
def few_codes(tmp_path_factory):
    """A labelled folder with the smallest two runs of each input of five codes."""
    folder = tmp_path_factory.mktemp("few-codes")
    labels = pd.read_csv(SAMPLES / "labels.csv")
    labels["ranks"] = labels["file"].str.extract(r"np(\d+)").astype(int)
    labels = labels[labels["code"].isin(FEW_CODES)].sort_values("ranks").groupby(["code", "input"]).head(2)
    for name in labels["file"]:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(SAMPLES / name, folder / name)
    labels.to_csv(folder / "labels.csv", index=False)
    return folder


@pytest.fixture
def read(tmp_path):
    """Read bytes or text as a log."""

    def read(content):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return formats.read(Log.of(path))

    return read


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(serving(**options))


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

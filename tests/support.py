"""Real logs, and small runs made to order."""

import functools
import lzma
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ipmviz.analysis.filters import EVERYTHING
from ipmviz.analysis.traffic.matrix import Matrix, Traffic, whole_matrix
from ipmviz.logs import formats
from ipmviz.logs.reader import Log
from ipmviz.model.run import ENTRIES, NO_REGION, Facts, Run, table

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
SAMPLES = ROOT / "sample_logs"
SAMPLE_LABELS = pd.read_csv(SAMPLES / "labels.csv")
ALL_SAMPLES = pd.concat([SAMPLE_LABELS, pd.read_csv(SAMPLES / "faults.csv")])
RING = CASES / "ring.ipm.xml"
RING_MATRIX = [[0, 1, 26, 26624], [1, 2, 26, 26624], [2, 3, 26, 26624], [3, 0, 26, 26624]]
IPMVIZ = [sys.executable, "-m", "ipmviz"]


def case(name):
    return CASES / f"{name}.ipm.xml"


def sample(name):
    return next((SAMPLES / name.split("-")[0]).glob(f"{name}.*"))


def unpacked_bytes(path):
    return lzma.decompress(path.read_bytes())


def sample_bytes(name):
    return unpacked_bytes(sample(name))


def public(name):
    if not (folder := os.environ.get("IPMVIZ_PUBLIC_LOGS")):
        pytest.skip("IPMVIZ_PUBLIC_LOGS does not name the folder of other people's logs")
    return Path(folder) / f"{name}.ipm.xml.xz"


@functools.lru_cache(64)
def load(path):
    return formats.read(Log.of(path))


def read_bytes(content):
    """Read bytes or text as a log."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        return formats.read(Log.of(Path(file.name)))


def linked_copy(library, target):
    """Links will do, since a library never writes a file in place."""
    shutil.copytree(library, target, copy_function=os.link, ignore=shutil.ignore_patterns(".*"))


def wait_until(condition):
    end = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


def rows_of(run, filter=EVERYTHING):
    """The matrix as [sender, receiver, messages, bytes]."""
    matrix = whole_matrix(run) if filter == EVERYTHING else Traffic(run).matrix(filter)
    return matrix.pairs[["sender", "receiver", "messages", "bytes"]].to_numpy().tolist()


def kinds_of(run):
    return [warning.kind for warning in run.warnings]


def run_of(entries, ranks, hosts=""):
    """From rows of rank, call, bytes, peer and count."""
    columns = dict(zip(("rank", "call", "bytes", "peer", "count"), zip(*entries, strict=True), strict=True))
    tasks = table("tasks", {"rank": np.arange(ranks), "detailed": True, "host": hosts})
    return Run(
        Facts("IPM 2.0.6", ranks, ENTRIES), table("entries", columns | {"region": NO_REGION, "seconds": 1.0}), tasks
    )


def matrix_of(dense, known=None):
    sender, receiver = np.nonzero(dense)
    pairs = {"sender": sender, "receiver": receiver, "messages": 1, "bytes": dense[sender, receiver], "seconds": 0.0}
    return Matrix(pd.DataFrame(pairs), np.ones(len(dense), bool) if known is None else known)


def small_disk():
    """For `preexec_fn`: no file can grow past 8 KiB."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

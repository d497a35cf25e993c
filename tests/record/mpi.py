"""Debian's two MPIs, on shared memory and loopback only."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from ipmviz.analysis.traffic.matrix import Filter, Traffic
from ipmviz.logs import formats
from ipmviz.logs.reader import Log
from ipmviz.record import building

PROGRAMS = Path(__file__).parent / "programs"
STRICT = ["-Wall", "-Wextra", "-Werror"]
INSTALLATIONS = {
    "openmpi": "--oversubscribe --mca mpi_yield_when_idle 1 --mca btl self,vader --mca oob_tcp_if_include lo",
    "mpich": "-launcher fork -hosts localhost -genv UCX_TLS self,sm",
}
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONPATH": str(Path(__file__).parents[2]),
}


def need(*programs):
    for program in programs:
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not installed; .ci/run names the packages")


def execute(*words, cwd, **settings):
    environment = os.environ | SETTINGS | settings
    words = [str(word) for word in words]
    return subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300, input="")


def read(*paths):
    return formats.read(Log.of(*paths))


def pairs(run, *, calls=(), region=None):
    """{(sender, receiver): (messages, bytes)}"""
    table = Traffic(run).matrix(Filter(tuple(calls), (region,) if region else ())).pairs
    return {(row.sender, row.receiver): (row.messages, row.bytes) for row in table.itertuples()}


def counted(table, rank, region, *, leaving_out=()):
    """{(call, peer, size): count}"""
    counts = Counter()
    for row in table[(table["rank"] == rank) & (table["region"] == region)].itertuples():
        if not row.call.removeprefix("MPI_").startswith(tuple(leaving_out)):
            counts[row.call.removeprefix("MPI_"), row.peer, row.bytes] += row.count
    return dict(counts)


@dataclass(frozen=True)
class Mpi:
    name: str
    folder: Path

    def or_skip(self):
        need(self.mpicc, f"mpirun.{self.name}")
        self.folder.mkdir(exist_ok=True)
        return self

    @property
    def mpicc(self):
        return f"mpicc.{self.name}"

    def launcher(self, ranks):
        return [f"mpirun.{self.name}", *INSTALLATIONS[self.name].split(), "-np", ranks]

    @contextmanager
    def _alone(self, name):
        with (self.folder / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield self.folder / name

    def cached_build(self):
        """In this MPI's workspace. It tolerates no warning."""
        with self._alone("workspace") as workspace:
            return building.cached_build(building.find_compiler(self.mpicc), workspace / "cache" / "recorders", STRICT)

    def recorder(self):
        return self.cached_build() / building.WRAPPER

    def program(self, source, *flags, compiler="mpicc"):
        need(f"{compiler}.{self.name}")
        with self._alone("".join([Path(source).stem, *flags])) as program:
            if not program.exists():
                done = execute(f"{compiler}.{self.name}", *flags, PROGRAMS / source, "-o", program, cwd=self.folder)
                assert done.returncode == 0, done.stderr
        return program

    def recording(self, name, ranks, *command):
        """The run of a program under the wrapper, made once."""
        with self._alone(f"{name}.log") as log:
            if not log.exists():
                done = execute(*self.launcher(ranks), self.recorder(), "-o", log, *command, cwd=self.folder)
                assert done.returncode == 0, done.stderr
        return read(log)

    def ipmviz_record(self, *words, cwd, **settings):
        """The command itself, in a workspace that keeps its build."""
        self.cached_build()
        workspace = self.folder / "workspace"
        command = [sys.executable, "-m", "ipmviz", "record", "--mpicc", self.mpicc, *words]
        return execute(*command, cwd=cwd, **{"IPMVIZ_WORKSPACE": str(workspace)} | settings)

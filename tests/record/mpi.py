"""Debian's two MPIs, and the newer two that IPMVIZ_OPENMPI5 and IPMVIZ_MPICH5 may name, on shared memory only."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from ipmviz.analysis.profile.sites import stacks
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
NEWER = {
    "openmpi5": "--oversubscribe --mca mpi_yield_when_idle 1 --mca pml ob1 --mca btl self,sm",
    "mpich5": "-launcher fork -hosts localhost -genv UCX_TLS self,sm",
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


def eventually(found, seconds=30):
    """The first true value. A job that is killed does not wait for its log, and one that starts takes its time."""
    until = time.monotonic() + seconds
    while not (value := found()):
        assert time.monotonic() < until
        time.sleep(0.05)
    return value


def read_when(log, condition):
    return eventually(lambda: log.exists() and condition(run := read(log)) and run)


def has_ended(run):
    return "running" not in set(run.tasks["ending"])


@contextmanager
def started(*words, cwd, **settings):
    """The job in the background. It is killed at the end, if it still runs."""
    environment = os.environ | SETTINGS | settings
    with subprocess.Popen(
        list(map(str, words)), cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as job:
        try:
            yield job
        finally:
            job.terminate()


def line_of(source, marker):
    """The place of the line that ends with this comment."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if re.search(rf"(/\*|#|!|//) {marker}( \*/)?$", line))
    return f"{source}:{number}"


def stack_of(run, site):
    return stacks(run)["stack"][site]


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
        if self.name in NEWER and not os.environ.get(f"IPMVIZ_{self.name.upper()}"):
            pytest.skip(f"IPMVIZ_{self.name.upper()} names no installation; .ci/run makes one")
        need(self.mpicc, self.tool("mpirun"))
        self.folder.mkdir(exist_ok=True)
        return self

    def tool(self, name):
        return (
            f"{os.environ[f'IPMVIZ_{self.name.upper()}']}/bin/{name}" if self.name in NEWER else f"{name}.{self.name}"
        )

    @property
    def mpicc(self):
        return self.tool("mpicc")

    def launcher(self, ranks):
        return [self.tool("mpirun"), *(INSTALLATIONS | NEWER)[self.name].split(), "-np", ranks]

    @contextmanager
    def _alone(self, name):
        with (self.folder / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield self.folder / name

    def cached_build(self):
        """In this MPI's workspace. It tolerates no warning."""
        with self._alone("workspace") as workspace:
            return building.cached_build(
                [building.find_compiler(self.mpicc)], workspace / "cache" / "recorders", STRICT
            )

    def recorder(self):
        return self.cached_build() / building.WRAPPER

    def program(self, source, *flags, compiler="mpicc"):
        need(self.tool(compiler))
        if self.name in NEWER:
            flags = (*flags, "-Wl,-rpath,$ORIGIN/lib")
            with self._alone("lib") as libraries:
                if not libraries.exists():
                    libraries.symlink_to(Path(self.mpicc).parents[1] / "lib")
        with self._alone(re.sub("-Wl.*", "", "".join([Path(source).stem, *flags]))) as program:
            if not program.exists():
                done = execute(self.tool(compiler), *flags, PROGRAMS / source, "-o", program, cwd=self.folder)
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

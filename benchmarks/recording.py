"""What recording costs a job. It needs Debian's Open MPI, MPICH and LAMMPS, and two idle cores."""

import io
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.material import Material
from benchmarks.measure import Line, seconds
from ipmviz.record import building

HERE = Path(__file__).parent
MELT = HERE.parent / "tests" / "record" / "programs" / "melt.lammps"
# Without mpi_yield_when_idle: a rank that yields answers more slowly, which would flatter the recorder.
LAUNCHERS = {
    "Open MPI": "mpirun.openmpi --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo",
    "MPICH": "mpirun.mpich -launcher fork -hosts localhost -genv UCX_TLS self,sm",
}
PING_PONG_RUNS, LAMMPS_ROUNDS, LAMMPS_STEPS = 9, 15, 1000


def recording(material: Material) -> Iterator[Line]:
    for name, launcher in LAUNCHERS.items():
        two_ranks = [*launcher.split(), "-np", "2"]
        mpicc = two_ranks[0].replace("mpirun", "mpicc")
        if shutil.which(mpicc) is None:
            yield Line(f"Recording under {name}", f"skipped: {mpicc} is not installed")
            continue
        folder = material.folder / mpicc
        building.build(building.find_compiler(mpicc), folder)
        recorded = [*two_ranks, folder / building.WRAPPER, "-o", folder / "log"]
        _output(mpicc, "-O2", HERE / "pingpong.c", "-o", folder / "pingpong")
        yield _ping_pong(name, [*recorded, folder / "pingpong"])
        if name == "Open MPI":  # which Debian's LAMMPS is built with
            yield _lammps(two_ranks, recorded)


def _ping_pong(name: str, command: list[str | Path]) -> Line:
    plain, recorded = np.loadtxt(io.StringIO("".join(_output(*command) for _ in range(PING_PONG_RUNS)))).T
    ratio = float(np.median(recorded / plain))
    measured = (
        f"{ratio:.2f} times the time ({np.median(recorded) * 1e9:.0f} ns against {np.median(plain) * 1e9:.0f} ns)"
    )
    return Line(f"A recorded 8-byte ping-pong under {name}", measured, "at most 1.5", ratio <= 1.5)


def _lammps(plain: list[str], recorded: list[str | Path]) -> Line:
    """Whole jobs, with the start and the writing of the log. The spread shows how far to trust the median."""
    work = "LAMMPS on two ranks, recorded"
    if shutil.which("lmp") is None:
        return Line(work, "skipped: lmp is not installed")
    lammps = ["lmp", "-in", MELT, "-var", "steps", LAMMPS_STEPS, "-log", "none"]
    rounds = [[seconds(_output, *start, *lammps) for start in (plain, recorded)] for _ in range(LAMMPS_ROUNDS)]
    low, ratio, high = np.percentile([with_it / without for without, with_it in rounds], [25, 50, 75])
    measured = f"{ratio:.3f} times the time (quartiles {low:.3f} and {high:.3f}, jobs of {np.median(rounds):.1f} s)"
    return Line(work, measured, "at most 1.03", bool(ratio <= 1.03))


def _output(*words: object) -> str:
    settings = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMP_NUM_THREADS": "1"}
    command = [str(word) for word in words]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=True).stdout

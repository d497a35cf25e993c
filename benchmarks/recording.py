"""What recording costs a job. It needs Debian's Open MPI, MPICH, LAMMPS and GROMACS, and its times two idle cores."""

import io
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from benchmarks.material import Material
from benchmarks.measure import Line, seconds
from ipmviz import units
from ipmviz.record import building

HERE = Path(__file__).parent
PROGRAMS = HERE.parent / "tests" / "record" / "programs"
# Without mpi_yield_when_idle: a rank that yields answers more slowly, which would flatter the recorder.
LAUNCHERS = {
    "Open MPI": "mpirun.openmpi --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo",
    "MPICH": "mpirun.mpich -launcher fork -hosts localhost -genv UCX_TLS self,sm",
}
SETTINGS = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMP_NUM_THREADS": "1"}
PING_PONG_RUNS, ROUNDS, LAMMPS_STEPS, GROMACS_STEPS = 9, 15, 3000, 2000
TOPOLOGY = '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n[ molecules ]\n'


@dataclass(frozen=True)
class Jobs:
    """One MPI, and a folder with its recorder."""

    launcher: str
    folder: Path

    @property
    def mpicc(self) -> str:
        return self.launcher.split()[0].replace("mpirun", "mpicc")

    def compiled(self, source: Path) -> Path:
        _output(self.folder, self.mpicc, "-O2", "-g", "-pthread", source, "-o", source.stem)
        return self.folder / source.stem

    def command(self, *program: object, ranks: int = 2, recorded: bool = True) -> list[object]:
        (self.folder / "log").unlink(missing_ok=True)
        wrapper = [self.folder / building.WRAPPER, "-o", "log"] if recorded else []
        return [*self.launcher.split(), "-np", ranks, *wrapper, *program]

    def log_bytes(self, *program: object, ranks: int = 2) -> int:
        _output(self.folder, *self.command(*program, ranks=ranks))
        return (self.folder / "log").stat().st_size


def recording(material: Material) -> Iterator[Line]:
    for name, launcher in LAUNCHERS.items():
        jobs = Jobs(launcher, material.folder / launcher.split()[0])
        if shutil.which(jobs.mpicc) is None:
            yield Line(f"Recording under {name}", f"skipped: {jobs.mpicc} is not installed")
            continue
        building.build([building.find_compiler(jobs.mpicc)], jobs.folder)
        yield _ping_pong(name, jobs)
        if name == "Open MPI":  # which Debian's codes are built with
            yield from _sizes(jobs)
            yield from _codes(jobs)


def _ping_pong(name: str, jobs: Jobs) -> Line:
    program = jobs.compiled(HERE / "pingpong.c")
    pairs = "".join(_output(jobs.folder, *jobs.command(program)) for _ in range(PING_PONG_RUNS))
    plain, recorded = np.loadtxt(io.StringIO(pairs)).T
    ratio = float(np.median(recorded / plain))
    measured = (
        f"{ratio:.2f} times the time ({np.median(recorded) * 1e9:.0f} ns against {np.median(plain) * 1e9:.0f} ns)"
    )
    return Line(f"A recorded 8-byte ping-pong under {name}", measured, "at most 1.6", ratio <= 1.6)


def _lammps(steps: int) -> list[object]:
    return ["lmp", "-in", PROGRAMS / "melt.lammps", "-var", "steps", steps, "-log", "none"]


def _codes(jobs: Jobs) -> Iterator[Line]:
    if not (shutil.which("lmp") and shutil.which("gmx_mpi")):
        yield Line("LAMMPS and GROMACS, recorded", "skipped: lmp or gmx_mpi is not installed")
        return
    (jobs.folder / "topol.top").write_text(TOPOLOGY)
    (jobs.folder / "grompp.mdp").write_text(f"nsteps = {GROMACS_STEPS}\ncoulombtype = PME\ngen-vel = yes\n")
    for step in ("solvate -cs spc216.gro -box 4 4 4 -p topol.top -o conf.gro", "grompp -o water.tpr"):
        _output(jobs.folder, "gmx", *step.split())
    yield _slowdown("LAMMPS", jobs, _lammps(LAMMPS_STEPS))
    yield _slowdown("GROMACS", jobs, ["gmx_mpi", "-nobackup", "mdrun", "-s", "water.tpr", "-ntomp", 1, "-notunepme"])


def _slowdown(code: str, jobs: Jobs, program: list[object]) -> Line:
    """Whole jobs, with the start and the writing of the log. The spread shows how far to trust the median."""
    rounds = [
        [seconds(_output, jobs.folder, *jobs.command(*program, recorded=recorded)) for recorded in (False, True)]
        for _ in range(ROUNDS)
    ]
    low, ratio, high = np.percentile([with_it / without for without, with_it in rounds], [25, 50, 75])
    measured = f"{ratio:.3f} times the time (quartiles {low:.3f} and {high:.3f}, jobs of {np.median(rounds):.1f} s)"
    return Line(f"{code} on two ranks, recorded", measured, "at most 1.02", bool(ratio <= 1.02))


def _sizes(jobs: Jobs) -> Iterator[Line]:
    yield _memory("with a full table", jobs, [jobs.compiled(PROGRAMS / "hazards.c"), "sizes"])
    alltoall = jobs.compiled(HERE / "alltoall.c")
    small, large = (jobs.log_bytes(alltoall, ranks=ranks) for ranks in (8, 32))
    yield _growth("The log of an all-to-all on 32 ranks, against 8", large, small, 5)
    if shutil.which("lmp"):
        yield _memory("of LAMMPS", jobs, _lammps(LAMMPS_STEPS))
        small, large = (jobs.log_bytes(*_lammps(steps)) for steps in (500, 5000))
        yield _growth("The log of LAMMPS for 5,000 steps, against 500", large, small, 1.5)


def _growth(work: str, large: int, small: int, times: float) -> Line:
    measured = f"{large / small:.2f} times the size ({units.size(large)} against {units.size(small)})"
    return Line(work, measured, f"at most {times:g}", large / small <= times)


def _memory(which: str, jobs: Jobs, program: list[object]) -> Line:
    """With each rank's half of the keeper."""
    without, with_it = (_peak_memory(jobs, jobs.command(*program, recorded=recorded)) for recorded in (False, True))
    added = (with_it - without) / 2
    return Line(f"Memory per rank {which}", f"{units.size(added)} more", "at most 16 MiB", added <= 16 * 2**20)


def _peak_memory(jobs: Jobs, command: list[object]) -> int:
    """Of all the job's processes, with shared pages counted once. The keeper is nobody's child."""
    peak = 0
    words, silent = list(map(str, command)), subprocess.DEVNULL
    with psutil.Popen(words, cwd=jobs.folder, env=os.environ | SETTINGS, stdout=silent, stderr=silent) as job:
        while job.poll() is None:
            with suppress(psutil.Error):
                keeper = str((jobs.folder / building.KEEPER).resolve())
                keepers = [one for one in psutil.process_iter(["exe"]) if one.info["exe"] == keeper]
                peak = max(peak, sum(one.memory_full_info().pss for one in [*job.children(recursive=True), *keepers]))
            time.sleep(0.005)
    return peak


def _output(folder: Path, *words: object) -> str:
    command, environment = [str(word) for word in words], os.environ | SETTINGS
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True).stdout

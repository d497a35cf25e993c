"""Does the top finding name a planted fault, and predict what fixing it saves? Each fixed program must have none."""

import os
import re
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import ipmviz
from benchmarks.material import Material
from benchmarks.measure import IPMVIZ, Line
from benchmarks.recording import TOPOLOGY
from ipmviz.units import percent

FOLDER = Path(__file__).parent / "faults"
ROUNDS = 3
LAUNCH = ["mpirun.openmpi", "--oversubscribe", "--bind-to", "none"]
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


@dataclass(frozen=True)
class Trial:
    """`lines` are those that the finding may name first, and any will do if there are none."""

    name: str
    kind: str
    lines: set[str]
    faulty: list[str]
    fixed: list[str]


@dataclass(frozen=True)
class Result:
    right: bool
    predicted: float
    measured: float
    false_findings: list[str]

    @property
    def close(self) -> bool:
        return abs(self.predicted - self.measured) <= 0.25 * self.measured


def trial_of(source: Path, folder: Path) -> Trial:
    text = source.read_text("utf-8")
    head = dict(re.findall(r"(\w+)=(\S+)", text.partition("\n")[0]))
    commands = []
    for fixed in (0, 1):
        program = folder / f"{source.stem}-{fixed}"
        build = [
            "mpicc.openmpi",
            "-g",
            "-O1",
            "-fopenmp",
            "-D_GNU_SOURCE",
            f"-DFIXED={fixed}",
            source,
            "-o",
            program,
            "-lm",
        ]
        subprocess.run(build, check=True)
        commands.append([*LAUNCH, "-np", head["ranks"], str(program)])
    lines = {f"{source.name}:{number}" for number, line in enumerate(text.splitlines(), 1) if "/* HERE */" in line}
    return Trial(source.stem, head["kind"], lines, *commands)


def lammps() -> Trial:
    """Without and with `balance`."""
    command = [*LAUNCH, "-np", "2", "lmp", "-in", str(FOLDER / "slab.lammps"), "-log", "none", "-var", "balanced"]
    return Trial("LAMMPS", "load-imbalance", set(), [*command, "0"], [*command, "1"])


def gromacs(folder: Path) -> Trial:
    """A rank with two threads is bound to one core, as Open MPI does by default, and then to two."""
    (folder / "topol.top").write_text(TOPOLOGY)
    (folder / "grompp.mdp").write_text("nsteps = 500\ncoulombtype = PME\ngen-vel = yes\n")
    for step in ("solvate -cs spc216.gro -box 4 -p topol.top -o conf.gro", "grompp -o water.tpr"):
        subprocess.run(["gmx", "-nobackup", *step.split()], check=True, capture_output=True, cwd=folder)
    launch = "mpirun.openmpi -np 1 --use-hwthread-cpus --bind-to hwthread -x OMP_NUM_THREADS=2 --map-by slot:PE={}"
    program = "gmx_mpi -nobackup mdrun -s water.tpr -ntomp 2 -pin off -notunepme"
    faulty, fixed = (f"{launch.format(cores)} {program}".split() for cores in (1, 2))
    return Trial("GROMACS", "binding", set(), faulty, fixed)


def diagnosed(command: list[str], log: Path) -> dict:
    log.unlink(missing_ok=True)
    record = [*IPMVIZ, "record", "--mpicc", "mpicc.openmpi", "-o", str(log), "--", *command]
    subprocess.run(record, check=True, capture_output=True, cwd=log.parent, env=os.environ | AS_ROOT)
    return ipmviz.diagnose(log)


def tried(trial: Trial, folder: Path, rounds: int = ROUNDS) -> Result:
    """By the run of median length on each side."""
    faulty, fixed = (
        sorted((diagnosed(command, folder / f"{trial.name}-{side}{one}.log") for one in range(rounds)), key=_wall)
        for side, command in (("faulty", trial.faulty), ("fixed", trial.fixed))
    )
    before, after = faulty[rounds // 2], fixed[rounds // 2]
    top = next(iter(before["findings"]), {"kind": "", "sites": [], "seconds": 0})
    right = top["kind"] == trial.kind and (not trial.lines or not trial.lines.isdisjoint(top["sites"][:2]))
    result = Result(
        right, top["seconds"] or 0, _wall(before) - _wall(after), [one["kind"] for one in after["findings"]]
    )
    print(f"{trial.name}: {top['kind']} at {top['sites'][:2]}, {result}", file=sys.stderr)
    return result


def _wall(diagnosis: dict) -> float:
    return diagnosis["wall"]


def lines_of(title: str, results: list[Result]) -> Iterator[Line]:
    def share(work: str, count: int) -> Line:
        return Line(f"{title}: {work}", f"{count} of {len(results)}", "90%", count >= 0.9 * len(results))

    yield share("the top finding has the right kind and line", sum(one.right for one in results))
    yield share("its saving is within 25% of the measured one", sum(one.right and one.close for one in results))
    error = statistics.median(abs(one.predicted / one.measured - 1) for one in results)
    yield Line(f"{title}: the median error of the saving", percent(error))
    false = sum(bool(one.false_findings) for one in results)
    yield Line(f"{title}: fixed programs with a finding", f"{false} of {len(results)}", "none", not false)


def lines_of_code(trial: Trial, result: Result) -> Iterator[Line]:
    yield Line(f"{trial.name}: the top finding is {trial.kind}", "yes" if result.right else "no", "yes", result.right)
    saving = f"{result.predicted:.2f} s against {result.measured:.2f} s"
    yield Line(f"{trial.name}: its saving, against the measured one", saving, "within 25%", result.close)
    false = ", ".join(result.false_findings)
    yield Line(f"{trial.name}: findings after the fix", false or "none", "none", not false)


def planted(material: Material) -> Iterator[Line]:
    for title, part in (("Written after the method was fixed", "later"), ("Used in designing it", "design")):
        trials = [trial_of(source, material.folder) for source in sorted((FOLDER / part).glob("*.c"))]
        yield from lines_of(title, [tried(trial, material.folder) for trial in trials])
    if not (shutil.which("lmp") and shutil.which("gmx_mpi")):
        yield Line("Faults of LAMMPS and GROMACS", "skipped: lmp or gmx_mpi is not installed")
        return
    for trial in (lammps(), gromacs(material.folder)):
        yield from lines_of_code(trial, tried(trial, material.folder))

"""Does the top finding name a planted fault, and predict what fixing it saves? Each fixed program must have none."""

import os
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import ipmviz
from benchmarks.material import Material
from benchmarks.measure import IPMVIZ, Line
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


def planted(material: Material) -> Iterator[Line]:
    for title, part in (("Written after the method was fixed", "later"), ("Used in designing it", "design")):
        trials = [trial_of(source, material.folder) for source in sorted((FOLDER / part).glob("*.c"))]
        yield from lines_of(title, [tried(trial, material.folder) for trial in trials])

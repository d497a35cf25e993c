"""Do the recorder's few windows give the figures that a whole trace does? It needs EZTrace and two idle cores."""

import math
import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

import ipmviz
from benchmarks.material import Material
from benchmarks.measure import Line
from benchmarks.planted import AS_ROOT, LAUNCH, ROUNDS, diagnosed
from ipmviz.units import percent

SOURCE = Path(__file__).parent / "replayed.c"
MOST_APART = 0.03


def replaying(material: Material) -> Iterator[Line]:
    """Both tools cannot watch one job, so these are the medians of jobs that take turns."""
    if shutil.which("eztrace") is None:
        yield Line("A recording against a trace", "skipped: eztrace is not installed")
        return
    program, launch = material.folder / SOURCE.stem, [*LAUNCH, "-np", "2"]
    subprocess.run(["mpicc.openmpi", "-g", "-O1", SOURCE, "-o", program], check=True)
    recorded, traced = [], []
    for _ in range(ROUNDS):
        recorded.append(_figures(diagnosed([*launch, str(program)], program.with_suffix(".log"))))
        traced.append(_figures(_traced(launch, program)))
    for name in recorded[0]:
        ours, theirs = (statistics.median(one[name] for one in side) for side in (recorded, traced))
        yield Line(
            f"{name}, recorded against traced by EZTrace",
            f"{percent(ours)} against {percent(theirs)}",
            f"at most {MOST_APART * 100:g} points apart",
            abs(ours - theirs) <= MOST_APART,
        )


def _traced(launch: list[str], program: Path) -> dict:
    folder = program.with_name(f"{program.name}_trace")
    shutil.rmtree(folder, ignore_errors=True)
    command = [*launch, "eztrace", "-t", "openmpi", str(program)]
    subprocess.run(command, check=True, capture_output=True, cwd=program.parent, env=os.environ | AS_ROOT)
    return ipmviz.diagnose(folder / "eztrace_log.otf2")


def _figures(diagnosis: dict) -> dict[str, float]:
    return {
        "Waiting's share of the wall time": diagnosis["time"]["waiting"] / diagnosis["wall"],
        "Transfer's share of the wall time": diagnosis["time"]["transfer"] / diagnosis["wall"],
        "Serialisation efficiency": diagnosis["efficiency"]["serialisation"] or math.nan,
        "Transfer efficiency": diagnosis["efficiency"]["transfer"] or math.nan,
    }

"""Each collective that is written by hand, against the call that `replaceable` advises."""

import os
import statistics
import subprocess
from collections.abc import Iterator

from benchmarks.material import Material
from benchmarks.measure import Line
from tests.findings.test_replaceable import REPLACEMENTS, SOURCE
from tests.record.mpi import INSTALLATIONS, SETTINGS

RANKS, TURNS = 8, 3


def replacing(material: Material) -> Iterator[Line]:
    program = material.folder / "collectives"
    subprocess.run(["mpicc.openmpi", "-O2", SOURCE, "-o", program], check=True)

    def run(*words: str) -> tuple[float, str]:
        command = ["mpirun.openmpi", *INSTALLATIONS["openmpi"].split(), "-np", str(RANKS), program, *words]
        seconds, checksum = subprocess.check_output(command, env=os.environ | SETTINGS | {"ROUNDS": "2000"}).split()
        return float(seconds), checksum.decode()

    for case, (call, _) in REPLACEMENTS.items():
        turns = [(run(case), run(case, "library")) for _ in range(TURNS)]
        ratio = statistics.median(library[0] / hand[0] for hand, library in turns)
        same = all(hand[1] == library[1] for hand, library in turns)
        yield Line(f"{call}, against `{case}`", f"{ratio:.2f} times the time", "the same results", same)

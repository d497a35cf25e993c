"""What a well-known code offers against a kind of fault, in the words of its own manual."""

import re
from dataclasses import dataclass, replace

from ipmviz.findings.case import Finding, Kind
from ipmviz.model.run import Run


@dataclass(frozen=True)
class Code:
    """`files` matches the whole name of its executable or of a library of its own."""

    files: str
    remedies: dict[Kind, str]


CODES = (
    Code(
        r"lmp(_\w+)?|liblammps[\w.]*",
        {
            Kind.LOAD_IMBALANCE: "In LAMMPS, the command `balance` gives the ranks equally many atoms before a run, "
            "and `fix balance` does so during one.",
        },
    ),
    Code(
        r"(gmx|mdrun)(_\w+)?|libgromacs[\w.]*",
        {
            Kind.LOAD_IMBALANCE: "In GROMACS, `mdrun -dlb yes` resizes the domains as the load shifts. `-npme` sets "
            "how many ranks do only PME, and `gmx tune_pme` finds the best number.",
            Kind.BINDING: "In GROMACS, `mdrun -pin on` gives each thread a core, and `-pinoffset` keeps two jobs "
            "apart.",
            Kind.IDLE_THREADS: "In GROMACS, `mdrun -ntomp` sets the number of threads per rank.",
        },
    ),
    Code(
        r"pw\.x",
        {
            Kind.SMALL_COLLECTIVES: "In Quantum ESPRESSO, `-npool` divides the k-points among pools of ranks, so that "
            "fewer ranks share each sum.",
        },
    ),
)


def with_remedy(finding: Finding, run: Run) -> Finding:
    facts = run.facts
    paths = [facts.executable or facts.command.partition(" ")[0], *facts.libraries.split(",")]
    for code in CODES:
        if finding.kind in code.remedies and any(re.fullmatch(code.files, path.rpartition("/")[2]) for path in paths):
            return replace(finding, advice=f"{finding.advice} {code.remedies[finding.kind]}")
    return finding

"""Real codes from Debian, against Open MPI's own count of the same run and against the IPM samples."""

import re

import pytest

from ipmviz.model.calls import has_blocks
from tests.record.mpi import PROGRAMS, execute, need, pairs

# The linear all-to-all algorithms would be counted as the program's own sends.
MONITORING = {
    "pml_monitoring_enable": 2,
    "pml_monitoring_enable_output": 3,
    "coll_tuned_use_dynamic_rules": 1,
    "coll_tuned_alltoall_algorithm": 2,
    "coll_tuned_alltoallv_algorithm": 2,
}
CODES = {
    "lammps": ["lmp", "-in", PROGRAMS / "melt.lammps", "-log", "none"],
    "espresso": ["pw.x", "-nd", 1, "-in", PROGRAMS / "silicon.espresso"],
    "espresso-sending": ["pw.x", "-nk", 2, "-nd", 4, "-in", PROGRAMS / "silicon.espresso"],
    "gromacs": ["gmx_mpi", "mdrun", "-s", "water.tpr", "-ntomp", 1, "-pin", "off", "-npme", 2, "-notunepme"],
}
TOPOLOGY = '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n[ molecules ]\n'


def prepare_water(folder):
    (folder / "topol.top").write_text(TOPOLOGY)
    (folder / "grompp.mdp").write_text("nsteps = 40\ncoulombtype = PME\ngen-vel = yes\n")
    for step in ("solvate -cs spc216.gro -box 4 4 4 -p topol.top -o conf.gro", "grompp -o water.tpr"):
        done = execute("gmx", *step.split(), cwd=folder)
        assert done.returncode == 0, done.stderr


def recording(openmpi, code):
    need(CODES[code][0])
    if code == "gromacs" and not (openmpi.folder / "water.tpr").exists():
        prepare_water(openmpi.folder)
    settings = MONITORING | {"pml_monitoring_filename": code}
    variables = [f"OMPI_MCA_{name}={value}" for name, value in settings.items()]
    return openmpi.recording(code, 8, "env", *variables, *CODES[code])


@pytest.mark.parametrize("code", ["lammps", "espresso-sending", "gromacs"])
def test_each_pair_equals_open_mpis_monitoring(openmpi, code):
    run = recording(openmpi, code)
    text = "".join(file.read_text() for file in openmpi.folder.glob(f"{code}.*.prof"))
    lines = re.findall(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t([1-9]\d*) msgs", text, re.M)
    monitored = {(int(a), int(b)): (int(messages), int(volume)) for a, b, volume, messages in lines}
    assert len(monitored) >= 8
    assert pairs(run, calls=[call for call in set(run.entries["call"]) if not has_blocks(call)]) == monitored


def test_recorded_runs_are_identified_against_the_ipm_samples(openmpi, samples, cli):
    codes = ["lammps", "espresso", "gromacs"]
    for code in codes:
        recording(openmpi, code)
    logs = [openmpi.folder / f"{code}.log" for code in codes]
    answer = cli("identify", "--workspace", samples.library_folder.parent, *logs)
    assert [line.split()[1:3] for line in answer.out.splitlines()[1:]] == [["known", code] for code in codes]

"""Under a Slurm of the test's own: two nodes on this machine, on loopback, with a real time limit."""

import pytest

from tests.centre.cluster import cluster
from tests.record.mpi import execute, has_ended, pairs, read, read_when

# Each rank takes its node's name, as it would on a machine of its own.
ON_ITS_NODE = ["unshare", "--uts", "sh", "-c", 'hostname $SLURMD_NODENAME && exec "$@"', "sh"]


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    """The environment in which its commands reach it."""
    with cluster(tmp_path_factory.mktemp("slurm")) as running:
        yield running.settings


def step(mpich, name, how):
    return [
        "srun",
        "--mpi=pmi2",
        "-N2",
        *ON_ITS_NODE,
        mpich.recorder(),
        "-o",
        name,
        mpich.program("endings.c", "-g"),
        how,
    ]


def test_two_steps_on_two_nodes_leave_one_file_each(slurm, mpich, tmp_path):
    script = '"$@" && "$@"'
    done = execute("salloc", "-N2", "sh", "-c", script, "sh", *step(mpich, "%j.%s", "finish"), cwd=tmp_path, **slurm)
    assert done.returncode == 0, done.stderr
    logs = sorted(tmp_path.iterdir())
    for number, log in enumerate(logs):
        run = read(log)
        assert (log.name, run.facts.step) == (f"{run.facts.job}.{number}", str(number))
        assert (run.facts.ending, run.tasks["host"].tolist(), run.warnings) == ("finished", ["one", "two"], ())
    assert len(logs) == 2


def test_a_job_that_reaches_its_time_limit(slurm, mpich, tmp_path):
    """One minute is Slurm's shortest."""
    done = execute("srun", "--time=1", *step(mpich, "log", "hang")[1:], cwd=tmp_path, **slurm)
    assert "TIME LIMIT" in done.stderr
    run = read_when(tmp_path / "log", has_ended)
    assert (run.facts.ending, pairs(run)) == ("killed", {(0, 1): (11, 44), (1, 0): (10, 40)})
    assert run.positions[["kind", "tag"]].to_numpy().tolist() == [["collective", -1], ["receive", 99]]
    assert (run.tasks["end"] - run.positions["since"] > 50).all()

"""Under a Slurm of the test's own: two nodes on this machine, on loopback, with a real time limit."""

import os
import socket
from contextlib import ExitStack

import pytest

from tests.record.mpi import eventually, execute, has_ended, need, pairs, read, read_when, started

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/controller.txt
SlurmdLogFile={folder}/%n.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
ReturnToService=2
KillWait=5
NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=two NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]}
PartitionName=all Nodes=one,two Default=YES
"""
# Each rank takes its node's name, as it would on a machine of its own.
ON_ITS_NODE = ["unshare", "--uts", "sh", "-c", 'hostname $SLURMD_NODENAME && exec "$@"', "sh"]


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    """The environment in which its commands reach it."""
    need("munged", "slurmctld", "slurmd", "srun")
    if os.geteuid():
        pytest.skip("Slurm's daemons need root")
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "key").write_bytes(os.urandom(64))
    host = socket.gethostname().partition(".")[0]
    (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, folder=folder, ports=free_ports(3)))
    settings = {"SLURM_CONF": str(folder / "slurm.conf"), "UCX_TLS": "self,tcp", "UCX_NET_DEVICES": "lo"}
    files = {"key-file": "key", "socket": "munge", "pid-file": "munge.pid", "seed-file": "seed"}
    with ExitStack() as stack:
        options = [f"--{option}={folder / name}" for option, name in files.items()]
        stack.enter_context(started("munged", "--foreground", "--force", *options, cwd=folder))
        eventually((folder / "munge").exists)
        for daemon in (["slurmctld"], ["slurmd", "-N", "one"], ["slurmd", "-N", "two"]):
            stack.enter_context(started(*daemon, "-D", cwd=folder, **settings))
        eventually(lambda: execute("sinfo", "-h", "-o", "%t %D", cwd=folder, **settings).stdout == "idle 2\n")
        yield settings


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

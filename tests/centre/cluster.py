"""A Slurm of the tests' own, with accounting: two nodes of four cores on this machine, all on loopback."""

import os
import shutil
import socket
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.record.mpi import eventually, execute, need, started

SLURM = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/controller.txt
SlurmdLogFile={folder}/%n.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
ReturnToService=2
KillWait=5
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={ports[3]}
AccountingStoragePass={folder}/munge
NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=4
NodeName=two NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=4
PartitionName=all Nodes=one,two Default=YES
{more}
"""
SLURMDBD = """\
AuthType=auth/munge
AuthInfo=socket={folder}/munge
DbdHost={host}
DbdAddr=127.0.0.1
DbdPort={ports[3]}
SlurmUser=root
PidFile={folder}/dbd.pid
LogFile={folder}/dbd.txt
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={ports[4]}
StorageUser=root
"""


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


@dataclass
class Cluster:
    """`settings` are the environment in which its commands reach it."""

    folder: Path
    settings: dict
    daemons: ExitStack

    def ask(self, *words, cwd=None, **settings):
        done = execute(*words, cwd=cwd or self.folder, **self.settings | settings)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self):
        """With no memory of earlier jobs, so their ids come round again."""
        self.daemons.close()
        shutil.rmtree(self.folder / "state", ignore_errors=True)
        for daemon in (["slurmctld", "-c"], ["slurmd", "-c", "-N", "one"], ["slurmd", "-c", "-N", "two"]):
            self.daemons.enter_context(started(*daemon, "-D", cwd=self.folder, **self.settings))
        eventually(lambda: execute("sinfo", "-h", "-o", "%t %D", cwd=self.folder, **self.settings).stdout == "idle 2\n")

    def wait(self):
        eventually(lambda: not self.ask("squeue", "-h", "-t", "running,completing"), 120)


@contextmanager
def cluster(folder, more=""):
    need("munged", "slurmctld", "slurmd", "srun", "slurmdbd", "mariadbd")
    if os.geteuid():
        pytest.skip("Slurm's daemons need root")
    values = {"host": socket.gethostname().partition(".")[0], "folder": folder, "ports": free_ports(5), "more": more}
    (folder / "key").write_bytes(os.urandom(64))
    (folder / "slurm.conf").write_text(SLURM.format(**values))
    (folder / "slurmdbd.conf").write_text(SLURMDBD.format(**values))
    (folder / "slurmdbd.conf").chmod(0o600)
    # Over TCP, Debian's MPICH often hangs in MPI_Finalize, with or without the recorder.
    settings = {"SLURM_CONF": str(folder / "slurm.conf"), "UCX_TLS": "self,sm"}
    files = {"key-file": "key", "socket": "munge", "pid-file": "munge.pid", "seed-file": "seed"}
    (folder / "data").mkdir()
    database = [
        "--no-defaults",
        "--user=root",
        f"--datadir={folder}/data",
        f"--socket={folder}/sql",
        "--skip-grant-tables",
    ]
    database += ["--bind-address=127.0.0.1", f"--port={values['ports'][4]}", "--innodb-flush-log-at-trx-commit=0"]
    with ExitStack() as stack, ExitStack() as daemons:
        options = [f"--{option}={folder / name}" for option, name in files.items()]
        stack.enter_context(started("munged", "--foreground", "--force", *options, cwd=folder))
        stack.enter_context(started("mariadbd", *database, cwd=folder))
        eventually(lambda: (folder / "munge").exists() and (folder / "sql").exists())
        stack.enter_context(started("slurmdbd", "-D", cwd=folder, **settings))
        eventually(lambda: execute("sacctmgr", "-i", "add", "cluster", "test", cwd=folder, **settings).returncode == 0)
        running = Cluster(folder, settings, daemons)
        running.start()
        try:
            yield running
        finally:  # a job would outlive the daemons
            running.ask("scancel", "--partition=all")
            running.wait()

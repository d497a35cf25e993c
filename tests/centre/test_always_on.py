"""The recipes of docs/centre.md, as they stand there, with real users and a real Slurm."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from ipmviz.record import building
from tests.centre.cluster import cluster
from tests.record.conftest import installed as installed
from tests.record.mpi import eventually, execute, need, pairs, read

MANUAL = (Path(__file__).parents[2] / "docs" / "centre.md").read_text()
ANN, BOB, STAFF = 61001, 61002, 61003
HELLO = (
    "#include <mpi.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
    + """
int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int next = (rank + 1) % ranks;
    MPI_Sendrecv_replace(&ranks, 1, MPI_INT, next, 0, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (argc > 1) sleep(atoi(argv[1]));
    if (!rank) puts("hello");
    return MPI_Finalize();
}
"""
)


@pytest.fixture(scope="module")
def site(installed):
    """A folder that all users can reach, with one build for both MPIs, the recipes, and a program for each MPI."""
    need("setpriv", "modulecmd", "unshare")
    if os.geteuid():
        pytest.skip("Acting as other users needs root")
    mpis = [installed(name) for name in ("openmpi", "mpich")]
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (site := Path(name)).chmod(0o755)
        building.build([building.find_compiler(mpi.mpicc) for mpi in mpis], site / "recorder")
        for file, language in (("module", "tcl"), ("prolog", "bash")):
            text = re.search(rf"```{language}\n(.*?)```", MANUAL, re.S)[1]
            (site / file).write_text(
                text.replace("/opt/ipmviz", f"{site}/recorder").replace("/shared/ipmviz", f"{site}/spool")
            )
        (site / "prolog").chmod(0o755)
        (site / "hello.c").write_text(HELLO)
        for mpi in mpis:
            assert not execute(mpi.mpicc, "hello.c", "-o", mpi.name, cwd=site).returncode
        yield site


@pytest.fixture
def spool(site):
    shutil.rmtree(site / "spool", ignore_errors=True)
    assert not execute("install", "-d", "-m", "3733", "-g", STAFF, site / "spool", cwd=site).returncode
    return site / "spool"


def as_user(user, *words):
    return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", *words]


def with_module(site, *words):
    return ["sh", "-c", f'eval "$(modulecmd sh load {site}/module)" && exec "$@"', "sh", *words]


def job(site, installed, mpi="mpich"):
    return with_module(site, *installed(mpi).launcher(2), site / mpi)


def runs_as_usual(words, site, **settings):
    done = execute(*words, cwd=site, HOME="/tmp", **settings)
    return (done.returncode, done.stdout, done.stderr) == (0, "hello\n", "")


def test_each_job_leaves_a_log_that_only_its_user_and_the_staff_can_read(site, spool, installed):
    for mpi in ("mpich", "mpich", "openmpi"):
        assert runs_as_usual(as_user(ANN, *job(site, installed, mpi)), site)
    logs = sorted(spool.glob(f"{ANN}/*"))
    assert [pairs(read(log)) for log in logs] == [{(0, 1): (1, 4), (1, 0): (1, 4)}] * 3

    def may(user, *words):
        return execute(*as_user(user, *words), cwd=site).returncode == 0

    assert [may(user, "cat", logs[0]) for user in (ANN, STAFF, BOB)] == [True, True, False]
    attempts = [["rm", "-f", logs[0]], ["touch", logs[0].parent / "new"], ["mv", logs[0].parent, spool / "mine"]]
    assert not any(may(BOB, *words) for words in attempts)


def test_nothing_is_written_into_a_folder_of_somebody_else(site, spool, installed):
    assert not execute(*as_user(BOB, "mkdir", "-m", "777", spool / str(ANN)), cwd=site).returncode
    assert runs_as_usual(as_user(ANN, *job(site, installed)), site)
    assert not list(spool.glob("*/*"))


def test_a_user_opts_out_and_other_programs_are_left_alone(site, spool, installed):
    assert runs_as_usual(job(site, installed), site, IPMVIZ_OFF="1")
    assert runs_as_usual(with_module(site, "echo", "hello"), site)
    assert not list(spool.iterdir())


def test_a_missing_or_full_folder_does_no_harm(site, spool, installed):
    fill = f'mount -t tmpfs -o size=4k none {spool} && head -c 4096 /dev/zero > {spool}/full && exec "$@"'
    assert runs_as_usual(["unshare", "--mount", "sh", "-c", fill, "sh", *job(site, installed)], site)
    spool.rmdir()
    assert runs_as_usual(job(site, installed), site)


def test_a_user_s_own_recording_takes_its_place(site, spool, installed, tmp_path):
    mpi = installed("mpich")
    done = execute(*with_module(site, *mpi.launcher(2), mpi.recorder(), "-o", "log", site / "mpich"), cwd=tmp_path)
    assert (done.stdout, [path.name for path in tmp_path.iterdir()]) == ("hello\n", ["log"])
    assert (pairs(read(tmp_path / "log")), list(spool.iterdir())) == ({(0, 1): (1, 4), (1, 0): (1, 4)}, [])


def test_under_slurm_every_job_is_recorded_and_the_bill_adds_up(site, spool, tmp_path, workspace, cli):
    step = f"srun --mpi=pmi2 {site}/mpich"
    (tmp_path / "both").write_text(f"#!/bin/sh\n{step} 1 : {site}/mpich 1\n")
    with cluster(tmp_path, f"TaskProlog={site}/prolog") as slurm:

        def submit(*options):
            return slurm.ask("sbatch", "--parsable", *options).strip()

        def recorded(count):
            eventually(lambda: len(list(spool.glob("root/*"))) == count, 90)

        submit("-n4", "-J", "a|b", "--wrap", f"srun -n2 --mpi=pmi2 {site}/mpich 1; srun -n2 --mpi=pmi2 {site}/mpich 1")
        submit("-n2", "--array=0-1", "--wrap", f"{step} 1")
        submit("-n1", ":", "-n1", tmp_path / "both")
        submit("-n2", "--export=ALL,IPMVIZ_OFF=1", "--wrap", f"{step} 2")
        recorded(5)
        slurm.wait()
        requeued, cancelled = (submit("-n2", "--wrap", f"{step} 100") for _ in range(2))
        recorded(7)
        eventually(lambda: slurm.ask("squeue", "-h", "-o", "%M", "-j", cancelled).strip() > "0:01")
        slurm.ask("scontrol", "requeuehold", requeued)
        slurm.ask("scancel", cancelled)
        slurm.wait()
        sacct = ["sacct", "--allusers", "--duplicates"]
        # The controller tells the database a little later, and forgets what it has not told when it starts anew.
        eventually(lambda: {"REQUEUED", "CANCELLED"} <= set(slurm.ask(*sacct, "-XnPo", "State").split()))
        slurm.start()
        assert submit("-n3", "--wrap", f"{step} 1") == "1"
        recorded(8)
        slurm.wait()
        eventually(
            lambda: "RUNNING" not in (states := slurm.ask(*sacct, "-XPo", "JobID,State")) and states.count("\n1|") == 2
        )
        columns = re.search(r"--format (\S+)", MANUAL)[1]
        files = {
            "manual": slurm.ask(*sacct, "-Po", columns),
            "all": slurm.ask(*sacct, "-Po", "ALL"),
            "no raw ids": slurm.ask(*sacct, "-Po", "NCPUS,End,State,Start,JobID"),
            "json": slurm.ask(*sacct, "--json"),
        }
        seconds = slurm.ask(*sacct, "-XnPo", "CPUTimeRAW").split()
    bill = sum(map(int, seconds)) / 3600
    cli("add", spool)
    for name, text in files.items():
        shutil.rmtree(workspace.library_folder / "accounting", ignore_errors=True)
        (tmp_path / name).write_text(text)
        assert cli("add", tmp_path / name).err == ""
        answer = cli("workload", "--json").json
        assert answer["core_hours"] + answer["unrecorded_core_hours"] == pytest.approx(bill), name
        assert (answer["jobs"], answer["runs"], answer["unrecorded_jobs"], answer["core_hours_from"]["log"]) == (
            7,
            8,
            1,
            0,
        )
        runs = pd.DataFrame(cli("list", "--json", "--where", "executable=mpich").json)
        assert sorted(runs["state"]) == ["CANCELLED", *["COMPLETED"] * 6, "REQUEUED"]
        assert sorted(runs["ranks"][runs["job"] == "1"]) == [2, 2, 3]
        assert answer["waste"]["failed"] == pytest.approx(runs["core_hours"][runs["state"] != "COMPLETED"].sum())
        assert answer["waste"]["unused"] > 0

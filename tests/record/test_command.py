"""`ipmviz record`, as a user runs it."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from urllib.parse import unquote

import pytest

import ipmviz
from ipmviz.record import building, launching
from tests.logs.test_cleaning import COMMANDS
from tests.record.mpi import SETTINGS, eventually, execute, pairs, read, started

HELLO = {(0, 1): (1, 6)}


def job(mpi, which="plain", *options):
    return [*mpi.launcher(2), *options, mpi.program("hazards.c", "-pthread"), which]


def ours(done):
    return [line for line in done.stderr.splitlines() if line.startswith("ipmviz:")]


def test_output_and_status_pass_through_and_one_file_appears(mpi, tmp_path):
    done = mpi.ipmviz_record("-o", "my $run.log", "--", *job(mpi, "fail"), cwd=tmp_path, SECRET="swordfish")
    assert (done.returncode, done.stdout) == (7, "hello\n")
    opening, *summary = done.stderr.splitlines()[-4:]
    assert opening == "To open it: ipmviz serve 'my $run.log'"
    assert [line.partition(":")[0] for line in summary] == ["Time", "Efficiency", "Top finding"]
    (log,) = tmp_path.iterdir()
    assert pairs(read(log)) == HELLO
    assert b"swordfish" not in log.read_bytes()


def test_it_picks_a_name_and_adds_the_run(mpich, tmp_path):
    done = mpich.ipmviz_record("--add", "--code", "greeter", "--input", "short", *job(mpich), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "hello\n")
    (log,) = tmp_path.glob("hazards*.ipmviz")
    listed = execute(sys.executable, "-m", "ipmviz", "list", "--workspace", mpich.folder / "workspace", cwd=tmp_path)
    assert listed.stdout.splitlines()[1].split()[2:5] == ["greeter", "short", "2"]
    assert log.name in done.stderr


def test_each_job_of_a_script_gets_its_own_log(mpich, tmp_path):
    script = "; ".join(shlex.join(map(str, job(mpich, which))) for which in ("first", "second"))
    mpich.ipmviz_record("-o", "run.log", "--", "sh", "-c", script, cwd=tmp_path)
    assert [read(tmp_path / name).facts.command.split()[-1] for name in ("run.log", "run.log.2")] == ["first", "second"]


def test_it_reaches_ranks_that_open_mpi_starts_through_a_remote_shell(openmpi, tmp_path):
    """The shell starts with an empty environment, as on another node. The user's own -x must not displace us."""
    shell = tmp_path / "shell"
    shell.write_text('#!/bin/sh\necho remote >&2\nshift\nexec env -i PATH="$PATH" HOME="$HOME" sh -c "$*"\n')
    shell.chmod(0o700)
    (tmp_path / "in-the-working-folder").symlink_to(openmpi.program("hazards.c", "-pthread"))
    remote = ["--mca", "plm_rsh_agent", shell, "-H", "127.0.0.2:2", "-x", "LD_PRELOAD=libm.so.6"]
    program = ["in-the-working-folder", "plain"]
    done = openmpi.ipmviz_record(
        "-o", "log", *openmpi.launcher(1), *remote, *program, ":", "-np", 1, *program, cwd=tmp_path
    )
    assert done.stderr.startswith("remote\n")
    assert pairs(read(tmp_path / "log")) == HELLO


def test_a_workspace_with_spaces_and_quotes(mpi, tmp_path):
    workspace = tmp_path / "Ann's own $pace"
    mpi.cached_build()
    workspace.symlink_to(mpi.folder / "workspace")
    mpi.ipmviz_record("-o", "log", *job(mpi), cwd=tmp_path, IPMVIZ_WORKSPACE=str(workspace))
    assert pairs(read(tmp_path / "log")) == HELLO


def test_an_abort_keeps_its_status_and_is_named(mpich, tmp_path):
    done = mpich.ipmviz_record("-o", "log", *job(mpich, "abort"), cwd=tmp_path)
    assert done.returncode == 9
    assert "Rank 1 called MPI_Abort with code 9" in done.stderr
    assert pairs(read(tmp_path / "log")) == HELLO


def test_an_older_log_makes_room_and_any_other_file_is_replaced(mpich, tmp_path):
    (tmp_path / "log").write_text("old")
    for which in ("first", "second"):
        execute(*job(mpich, which, mpich.recorder(), "-o", "log"), cwd=tmp_path)
    assert [read(log).facts.command.split()[-1] for log in sorted(tmp_path.iterdir())] == ["second", "first"]


def test_two_jobs_at_once_keep_both_logs_and_add_labels_its_own(mpich, tmp_path, monkeypatch):
    hanging = [*mpich.launcher(2), mpich.recorder(), "-o", "log", mpich.program("endings.c", "-g"), "hang"]
    with started(*hanging, cwd=tmp_path):
        eventually((tmp_path / "log").exists)
        mpich.ipmviz_record("-o", "log", "--add", "--code", "second", *job(mpich), cwd=tmp_path)
        assert [read(tmp_path / name).facts.ending for name in ("log", "log.2")] == ["running", "finished"]
    monkeypatch.setenv("IPMVIZ_WORKSPACE", str(mpich.folder / "workspace"))
    runs = ipmviz.runs()
    assert [command.split()[-1] for command in runs["command"][runs["code"] == "second"]] == ["plain"]


@pytest.mark.parametrize("variable", ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"])
def test_the_name_and_the_log_take_the_jobs_id(openmpi, tmp_path, variable):
    (folder := tmp_path / "100%j").mkdir()
    command = job(openmpi, "plain", "-x", f"{variable}=47/11")
    done = openmpi.ipmviz_record("-o", "%x-%j-%%-%q", *command, cwd=folder)
    (log,) = folder.iterdir()
    assert (log.name, read(log).facts.job) == ("hazards-pthread-47_11-%-%q", "47/11")
    assert f"Recorded 2 ranks in {log.name}" in done.stderr


@pytest.mark.parametrize("named", ["./program", "other"])
def test_the_wrapper_overwrites_no_program(mpich, tmp_path, named):
    original = mpich.program("hazards.c", "-pthread")
    for name in ("program", "other"):
        shutil.copy(original, tmp_path / name)
    done = execute(*mpich.launcher(2), mpich.recorder(), "-o", named, "program", "plain", cwd=tmp_path)
    assert (done.returncode, done.stdout, len(ours(done))) == (0, "hello\n", 1)
    assert [file.read_bytes() == original.read_bytes() for file in tmp_path.iterdir()] == [True, True]


def test_one_build_serves_several_mpis(openmpi, mpich, cli, tmp_path):
    assert cli("record", "--build", tmp_path / "built", "--mpicc", openmpi.mpicc, "--mpicc", mpich.mpicc).status == 0
    moved = (tmp_path / "built").rename(tmp_path / "moved here")
    for mpi, name in ((openmpi, "Open MPI"), (mpich, "MPICH")):
        done = execute(*job(mpi, "plain", moved / "ipmviz-record"), cwd=tmp_path)
        (log,) = tmp_path.glob("hazards*.ipmviz")
        assert done.stderr == f"ipmviz: Wrote {log}\n"
        assert (pairs(read(log)), read(log).facts.mpi.startswith(name)) == (HELLO, True)
        log.unlink()


def test_a_program_of_another_mpi_runs_unharmed(openmpi, mpich, tmp_path):
    for recorder, other, library in ((openmpi, mpich, "libmpich.so"), (mpich, openmpi, "libmpi.so")):
        done = recorder.ipmviz_record(*job(other), cwd=tmp_path)
        assert (done.returncode, done.stdout) == (0, "hello\n")
        (line,) = ours(done)
        assert "another MPI" in line
        assert library in line


def said_both_ways(mpi, folder, *program):
    """What `ipmviz record` says, which the wrapper must say too."""
    command = mpi.ipmviz_record(*mpi.launcher(2), *program, cwd=folder)
    wrapper = execute(*mpi.launcher(2), mpi.recorder(), *program, cwd=folder)
    assert (command.returncode, wrapper.returncode) == (0, 0)
    assert ours(wrapper) == ours(command)
    (line,) = ours(command)
    return line


def test_a_program_without_mpi(mpich, tmp_path):
    assert "MPI_Init" in said_both_ways(mpich, tmp_path, mpich.program("hazards.c", "-pthread"), "serial")
    assert "MPI_Init" in said_both_ways(mpich, tmp_path, "uname")


def test_a_script_that_starts_the_rank_is_not_blamed(mpich, tmp_path):
    script = f"{mpich.program('hazards.c', '-pthread')} plain; true"
    done = execute(*mpich.launcher(2), mpich.recorder(), "-o", "log", "bash", "-c", script, cwd=tmp_path)
    assert ours(done) == [f"ipmviz: Wrote {tmp_path / 'log'}"]


def test_a_static_program_is_named(mpich, tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    assert execute("cc", "-static", "main.c", "-o", "alone", cwd=tmp_path).returncode == 0
    assert "./alone is statically linked" in said_both_ways(mpich, tmp_path, "./alone")


def test_calls_through_a_handle_are_named(mpich, tmp_path):
    program = "import ctypes; mpi = ctypes.CDLL('libmpich.so.12'); mpi.MPI_Init(None, None); mpi.MPI_Finalize()"
    assert "dlsym" in said_both_ways(mpich, tmp_path, sys.executable, "-c", program)


def test_a_log_that_cannot_be_written_costs_one_line(mpich, tmp_path):
    done = mpich.ipmviz_record("-o", "missing/log", *job(mpich), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "hello\n")
    (line,) = done.stderr.splitlines()
    assert "No such file or directory" in line


@pytest.mark.parametrize(("log", "cause"), [("missing/log", "No such file"), ("pipe", "not supported")])
def test_the_wrapper_too_survives_a_log_that_cannot_be_written(mpi, tmp_path, log, cause):
    os.mkfifo(tmp_path / "pipe")
    done = execute(*job(mpi, "plain", mpi.recorder(), "-o", log), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "hello\n")
    (line,) = done.stderr.splitlines()
    assert cause in line
    assert [file.is_fifo() for file in tmp_path.iterdir()] == [True]


def test_a_limit_on_file_sizes_does_not_kill_the_job(openmpi, tmp_path):
    limited = ["prlimit", f"--fsize={2**25}", openmpi.recorder()]
    done = execute(*job(openmpi, "plain", *limited), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "hello\n")
    assert "File too large" in done.stderr
    assert not any(tmp_path.iterdir())


def test_a_termination_reaches_the_command(mpich, tmp_path):
    mpich.cached_build()
    script = "trap 'kill $!; exit 42' TERM; sleep 60 & echo ready; wait"
    words = [sys.executable, "-m", "ipmviz", "record", "--mpicc", mpich.mpicc, "sh", "-c", script]
    environment = os.environ | SETTINGS | {"IPMVIZ_WORKSPACE": str(mpich.folder / "workspace")}
    with subprocess.Popen(words, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as command:
        assert command.stdout.readline() == b"ready\n"
        command.send_signal(signal.SIGTERM)
        assert command.wait(30) == 42


def test_a_signal_that_comes_as_the_command_starts_reaches_it(monkeypatch):
    start = subprocess.Popen

    def start_and_signal(*words, **options):
        child = start(*words, **options)
        signal.raise_signal(signal.SIGINT)
        return child

    monkeypatch.setattr(subprocess, "Popen", start_and_signal)
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        assert launching.run(["sleep", "60"]) == 128 + signal.SIGINT
    finally:
        signal.signal(signal.SIGINT, previous)


def test_an_ignored_signal_stays_ignored_in_the_command():
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert launching.run(["sh", "-c", "kill -HUP $$; exit 5"]) == 5
    finally:
        signal.signal(signal.SIGHUP, previous)


def test_the_log_holds_no_secret_and_keeps_the_mode_of_the_one_it_replaces(mpich, tmp_path):
    (log := tmp_path / "log").touch()
    log.chmod(0o640)
    words = [word for command in COMMANDS for word in shlex.split(command)]
    mpich.ipmviz_record("-o", "log", "--", *job(mpich), *words, cwd=tmp_path)
    written = unquote(log.read_text().splitlines()[2].partition("command=")[2])
    expected = [word for command, masked in COMMANDS.items() for word in shlex.split(masked or command)]
    assert written.endswith(" ".join(["plain", *expected]))
    assert log.stat().st_mode & 0o777 == 0o640


def test_each_mpi_is_built_once(openmpi, mpich):
    folders = [mpi.cached_build() for mpi in (openmpi, mpich)]
    built = (folders[0] / building.KEEPER).stat().st_ino
    assert folders[0].name != folders[1].name
    assert (openmpi.cached_build() / building.KEEPER).stat().st_ino == built


@pytest.mark.parametrize(
    ("words", "sentence"),
    [
        (["--mpicc", "no-such-mpicc", "true"], "module load"),
        (["--mpicc", "false", "true"], "could not build"),
        (["--mpicc", "true", "no-such-launcher"], "no-such-launcher was not found"),
        (["--mpicc", "true", "-o", "input", "--", "cat", "./input"], "would overwrite"),
        (["--mpicc", "true", "DB_PASSWORD=hunter2", "true"], "DB_PASSWORD=*** was not found"),
        (["--code", "lammps", "true"], "--add"),
        (["--build", "here", "true"], "runs no job"),
        (["--"], "no command"),
    ],
)
def test_bad_input_gets_one_sentence(cli, tmp_path, monkeypatch, words, sentence):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "input").write_text("data")
    answer = cli("record", *words)
    assert (answer.status, answer.out) == (2, "")
    (line,) = answer.err.splitlines()
    assert sentence in line


def test_a_static_launcher_does_not_keep_its_program_from_being_recorded(mpich, tmp_path):
    (tmp_path / "main.c").write_text("#include <unistd.h>\nint main(int c, char **v) { return execv(v[1], v + 1); }")
    assert execute("cc", "-static", "main.c", "-o", "launch", cwd=tmp_path).returncode == 0
    done = execute(*job(mpich, "plain", mpich.recorder(), "-o", "log", "./launch"), cwd=tmp_path)
    assert ours(done) == [f"ipmviz: Wrote {tmp_path / 'log'}"]

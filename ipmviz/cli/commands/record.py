"""Standard output and the exit status are the program's, so all that this command says goes to standard error."""

import os
import shlex
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from ipmviz.cli import options as shared
from ipmviz.cli.commands.add import add_and_report
from ipmviz.cli.terminal import BAD_INPUT, say, show
from ipmviz.errors import RECOVERABLE, InputError, explain
from ipmviz.units import plural

ABOUT = "run an MPI job and record its messages"


def options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="the log, in which %%j stands for the job's id (default: named after the program)",
    )
    parser.add_argument(
        "--mpicc", action="append", metavar="PROGRAM", help="the C compiler of the program's MPI (repeatable)"
    )
    parser.add_argument("--add", action="store_true", help="add the run to the library")
    shared.add_labels(parser)
    parser.set_defaults(label_by_folder=False)
    parser.add_argument(
        "--build", type=Path, metavar="DIR", help="only leave the recorder and its wrapper in DIR, for batch scripts"
    )
    parser.add_argument("job", nargs=REMAINDER, metavar="-- COMMAND", help="such as: -- mpirun -np 64 ./a.out")


def run(arguments: Namespace) -> int:
    command = arguments.job[1:] if arguments.job[:1] == ["--"] else arguments.job
    if arguments.build is not None:
        if command or arguments.output or arguments.add or shared.labels(arguments):
            raise InputError("--build runs no job and writes no log; give it no other option than --mpicc.")
        return _build(arguments)
    if not command:
        raise InputError("There is no command to record; write it as in `ipmviz record -- mpirun -np 4 ./a.out`.")
    if shared.labels(arguments) and not arguments.add:
        raise InputError("Labels are kept in the library, not in the log; give --add as well.")
    return _record(arguments, command)


def _compilers(arguments: Namespace) -> list[Path]:
    from ipmviz.record.building import find_compiler

    return [find_compiler(name) for name in arguments.mpicc or ["mpicc"]]


def _build(arguments: Namespace) -> int:
    from ipmviz.record import building

    building.build(_compilers(arguments), arguments.build)
    wrapper = shlex.quote(str(arguments.build.absolute() / building.WRAPPER))
    show(f"Built the recorder. Put its wrapper before the program, as in: srun {wrapper} -o run.log ./a.out")
    return 0


def _record(arguments: Namespace, command: list[str]) -> int:
    from ipmviz.record import building, destination, launching
    from ipmviz.workspace.workspace import Workspace

    compilers = _compilers(arguments)
    launching.check_command(command)
    log = destination.choose(arguments.output, command)
    if obstacle := destination.obstacle(log):
        say(f"ipmviz: The log cannot be written to {log} ({obstacle}), so the job runs unrecorded; give another -o.")
        return launching.run(command)
    recorder = building.cached_build(compilers, Workspace.at(arguments.workspace).cache_folder / "recorders")
    outcome = launching.run_recorded(command, recorder, log)
    if not outcome.logs and not outcome.explained:
        say(f"ipmviz: No log was written: {_cause(command)}")
    added = [_present(arguments, log) for log in outcome.logs]
    return outcome.status or (BAD_INPUT if arguments.add and not all(added) else 0)


def _cause(command: list[str]) -> str:
    from ipmviz.record.launching import is_static

    if static := next(filter(is_static, command), ""):
        return f"{static} is statically linked, so nothing can be preloaded into it; link it with a shared MPI library."
    return (
        "no process was seen to call MPI_Init; check that the program starts, uses MPI, is not statically linked with "
        "it, and that the command does not replace LD_PRELOAD."
    )


def _present(arguments: Namespace, log: Path) -> bool:
    """Say what was recorded, and add it if asked. A failure here must not hide the job's exit status."""
    from ipmviz.views.run import job, summary

    name = os.path.relpath(log) if log.is_relative_to(Path.cwd()) else str(log)
    try:
        opened = shared.open_log(arguments, str(log))
        say(f"Recorded {plural(opened.facts.ranks, 'rank')} in {name}.")
        say(job.pattern_sentence(opened))
        if not arguments.add:
            shared.warn(opened)
        elif any(outcome.problem for outcome in add_and_report(arguments, [log], say).outcomes):
            return False
        lines = summary.three_lines(opened)
    except RECOVERABLE as error:
        say(f"ipmviz: {name}: {explain(error)}")
        return False
    where = ["--workspace", arguments.workspace] if arguments.workspace else []
    say(f"To open it: {shlex.join(['ipmviz', 'serve', *where, f'./{name}' if name.startswith('-') else name])}")
    for topic, line in lines.items():
        say(f"{topic}: {line}")
    return True

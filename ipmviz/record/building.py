"""Compile the recorder with the user's `mpicc`, once per MPI installation."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ipmviz.errors import InputError

PRELOAD, RECORDER, WRAPPER = "libipmviz-preload.so", "libipmviz-recorder.so", "ipmviz-record"
FILES = (RECORDER, PRELOAD, WRAPPER)

_PACKAGE = Path(__file__).parent
_SOURCES = _PACKAGE / "c"
# --as-needed leaves MPI out of the preloaded library, which calls nothing of it by name.
_FLAGS = ("-std=gnu11", "-O2", "-fPIC", "-shared", "-fvisibility=hidden", "-fexceptions", "-pthread", "-Wl,--as-needed")


def find_compiler(name: str) -> Path:
    if sys.platform != "linux":
        raise InputError("Recording works only on Linux; record the job there, and open its log here.")
    found = shutil.which(os.path.expanduser(name))
    if found is None:
        raise InputError(
            f"The MPI compiler {name} was not found; load your MPI module (module load openmpi), install its "
            "development package (libopenmpi-dev or libmpich-dev), or name the compiler with --mpicc."
        )
    return Path(found).absolute()  # Links stay: Open MPI's compiler goes by the name that it is called with.


def cached_build(mpicc: Path, cache: Path, flags: Sequence[str] = ()) -> Path:
    """The folder in `cache` that holds FILES for this MPI. `flags` are for the compiler, if it has to run."""
    folder = cache / _installation_key(mpicc)
    if not all((folder / name).is_file() for name in FILES):
        build(mpicc, folder, flags)
    return folder


def build(mpicc: Path, folder: Path, flags: Sequence[str] = ()) -> None:
    """Put FILES in `folder`. Each is renamed into place, so a job that is using the old ones is not disturbed."""
    folder.mkdir(parents=True, exist_ok=True)
    preload = _SOURCES / "preload.c"
    sources = {PRELOAD: [preload], RECORDER: sorted(set(_SOURCES.glob("*.c")) - {preload})}
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as aside, ThreadPoolExecutor() as threads:
        commands = [[*_FLAGS, *flags, *files, "-o", Path(aside, name), "-ldl"] for name, files in sources.items()]
        list(threads.map(lambda words: _compile(mpicc, words), commands))
        shutil.copyfile(_PACKAGE / WRAPPER, Path(aside, WRAPPER))
        shutil.copymode(Path(aside, PRELOAD), Path(aside, WRAPPER))  # executable, as far as the umask allows
        for name in FILES:
            if (folder / name).exists():
                shutil.copymode(folder / name, Path(aside, name))
            os.replace(Path(aside, name), folder / name)


def _installation_key(mpicc: Path) -> str:
    """The same `mpicc` can stand for several installations, as on a Cray, so the key holds the mpi.h that it finds."""
    digest = hashlib.sha256(os.fsencode(mpicc.resolve()) + os.uname().machine.encode())
    digest.update(_compile(mpicc, ["-E", _SOURCES / "preload.c"]))
    for path in [Path(__file__), _PACKAGE / WRAPPER, *sorted(_SOURCES.iterdir())]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:20]


def _compile(mpicc: Path, words: Sequence[str | Path]) -> bytes:
    done = subprocess.run([mpicc, *words], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        telling = [line for line in lines if "error" in line] or [line for line in lines if line.strip("- ")]
        cause = telling[0].strip() if telling else f"exit status {done.returncode}"
        raise InputError(
            f"{mpicc} could not build the recorder ({cause}); name a working C compiler of MPI 3 or newer with --mpicc."
        )
    return done.stdout

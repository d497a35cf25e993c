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

PRELOAD, KEEPER, WRAPPER = "libipmviz-preload.so", "ipmviz-keeper", "ipmviz-record"
RECORDERS = "libipmviz-recorder*.so"  # one per MPI; the preloaded library picks among them

_PACKAGE = Path(__file__).parent
_SOURCES = _PACKAGE / "c"
# --as-needed leaves MPI out of all but the recorders.
_FLAGS = (
    *("-std=gnu11", "-O2", "-fPIC", "-fvisibility=hidden", "-fno-omit-frame-pointer", "-Wl,--as-needed"),
    *("-I", str(_SOURCES), "-include", str(_SOURCES / "common" / "portable.h")),
)
# Before version 2.34, glibc has dlopen in a library of its own.
_LIBRARIES = ("-Wl,--no-as-needed", "-l:libdl.so.2", "-Wl,--as-needed")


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


def cached_build(compilers: Sequence[Path], cache: Path, flags: Sequence[str] = ()) -> Path:
    """The folder in `cache` with a build for these MPIs. `flags` are for the compiler, if it has to run."""
    keys = " ".join([_source_key(), *map(_installation_key, compilers)])
    folder = cache / hashlib.sha256(keys.encode()).hexdigest()[:20]
    if not (all((folder / name).is_file() for name in (PRELOAD, KEEPER, WRAPPER)) and any(folder.glob(RECORDERS))):
        build(compilers, folder, flags)
    return folder


def build(compilers: Sequence[Path], folder: Path, flags: Sequence[str] = ()) -> None:
    """Put the recorder in `folder`. Each file is renamed into place, so a job that has loaded the old ones goes on."""
    # The preloaded library takes only the recorders of its own sources, which number the calls as it does.
    sources = _source_key()
    targets: dict[str, tuple[Path, list[str | Path]]] = {
        f"libipmviz-recorder-{sources}-{_installation_key(mpicc)}.so": (
            mpicc,
            ["-shared", "-O3", "-fno-plt", *_as_one(_sources("rank"))],
        )
        for mpicc in compilers
    }
    targets[KEEPER] = (compilers[0], ["-Wl,--wrap=__libc_start_main", *_sources("keeper")])
    targets[PRELOAD] = (compilers[0], ["-shared", "-fexceptions", f"-DSOURCE_KEY=0x{sources}", *_sources("preload")])
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as aside, ThreadPoolExecutor() as threads:
        builds = [
            threads.submit(_compile, mpicc, [*_FLAGS, *flags, *words, "-o", Path(aside, name), *_LIBRARIES])
            for name, (mpicc, words) in targets.items()
        ]
        for started in builds:
            started.result()
        shutil.copyfile(_PACKAGE / WRAPPER, Path(aside, WRAPPER))
        shutil.copymode(Path(aside, KEEPER), Path(aside, WRAPPER))  # executable, as far as the umask allows
        for name in [*targets, WRAPPER]:
            if (folder / name).exists():
                shutil.copymode(folder / name, Path(aside, name))
            os.replace(Path(aside, name), folder / name)
    for recorder in folder.glob(RECORDERS):
        if recorder.name not in targets:
            recorder.unlink(missing_ok=True)


def _sources(program: str) -> list[Path]:
    return sorted(path for part in (program, "common") for path in (_SOURCES / part).rglob("*.c"))


def _as_one(sources: list[Path]) -> list[str | Path]:
    """One translation unit, so that a call's way through the recorder can be inlined."""
    return [*(word for source in sources[1:] for word in ("-include", str(source))), sources[0]]


def _source_key() -> str:
    paths = [Path(__file__), _PACKAGE / WRAPPER, *sorted(_SOURCES.rglob("*.[ch]"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


def _installation_key(mpicc: Path) -> str:
    """The same `mpicc` can stand for several installations, as on a Cray, so the key holds the mpi.h that it finds."""
    header = _compile(mpicc, ["-E", "-include", "mpi.h", "-x", "c", os.devnull])
    return hashlib.sha256(os.fsencode(mpicc.resolve()) + os.uname().machine.encode() + header).hexdigest()[:12]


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

"""Adding logs, and reading and showing recordings of very many ranks."""

import itertools
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

from benchmarks import panels
from benchmarks.material import GENERATED, Material, log
from benchmarks.measure import IPMVIZ, Ended, Line, in_turns, process, quietly, scaled
from benchmarks.recordings import write_recording
from ipmviz import bundled
from ipmviz.logs import formats
from ipmviz.logs.files.content import open_content
from ipmviz.logs.reader import Log
from ipmviz.parallel import Pool
from ipmviz.units import size

TENTH, MILLION = (50, 50, 40), (128, 128, 64)
SMALL_LOGS = 1000
RELEASE = "a5245a7"
_ARROW = """
import pathlib, sys
from pyarrow import csv
for path in pathlib.Path(sys.argv[1]).iterdir():
    csv.read_csv(path, csv.ReadOptions(autogenerate_column_names=True), csv.ParseOptions(delimiter=" "))
"""


def _recording(shape: tuple[int, int, int], format: int = 2) -> Path:
    """Kept between benchmarks. The smaller one has its rows as plain files too, in the folder of the same name."""
    path = GENERATED / f"generated-{'x'.join(map(str, shape))}-{format}.log"
    if not path.exists():
        plain = path.with_suffix("") if shape == TENTH else None
        if plain:
            shutil.rmtree(plain, ignore_errors=True)
            plain.mkdir()
        write_recording(path.with_suffix(".part"), shape, format, plain).rename(path)
    return path


def _against(ours: tuple, baseline: tuple, rounds: int = 5) -> tuple[float, float]:
    return in_turns(lambda _: quietly(*ours), lambda _: quietly(*baseline), rounds)


def _add(material: Material, *words: object) -> None:
    shutil.rmtree(folder := material.folder / "fresh", ignore_errors=True)
    quietly(*IPMVIZ, "add", *words, "--workspace", folder)


def adding(material: Material) -> Iterator[Line]:
    large, small = log("large"), _small_logs(material.folder / "small")
    reading = sys.executable, "-m", __name__, small
    for work, path, baseline, most in (
        ("of the large log, against `matrix`", large, (*IPMVIZ, "matrix", large), 1.5),
        (f"of {SMALL_LOGS:,} small logs, against only reading them", small, reading, 2),
    ):
        for words in ((), ("--analyse",)):
            add, only = partial(_add, material, path, *words), partial(quietly, *baseline)
            line = scaled(f"`ipmviz add` {work}", *in_turns(lambda _: add(), lambda _: only(), 3), most)  # noqa: B023
            yield Line("The same, with `--analyse`", line.measured) if words else line


def _small_logs(folder: Path) -> Path:
    """The samples in IPM's format, unpacked. Blank lines at their ends make them different runs."""
    folder.mkdir()
    samples = sorted(bundled.folder("sample_logs").glob("*/*.xml*"))
    for number, sample in zip(range(SMALL_LOGS), itertools.cycle(samples)):
        with open_content(sample) as content:
            (folder / f"{number}.xml").write_bytes(b"".join(content.chunks()) + b"\n" * (1 + number // len(samples)))
    return folder


def _read(path: Path) -> int:
    return len(formats.read(Log.of(path)).entries)


def recordings(material: Material) -> Iterator[Line]:
    for format in (1, 2):
        path = _recording(TENTH, format)
        info, arrow = (*IPMVIZ, "info", path), (sys.executable, "-c", _ARROW, path.with_suffix(""))
        what = f"a recording of 100,000 ranks in format {format} ({size(path.stat().st_size)})"
        yield scaled(f"`ipmviz info` of {what}, against `pyarrow.csv` on its rows", *_against(info, arrow), 3)
        for command in ("diagnose", "place"):
            yield scaled(f"`ipmviz {command}` of it, against `info`", *_against((*IPMVIZ, command, path), info), 1.3)


def million(material: Material) -> Iterator[Line]:
    def measured(shape: tuple[int, int, int]) -> dict[str, Ended]:
        path, folder = _recording(shape), material.folder / f"ranks-{shape[0]}"
        return {
            "`ipmviz add`": process(*IPMVIZ, "add", path, "--workspace", folder),
            "`ipmviz diagnose`": process(*IPMVIZ, "diagnose", path),
            "Every tab, for the first time,": process(sys.executable, "-m", panels.__name__, folder),
        }

    tenth, whole = measured(TENTH), measured(MILLION)
    for work, large in whole.items():
        line, memory = scaled("", large.seconds, tenth[work].seconds, 12), large.peak_bytes / tenth[work].peak_bytes
        yield Line(
            f"{work} of 1,048,576 ranks, against 100,000",
            f"{line.measured}; {memory:.1f} times the memory ({size(large.peak_bytes)})",
            "at most 12, and 8 GiB",
            line.holds and memory <= 12 and large.peak_bytes < 8 * 2**30,
        )
    sizes = [panels.Sizes.parse([*ended.values()][-1].output) for ended in (tenth, whole)]
    panel, report = max(one.panel for one in sizes), max(one.report for one in sizes)
    yield Line("The largest panel that either sends", f"{panel / 1e6:.2f} MB", "1.5 MB", panel <= 1.5e6)
    yield Line("The larger of their HTML reports", f"{report / 1e6:.1f} MB", "8 MB", report <= 8e6)


def evaluating(material: Material) -> Iterator[Line]:
    """Against the code of an earlier release, which it takes from the repository's history."""
    (release := material.folder / "release").mkdir()
    archive = subprocess.run(["git", "archive", RELEASE], capture_output=True, check=True).stdout
    subprocess.run(["tar", "x", "-C", release], input=archive, check=True)

    def evaluate(code: Path, workspace: Path, turn: int) -> None:
        with chdir(code):
            quietly(*IPMVIZ, "evaluate", "--seed", 10 + turn, "--workspace", workspace)

    ours = partial(evaluate, Path.cwd(), material.read.library_folder.parent)
    theirs = partial(evaluate, release, material.folder / "released")
    theirs(-1)  # which reads its samples
    yield scaled(f"`ipmviz evaluate` on the samples, against release {RELEASE}", *in_turns(ours, theirs, 3), 0.5)


if __name__ == "__main__":
    Pool().map("Reading", _read, sorted(Path(sys.argv[1]).iterdir()))

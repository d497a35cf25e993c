"""One function per benchmark. Each measures its baseline in the same run."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial

from plotly.io.json import to_json_plotly

from benchmarks import weka as weka_sample
from benchmarks.material import Material, log
from benchmarks.measure import IPMVIZ, Line, faster, in_turns, process, scaled, seconds
from ipmviz.analysis.filters import Filter
from ipmviz.analysis.learning.som import SomSettings
from ipmviz.analysis.traffic.binning import Window
from ipmviz.classify.evaluation.results import EvaluationSettings
from ipmviz.parallel import Pool
from ipmviz.units import size
from ipmviz.views.run.traffic import MatrixView, matrix_panel
from ipmviz.workspace import exploring
from ipmviz.workspace.classifying import evaluating, selection
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

_AT_ONCE = """
import sys, time, pathlib
from concurrent.futures import ThreadPoolExecutor
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace
workspace, count = Workspace(*map(pathlib.Path, sys.argv[1:3])), int(sys.argv[4])
start = time.perf_counter()
with ThreadPoolExecutor(count) as threads:
    list(threads.map(lambda _: OpenRun.from_library(workspace, sys.argv[3]).matrix(), range(count)))
print(time.perf_counter() - start)
"""


def heatmap(material: Material) -> Iterator[Line]:
    def draw(name: str, view: MatrixView) -> None:
        panel = matrix_panel(OpenRun.from_library(material.generated, ids[name]), view)
        sizes.append(len(to_json_plotly(panel.body)))

    ids = {name: material.generated.find(f"generated-{name}") or "" for name in ("large", "256")}
    sizes: list[int] = []
    for name in ids:
        draw(name, MatrixView(filter=Filter(smallest=1)))  # the run is open, as it is when someone looks at it
    views = {
        "Zoom": [MatrixView(window=Window((0, 0.8**step), (0, 0.8**step))) for step in range(15)],
        "Filter": [MatrixView(filter=Filter(smallest=2**step)) for step in range(1, 16)],
    }
    for action, steps in views.items():
        times = in_turns(*(lambda turn, name=name, steps=steps: draw(name, steps[turn]) for name in ids), len(steps))
        yield scaled(f"{action} a heatmap of 16,384 ranks, against 256", *times, 3)
    for measure in ("messages", "seconds", "mean size"):
        draw("large", MatrixView(measure))
    yield Line("The largest of those panels", f"{max(sizes) / 1e6:.2f} MB", "under 1 MB", max(sizes) < 1e6)


def simultaneous(material: Material) -> Iterator[Line]:
    run_id = material.generated.find("generated-large")
    one, eight = (
        process(
            sys.executable,
            "-c",
            _AT_ONCE,
            material.generated.library_folder,
            material.folder / f"cache-{count}",
            run_id,
            count,
        )
        for count in (1, 8)
    )
    yield scaled(
        "Eight requests at once for the matrix of 16,384 ranks, against one",
        float(eight.output),
        float(one.output),
        1.5,
    )
    ratio = eight.peak_bytes / one.peak_bytes
    yield Line("Their peak memory, against that of one", f"{ratio:.1f} times", "at most 1.5", ratio <= 1.5)


def som(material: Material) -> Iterator[Line]:
    def train(name: str, seed: int) -> None:
        run = OpenRun.from_argument(workspace, f"generated-{name}")
        exploring.som([run], SomSettings(seed=seed), Pool())

    workspace = material.generated
    times = in_turns(partial(train, "large"), partial(train, "50k"), 3)
    yield scaled("SOM of 6 million entries, against 50,000", *times, 2)
    yield faster("A cached SOM, against training it", seconds(train, "50k", 0), times[1], 20)


def weka(material: Material) -> Iterator[Line]:
    work = "`nb`, `tan` and `forest`, five folds, against WEKA"
    if weka_sample.installed():
        yield faster(work, seconds(weka_sample.ours), seconds(weka_sample.theirs, material.folder), 5)
    else:
        yield Line(work, "not measured: install Debian's `weka`", "5 times", holds=False)


def evaluation(material: Material) -> Iterator[Line]:
    def evaluate() -> None:
        evaluating.evaluate(selection.from_library(workspace), EvaluationSettings(seed=2), Pool())

    workspace = material.read
    computed = seconds(evaluate)
    yield faster("The default evaluation, cached, against computing it", seconds(evaluate), computed, 20)
    every = process(*IPMVIZ, "evaluate", "--method", "all", "--seed", 1, "--workspace", workspace.library_folder.parent)
    measured = f"{every.seconds:.0f} s, in {size(every.peak_bytes)}"
    holds = every.seconds < 180 and every.peak_bytes < 2e9
    yield Line("`ipmviz evaluate --method all` on the samples", measured, "180 s, 2 GB", holds)


def library(material: Material) -> Iterator[Line]:
    def identify(workspace: Workspace, turn: int) -> None:
        new = shutil.copy(log("50k"), material.folder / "new.xml")
        with open(new, "a") as file:
            file.write("\n" * (turn + 1))
        process(*IPMVIZ, "identify", new, "--workspace", workspace.library_folder.parent)

    both = material.library(5000), material.samples
    identify(both[0], 9)  # which fits its reference
    times = in_turns(*(partial(identify, one) for one in both), 3)
    yield scaled("`ipmviz identify` of one more log, 5,000 runs against the samples", *times, 2)


def start(material: Material) -> Iterator[Line]:
    for name, words in (("--help", ["--help"]), ("info", ["info", log("50k")])):
        output = process(sys.executable, "-X", "importtime", "-m", "ipmviz", *words, quiet=False).output
        heavy = {line.split("|")[-1].strip() for line in output.splitlines()} & {"dash", "sklearn"}
        measured = f"{process(*IPMVIZ, *words).seconds:.2f} s; loads {' and '.join(sorted(heavy)) or 'neither'}"
        yield Line(f"`ipmviz {name}`: Dash and scikit-learn", measured, "neither", not heavy)

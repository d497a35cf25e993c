"""A first start, and libraries of 5,000 and 50,000 runs. Each measures its baseline in the same run."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from playwright.sync_api import Page, expect, sync_playwright
from plotly.io.json import to_json_plotly

from benchmarks.material import Material, log
from benchmarks.measure import IPMVIZ, Line, in_turns, process, scaled, seconds
from ipmviz.classify.identification.reference import Policy
from ipmviz.classify.methods.fingerprint import distances
from ipmviz.classify.methods.table import IDENTIFYING_METHOD
from ipmviz.dashboard.pages import library as library_page
from ipmviz.dashboard.pages import workload as workload_page
from ipmviz.dashboard.settings import Settings
from ipmviz.parallel import Pool
from ipmviz.workspace import exploring, workload
from ipmviz.workspace.catalogue import catalogue, with_fingerprints
from ipmviz.workspace.classifying import identifying, references, selection
from ipmviz.workspace.library import adding, editing
from ipmviz.workspace.library.samples import load_samples
from ipmviz.workspace.workspace import Workspace

LIBRARIES = "import dash, diskcache, minisom, pandas, plotly.graph_objects, sklearn"
SIZES = (5000, 50000)
PATIENCE_MS = 600_000


@contextmanager
def _browser() -> Iterator[Page]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(PATIENCE_MS)
        yield page


@contextmanager
def _server(folder: object) -> Iterator[str]:
    words = [*IPMVIZ, "serve", "--port", "0", "--no-browser", "--workspace", str(folder)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(word for line in server.stdout for word in line.split() if word.startswith("http"))
        finally:
            server.terminate()


def _ratio(work: str, ours: float, baseline: float, most: float, unit: str) -> Line:
    measured = f"{ours / baseline:.2f} times ({ours:.3g} {unit} against {baseline:.3g} {unit})"
    return Line(work, measured, f"at most {most:g}", ours / baseline <= most)


def _cpu(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def first(material: Material) -> Iterator[Line]:
    def start(turn: int) -> None:
        with _server(material.folder / f"start-{turn}") as url:
            page.goto(url)
            page.get_by_text(f"{len(material.samples.runs())} runs").wait_for()

    def identify(workspace: str, turn: int) -> None:
        process(*IPMVIZ, "identify", log("tiny"), "--workspace", material.folder / workspace.format(turn))

    def imports(code: str, turn: int) -> None:
        process(sys.executable, "-c", code)

    with _browser() as page:
        times = in_turns(start, partial(imports, LIBRARIES), 5)
    yield scaled("First start, until a browser shows all samples, against importing the libraries", *times, 3)
    baseline = partial(imports, "import pandas, pyarrow")
    for which, workspace, most in (("The first", "identify-{}", 6), ("A later", "identify-0", 3)):
        times = in_turns(partial(identify, workspace), baseline, 5)
        yield scaled(f"{which} `ipmviz identify` in a workspace, against importing pandas and Arrow", *times, most)


def pages(material: Material) -> Iterator[Line]:
    def cost(workspace: Workspace) -> tuple[float, float]:
        """The browser's CPU seconds for the Inspect page and four of its tabs, and its heap on the Compare page."""
        with _server(workspace.library_folder.parent) as url, _browser() as page:
            tools, turns = page.context.new_cdp_session(page), []
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})

            def metric(name: str) -> float:
                return next(
                    one["value"] for one in tools.send("Performance.getMetrics")["metrics"] if one["name"] == name
                )

            def drawn(panel: str) -> None:
                page.locator(f"[data-panel='{panel}']").locator(".js-plotly-plot, .ag-row").first.wait_for()
                expect(page.locator("[data-dash-is-loading=true]")).to_have_count(0, timeout=PATIENCE_MS)

            page.goto(url.replace("?", f"run?id={run_id}&"))
            drawn("Matrix")
            for _ in range(3):
                before = metric("TaskDuration")
                for tab, panel in (
                    ("Calls", "Calls"),
                    ("Ranks and hosts", "Ranks"),
                    ("Job", "Job"),
                    ("Overview", "Matrix"),
                ):
                    page.locator(".tabs label", has_text=tab).click()
                    drawn(panel)
                turns.append(metric("TaskDuration") - before)
            page.goto(url.replace("?", f"compare?a={run_id}&b={run_id}&"))
            page.locator(".js-plotly-plot .hm").first.wait_for()
            tools.send("HeapProfiler.collectGarbage")
            return statistics.median(turns), metric("JSHeapUsedSize") / 1e6

    def library(view: str, workspace: Workspace, turn: int = 0) -> float:
        settings = Settings(f"view={view}")
        shown = [library_page.layout(workspace, settings), library_page.listed(workspace, settings, set(), None)]
        return len(to_json_plotly(shown)) / 1e3

    run_id, usual = material.samples.find("lulesh-s10-np64"), material.samples
    cpu, heap = cost(usual)
    for runs in SIZES:
        large, against = material.library(runs), f"{runs:,} runs against the samples"
        own_cpu, own_heap = cost(large)
        yield _ratio(f"The browser's CPU for four tabs of the Inspect page, {against}", own_cpu, cpu, 1.5, "s")
        yield _ratio(f"Its JavaScript heap on the Compare page, {against}", own_heap, heap, 1.5, "MB")
        yield _ratio(
            f"The Runs table's payload, {against}", library("table", large), library("table", usual), 1.1, "kB"
        )
        times = in_turns(partial(library, "gallery", large), partial(library, "gallery", usual), 9)
        line = scaled(f"The gallery on the server, {against}", *times, 2)
        yield line if runs == SIZES[0] else Line(line.work, line.measured)


def workloads(material: Material) -> Iterator[Line]:
    def page(workspace: Workspace, turn: int) -> None:
        to_json_plotly(workload_page.overview(workspace, Settings("")))

    small, large = map(material.library, SIZES)
    identifying_all = [seconds(workload.request(one).get, Pool()) for one in (large, small)]
    times = in_turns(partial(page, large), partial(page, small), 7)
    yield scaled("The Workload page of 50,000 runs, against 5,000", *times, 3)
    yield Line("Identifying and summing them up, once", "{:.0f} s against {:.0f} s".format(*identifying_all))
    adding.add_paths(large, [log("tiny")], Pool())
    yield Line("Working one more run into the 50,000", f"{seconds(lambda: workload.request(large).get(Pool())):.1f} s")


def maps(material: Material) -> Iterator[Line]:
    def of_all_runs() -> None:
        dense = prints.toarray()
        TSNE(perplexity=40, metric="precomputed", init="random", random_state=0).fit_transform(distances(dense, dense))

    from sklearn.manifold import TSNE

    workspace = material.library(SIZES[0])
    prints = with_fingerprints(catalogue(workspace, Pool()))[1]
    ours, baseline = _cpu(lambda: exploring.library_map(workspace).get(Pool())), _cpu(of_all_runs)
    yield _ratio("CPU for the map of 5,000 runs, against a t-SNE of them all", ours, baseline, 0.1, "s")
    adding.add_paths(workspace, [log("50k")], Pool())
    again = _cpu(lambda: exploring.library_map(workspace).get(Pool()))
    yield Line("CPU for that map with one more run", f"{again:.1f} s, with no new layout")


def confirming(material: Material) -> Iterator[Line]:
    def confirm_and_judge(run_id: str) -> None:
        editing.confirm_code(workspace, [run_id], "halo")
        identifying.in_library(ids, selection.from_library(workspace), IDENTIFYING_METHOD, Policy()).get(Pool())

    workspace = Workspace.at(material.folder / "confirming")
    load_samples(workspace)
    ids = workspace.runs().query("code == ''")["id"].tolist()
    # With its names, the selection is not the one in the seed.
    fitting = seconds(references.fitting(selection.from_library(workspace), IDENTIFYING_METHOD).get, Pool())
    ours = statistics.median(seconds(confirm_and_judge, run_id) for run_id in ids[:3])
    yield _ratio("Confirming a label, until the next verdicts, against a full fit", ours, fitting, 0.1, "s")

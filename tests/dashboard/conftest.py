import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.generate import write_log
from ipmviz.parallel import Pool
from ipmviz.workspace.library import adding
from ipmviz.workspace.workspace import Workspace
from tests.dashboard.visitor import PATIENCE_MS, Visitor
from tests.servers import serving
from tests.support import case, linked_copy

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed, so the real pages cannot be driven")
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture(scope="module")
def library(few_runs, tmp_path_factory):
    """Five codes, a terse log and a partial one. A module that needs more overrides this."""
    workspace = Workspace.at(tmp_path_factory.mktemp("served"))
    linked_copy(few_runs.library_folder, workspace.library_folder)
    adding.add_paths(workspace, [case("terse"), case("partial")], Pool(1))
    return workspace


@pytest.fixture(scope="module")
def all_samples(samples, tmp_path_factory):
    """With a terse log, a partial one, one with persistent requests and a generated one of 2,048 ranks."""
    folder = tmp_path_factory.mktemp("served")
    workspace = Workspace.at(folder)
    linked_copy(samples.library_folder, workspace.library_folder)
    large = write_log(folder / "large.xml", (16, 16, 8), sizes=1)
    adding.add_paths(workspace, [large, case("terse"), case("partial"), case("persistent")], Pool(1))
    return workspace


@pytest.fixture(scope="module")
def server(library):
    with serving("--workspace", library.library_folder.parent) as running:
        yield running


@pytest.fixture(scope="module")
def regular(browser, server, library):
    """One tab for most tests, since Chromium takes seconds to start Plotly in a new one."""
    return Visitor(browser, server.url, library)


@pytest.fixture
def user(regular):
    """Every visit must pass with no console error and no request to another host."""
    regular.problems.clear()
    yield regular
    regular.tidy_up()
    assert regular.problems == []


@pytest.fixture
def visit(browser, library):
    """A new tab, with nothing cached. It has the cookies of the browser's other tabs."""
    visitors = []

    def visit(url):
        cookies = [cookie for context in browser.contexts for cookie in context.cookies()]
        visitors.append(Visitor(browser, url, library))
        visitors[-1].page.context.add_cookies(cookies)
        return visitors[-1]

    yield visit
    for visitor in visitors:
        visitor.page.close()
    assert [problem for visitor in visitors for problem in visitor.problems] == []

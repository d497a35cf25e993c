"""PDF reports and pictures of panels. What is in a file is read back by other programs."""

import http.server
import re
import shutil
import struct
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import plotly.graph_objects as go
import pytest

from ipmviz.errors import InputError
from ipmviz.views.files import chrome, export, report
from ipmviz.views.panels import Panel, Table
from ipmviz.views.run.traffic import MatrixView
from ipmviz.workspace.open_run import OpenRun
from tests.support import RING, case, load

MARKUP = "<b>&amp; $x$"


def pdf_text(path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    return subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, text=True, check=True).stdout


def panels(*names):
    return report.panels_of([OpenRun.from_run(name, load(case(name))) for name in names], MatrixView())


def test_a_pdf_report_has_every_panel_its_figures_and_the_warning(cli, exporter, tmp_path):
    assert cli("report", case("partial"), "-o", tmp_path / "r.PDF").status == 0
    text = " ".join(pdf_text(tmp_path / "r.PDF").split())
    assert all(panel.title in text for panel in report.worth_printing(panels("partial")))
    assert "Hardware counters" not in text
    assert "Only 2 of 4 ranks logged their messages" in text
    assert "not in the log" in text
    assert "size (each bar holds" in text  # the title of an axis, so figures are drawn, and as vectors
    assert "Click" not in text


def test_a_png_has_the_size_that_was_asked_for(cli, exporter, tmp_path):
    cli("report", RING, "--panel", " MATRIX ", "--size", "400 X 300", "--bare", "-o", tmp_path / "m.png")
    assert struct.unpack_from(">4s12x2I", (tmp_path / "m.png").read_bytes()) == (b"\x89PNG", 1200, 900)


def test_an_svg_says_what_it_shows_and_a_name_stays_text(cli, exporter, tmp_path):
    log = shutil.copy(RING, tmp_path / f"{MARKUP}.xml")
    assert cli("report", log, "--panel", "matrix", "--measure", "Messages", "-o", tmp_path / "m.svg").status == 0
    texts = [*ElementTree.parse(tmp_path / "m.svg").getroot().itertext()]
    assert {"Matrix · messages sent", MARKUP, "sender", "receiver"} <= set(texts)


def test_a_table_as_a_pdf_has_the_numbers_of_the_program(cli, exporter, tmp_path):
    cli("report", RING, "--panel", "heaviest", "-o", tmp_path / "t.pdf")
    rows = re.findall(r"^ *(\d) +(\d) +26 +26 KiB", pdf_text(tmp_path / "t.pdf"), re.M)
    assert sorted(rows) == [("0", "1"), ("1", "2"), ("2", "3"), ("3", "0")]


def test_chrome_loads_only_local_scripts_and_reaches_not_even_a_server_of_this_test(exporter):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    async def work(browser):
        page = Path(browser._kaleido._index.removeprefix("file://")).read_text()
        with pytest.raises(InputError):
            await browser.printed(f'<img src="http://127.0.0.1:{server.server_port}/picture">')
        return re.findall(r'src="(\w+):', page)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert set(chrome.with_chrome(work)) == {"file"}
        finally:
            server.shutdown()
    assert asked == []


@pytest.mark.parametrize("names", [["regions"], ["partial"], ["ring", "regions"]])
def test_every_panel_can_be_named_and_stands_alone(names):
    every = panels(*names)
    for panel in every:
        assert export.choose(every, panel.key.upper().replace(" ", "-")) is panel
        if not isinstance(panel.body, str):
            assert export.standalone(panel).layout.title.text.startswith(f"<b>{panel.title}")


def test_a_bare_picture_still_says_what_is_missing():
    long = Panel("Long", Table(pd.DataFrame({"rank": range(1000)})), "A caption.")
    drawn = export.standalone(long, bare=True)
    assert "first 200 of" in drawn.layout.title.text and "A caption" not in drawn.layout.title.text
    assert len(drawn.data[0].text) == 201
    matrix = export.standalone(export.choose(panels("partial"), "matrix"), bare=True)
    assert matrix.layout.title.text.endswith("not in the log")


def test_a_heading_leaves_room_for_a_legend_of_several_rows():
    bars = go.Figure([go.Bar(y=[1], name=f"MPI_Call_{number}") for number in range(12)], {"margin": {"t": 10}})
    narrow, wide = (export.standalone(Panel("Bars", bars), (width, 400)).layout.margin.t for width in (330, 2000))
    assert narrow - wide >= 5 * 19


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([RING, "-o", "x.png"], "--panel Matrix"),
        ([RING, "-o", "x.jpg", "--panel", "matrix"], ".png, .svg or .pdf"),
        ([RING, "-o", "x.pdf", "--bare"], "one panel"),
        ([RING, "-o", "x.pdf", "--panel", "matrix", "--size", "10x10"], "480x360"),
        ([RING, "-o", "x.pdf", "--panel", "nonsense"], "'Heaviest pairs'"),
        ([RING, "-o", "x.pdf", "--panel", "m"], "could be"),
        ([RING, "-o", "x.html", "--measure", "weight"], "mean size"),
        ([case("terse"), "-o", "x.svg", "--panel", "matrix"], "nothing to draw"),
    ],
)
def test_a_mistake_is_named_and_writes_no_file(cli, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(chrome, "check_installed", lambda: None)
    answer = cli("report", *words)
    assert (answer.status, list(tmp_path.glob("x.*"))) == (2, [])
    assert cause in answer.err.splitlines()[-1]


def test_without_the_extra_one_sentence_names_it_and_html_still_works(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "kaleido", None)
    answer = cli("report", RING, "-o", tmp_path / "r.pdf")
    assert (answer.status, answer.err.count("\n"), (tmp_path / "r.pdf").exists()) == (2, 1, False)
    assert "`export` extra" in answer.err
    assert cli("report", RING, "-o", tmp_path / "r.html").status == 0


@pytest.mark.parametrize(("script", "cause"), [(None, "need Chrome"), ("#!/bin/sh\nexit 1\n", "Chrome stopped")])
def test_without_a_chrome_that_works_one_sentence_says_so(exporter, tmp_path, monkeypatch, script, cause, command):
    if script:
        (tmp_path / "chrome").write_text(script)
        (tmp_path / "chrome").chmod(0o700)
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "chrome"))
    ended = command("report", RING, "--panel", "matrix", "-o", tmp_path / "m.pdf")
    assert (ended.returncode, ended.stderr.count("\n")) == (2, 1), ended.stderr
    assert cause in ended.stderr

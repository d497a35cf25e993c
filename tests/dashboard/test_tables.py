"""Tables on screen and in downloads."""

import io
import json

import pandas as pd
import plotly.graph_objects as go
from playwright.sync_api import expect

from benchmarks.recordings import write_recording
from ipmviz.dashboard.components import cards
from ipmviz.parallel import Pool
from ipmviz.views.panels import Panel, Table
from ipmviz.workspace.library import adding

CUT = "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth).map(cell => cell.textContent)"


def test_no_number_of_a_comparison_is_cut(user):
    user.open("compare?a={lulesh-s10-np8}&b={comd-lj-np8}")
    expect(user.panel("What changed").locator(".ag-cell[col-id='B/A']", has_text="0.").first).to_be_visible()
    assert user.page.locator(".ag-right-aligned-cell").evaluate_all(CUT) == []


def test_long_notes_of_a_comparison_stay_inside_their_panel(user):
    user.open("compare?a={partial}&b={comd-lj-np8}")
    table = user.panel("What changed")
    expect(table.locator(".ag-cell[col-id='note']", has_text="2 of").first).to_be_visible()
    assert table.locator(".ag-center-cols-viewport").evaluate("table => table.scrollWidth - table.clientWidth") == 0


def test_a_csv_keeps_the_caption_the_filters_and_the_warnings(user):
    user.open("compare?a={partial}&b={comd-lj-np8}&largest=1+MiB")
    expect(user.panel("Calls").locator(".ag-row").first).to_be_attached()
    notes = pd.read_csv(io.BytesIO(user.download("Calls", "csv")))["notes"].dropna().item()
    assert all(part in notes for part in ("A: partial", "1 MiB", "per rank", "Warning: A: partial"))


def test_a_figure_s_numbers_keep_their_units():
    data = pd.DataFrame({"host": ["a"], "useful": [0.25], "mpi": [float("nan")]})
    card = cards.card(Panel("Time", go.Figure(), data=Table(data, {"useful": "seconds", "mpi": "share"})))
    rows = json.loads(card.children[-1].children)["rows"]
    assert rows == [["host", "useful (seconds)", "mpi (fraction of 1)"], ["a", 0.25, None]]


def test_the_summary_says_that_it_ignores_the_filters(user):
    user.open("compare?a={lulesh-s10-np8}&b={comd-lj-np8}&largest=64")
    expect(user.page.locator("#compare-summary")).to_contain_text("The filters do not apply")


def test_a_long_table_of_ranks_is_sorted_and_paged_on_the_server(user, tmp_path):
    log = write_recording(tmp_path / "many.log", (16, 16, 9))
    (added,) = adding.add_paths(user.workspace, [log], Pool(1)).outcomes
    user.open(f"run?id={added.id}&tab=ranks")
    ranks = user.panel("Ranks")
    first = ranks.locator(".ag-row[row-index='0'] .ag-cell[col-id='rank']")
    expect(ranks).to_contain_text("2,304 ranks, page 1 of 10")
    user.press("Next")
    expect(first).to_have_text("250")
    for order, rank in (("ascending", "0"), ("descending", "2303")):
        ranks.locator(".ag-header-cell[col-id='rank'] .ag-header-cell-text").click()
        expect(ranks.locator(".ag-header-cell[col-id='rank']")).to_have_attribute("aria-sort", order)
        expect(first).to_have_text(rank)
    assert pd.read_csv(io.BytesIO(user.download("Ranks", "csv")))["rank"].tolist() == list(range(2303, -1, -1))

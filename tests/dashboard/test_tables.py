"""Tables on screen and in downloads."""

import io
import json

import pandas as pd
import plotly.graph_objects as go
from playwright.sync_api import expect

from ipmviz.dashboard.components import cards
from ipmviz.views.panels import Panel, Table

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

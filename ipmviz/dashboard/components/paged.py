"""A table that is sorted and paged on the server, so that the browser gets one page however many there are."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd
from dash import Dash, Input, Output, State, dcc, html

from ipmviz.dashboard.components import cards, controls
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.settings import Settings
from ipmviz.logs.tables.sheets import write_csv
from ipmviz.units import plural
from ipmviz.views.panels import Panel, Table

PAGE_ROWS = 250


def page_of(
    rows: pd.DataFrame, settings: Settings, size: int, noun: str = "run"
) -> tuple[pd.DataFrame, str, list[html.Button]]:
    """Its rows, the words that say where it is, and the buttons that turn it."""
    pages = max(-(-len(rows) // size), 1)
    page = min(settings.whole("page", "page number", 1, 1, 10**6), pages)
    turns = [
        controls.action(label, page=to)
        for label, to in (("Previous", page - 1), ("Next", page + 1))
        if 1 <= to <= pages
    ]
    where = plural(len(rows), noun) + (f", page {page:,} of {pages:,}" if pages > 1 else "")
    return rows.iloc[(page - 1) * size : page * size], where, turns


class PagedTable(cards.LiveTable):
    """The setting `sort` is a column's name, after a minus sign for the reverse order."""

    def __init__(self, name: str, rows: int, noun: str = "run", key: str = "id") -> None:
        super().__init__(name, rows, key=key)
        self._noun = noun

    def show_page(self, panel: Panel, settings: Settings, on_screen: Any, **options: Any) -> Any:
        assert isinstance(panel.body, Table)
        rows, where, turns = page_of(in_order(panel.body, settings), settings, PAGE_ROWS, self._noun)
        page = replace(panel, body=replace(panel.body, rows=rows), caption=f"{where}. {panel.caption}")
        return self.show(page, on_screen, turns, self._download(), sorted_by=settings.text("sort"), **options)

    def _download(self) -> list[Any]:
        button = html.Button("CSV", id=f"{self.name}-csv", title="Download all the pages as CSV", className="download")
        return [button, dcc.Download(f"{self.name}-file")]

    def wire(self, app: Dash, watcher: Watcher, table: Callable[[Settings], Table]) -> None:
        @app.callback(
            Output(f"{self.name}-file", "data"),
            Input(f"{self.name}-csv", "n_clicks"),
            State(watcher.id, "data"),
            prevent_initial_call=True,
        )
        def download(_: int, query: Any) -> dict[str, str]:
            whole = table(settings := Settings(query))
            rows = replace(whole, rows=in_order(whole, settings)).for_file()
            return {"content": f"\ufeff{write_csv(rows)}", "filename": f"{self._noun.title()}s.csv", "type": "text/csv"}


def in_order(table: Table, settings: Settings) -> pd.DataFrame:
    column = (sort := settings.text("sort")).removeprefix("-")
    if column not in table.shown():
        return table.rows
    return table.rows.sort_values(column, ascending=sort == column, kind="stable")

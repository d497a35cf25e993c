"""Every run passes through here, whether it comes from a reader or from a library."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ipmviz.model.columns import Column
from ipmviz.model.run import COLUMNS, NO_REGION, Facts, LogWarning, Run
from ipmviz.model.text import masked, visible


def clean_run(run: Run) -> Run:
    tables = {name: _clean_table(getattr(run, name), types) for name, types in COLUMNS.items()}
    tables["regions"] = _without_negative_times(tables["regions"], run.tasks)
    return replace(run, facts=clean_facts(run.facts), warnings=clean_warnings(run.warnings), **tables)


def clean_facts(facts: Facts) -> Facts:
    fields: dict[str, Any] = vars(facts) | {"command": masked(facts.command)}
    fields |= {name: visible(text) for name, text in fields.items() if isinstance(text, str)}
    return Facts(**fields)


def clean_warnings(warnings: tuple[LogWarning, ...]) -> tuple[LogWarning, ...]:
    return tuple(replace(warning, message=visible(warning.message)) for warning in warnings)


def _clean_table(rows: pd.DataFrame, types: dict[str, Column]) -> pd.DataFrame:
    for name, (dtype, _) in types.items():
        if len(rows) and dtype in ("str", "category"):
            texts = (rows[name].cat.categories if dtype == "category" else rows[name].dropna().unique()).tolist()
            if visible(joined := "".join(texts)) != joined:
                cleaned = rows[name].map({text: visible(text) for text in texts})
                rows = rows.assign(**{name: cleaned.astype("str").astype(dtype)})
    return rows


def _without_negative_times(regions: pd.DataFrame, tasks: pd.DataFrame) -> pd.DataFrame:
    """IPM 2.0.0 subtracts the regions from 0, not from the rank's time, to get the time outside them."""
    for column in ("wall", "mpi"):
        if (negative := regions[column] < 0).any():
            outside = regions["region"] == NO_REGION
            inside = regions[column].where(~outside & (regions["parent"] == ""), 0).groupby(regions["rank"])
            rest = regions["rank"].map(tasks.set_index("rank")[column] - inside.sum(skipna=False))
            times = regions[column].mask(negative & outside, rest)
            regions = regions.assign(**{column: times.where(times >= 0)})
    return regions

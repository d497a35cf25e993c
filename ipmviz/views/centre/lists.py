"""The runs and the codes that need a look: unknown, not authorised, wasteful or unusual ones."""

import pandas as pd

from ipmviz import units
from ipmviz.analysis.centre.waste import first_of_job
from ipmviz.model.jobs import FAILED
from ipmviz.views.centre.overview import HEADINGS, failure
from ipmviz.views.panels import PLAIN, Panel, Table
from ipmviz.workspace.workload import Source

MOST_LISTED = 20


def families(runs: pd.DataFrame) -> pd.DataFrame:
    return _grouped(runs[runs["family"] > 0], ["family"], "nearest", "executable")


def unauthorised(runs: pd.DataFrame) -> pd.DataFrame:
    return _grouped(runs[~runs["allowed"]], ["code", "source"])


def _grouped(runs: pd.DataFrame, keys: list[str], *commonest: str) -> pd.DataFrame:
    """The most costly first."""
    groups = runs.assign(jobs=first_of_job(runs, *(runs[key] for key in keys))).groupby(keys)
    table = pd.DataFrame({"jobs": groups["jobs"].sum(), "core_hours": groups["core_hours"].sum(min_count=1)})
    for column in commonest:
        counts = runs.groupby([*keys, column]).size().sort_values(kind="stable").reset_index(column)
        table[column] = counts[column][~counts.index.duplicated(keep="last")]
    users = runs[runs["user"] != ""].drop_duplicates([*keys, "user"]).groupby(keys)["user"].agg(list)
    table["users"] = [sorted(own) if isinstance(own, list) else [] for own in users.reindex(table.index)]
    return table.reset_index().sort_values(["core_hours", "jobs"], ascending=False, ignore_index=True)


def wasteful(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["wasted"] > 0].nlargest(MOST_LISTED, "wasted")


def unusual(runs: pd.DataFrame) -> pd.DataFrame:
    """Newest first."""
    return runs[runs["unusual"] != ""].iloc[::-1]


def attention_panels(runs: pd.DataFrame, has_list: bool) -> list[Panel]:
    """The unknown families and the unauthorised codes. A row's `id` is the bar that has its runs."""
    unknown, barred = families(runs), unauthorised(runs)
    unknown = unknown.assign(id=[f"code|{Source.UNKNOWN}|unknown family {family}" for family in unknown["family"]])
    barred = barred.assign(id=[f"code|{source}|{code}" for code, source in barred[["code", "source"]].to_numpy()])
    no_list = "There is no list of authorised codes; make one on the Identify page, or with `ipmviz authorise`."
    headings = HEADINGS | {"nearest": "nearest known code", "executable": "commonest executable", "source": "known by"}

    def table(rows: pd.DataFrame) -> Table:
        rows = rows.assign(users=[units.listing(users, 3) for users in rows["users"]])
        return Table(rows, {"family": PLAIN}, headings, summed=("jobs", "core_hours"))

    return [
        Panel(
            "Unknown families",
            table(unknown) if len(unknown) else "No unlabelled run is unknown.",
            units.sentences(
                "The runs of a family look like one program. About one known run in thirteen is flagged by mistake.",
                _split_executables(runs),
            ),
        ),
        Panel(
            "Not authorised",
            table(barred) if len(barred) else "Every known code that ran is authorised." if has_list else no_list,
            "These codes are known, and not on the list.",
        ),
    ]


def _split_executables(runs: pd.DataFrame) -> str:
    unknown = runs[(runs["family"] > 0) & (runs["build"] != "")].drop_duplicates(["build", "family"])
    split = unknown[unknown["build"].duplicated(keep=False)].groupby(["build", "executable"])["family"].agg(sorted)
    parts = [f"{name} (families {units.listing(map(str, own))})" for (_, name), own in split.items()]
    return f"The runs of one executable fall into several families: {units.listing(parts, 3)}." if parts else ""


def run_list_panels(runs: pd.DataFrame) -> list[Panel]:
    wasted, odd, shared = wasteful(runs), unusual(runs), int(runs["shared_cores"].sum())
    caption = units.sentences(
        "All of a job that hung or failed is waste. Of any other, it is the unused cores, and what the parallel "
        "efficiency leaves of the rest.",
        f"The efficiency of {units.plural(shared, 'run')} on shared cores is not judged." if shared else "",
    )
    wasted = wasted.assign(summary=[_why(run) for run in wasted.to_dict("records")])
    columns = ["user", "core_hours", "efficiency", "wasted", "summary"]
    more = f"These are the newest {MOST_LISTED} of {len(odd):,}." if len(odd) > MOST_LISTED else ""
    odd_caption = "Each is compared with the earlier runs that are labelled with its code and its input."
    return [
        Panel(
            "Most core-hours wasted",
            _linked(wasted, columns)
            if len(wasted)
            else units.sentences("No run has waste that can be judged.", caption),
            caption,
            wide=True,
        ),
        Panel(
            "Unlike their earlier runs",
            _linked(odd.head(MOST_LISTED), ["code", "input", "user", "unusual"])
            if len(odd)
            else f"None. {odd_caption}",
            units.sentences(odd_caption, more),
            wide=True,
        ),
    ]


def unrecorded_panels(jobs: pd.DataFrame) -> list[Panel]:
    """Whose the jobs without a log are, if there are any."""
    if jobs.empty:
        return []
    sums = jobs[["core_hours"]].assign(jobs=1, failed=jobs["core_hours"] * jobs["state"].isin(FAILED))
    rows = sums.groupby(jobs["user"]).sum().sort_values("core_hours", ascending=False).reset_index()
    summed, headings = ("jobs", "core_hours", "failed"), HEADINGS | {"failed": "of failed jobs"}
    rows = rows.assign(user=rows["user"].astype("str").replace("", "no user"))[["user", *summed]]
    if len(rest := rows[MOST_LISTED:]) > 1:
        others = {"user": f"{len(rest):,} others", **{name: rest[name].sum() for name in summed}}
        rows = pd.concat([rows[:MOST_LISTED], pd.DataFrame([others])], ignore_index=True)
    caption = "These jobs are in the accounting only, and in none of the other tables."
    return [Panel("Jobs without a log", Table(rows, headings=headings, summed=summed), caption, wide=True)]


def _why(run: dict) -> str:
    if run["finding"] == "stuck":
        return str(run["summary"])
    if run["failed"] > 0:
        return f"The job did not end well: {failure(run['ending'], run['state'])}."
    found = f"{run['finding']}: {run['summary']}" if run["finding"] else ""
    if run["unused"] > run["inefficient"]:
        unused = units.percent(run["unused"] / run["core_hours"])
        return units.sentences(f"{unused} of the allocation was not used.", found and f"Also {found}")
    return found or "no known fault"


def _linked(runs: pd.DataFrame, columns: list[str]) -> Table:
    rows, summed = runs[["id", "title", *columns]], tuple(one for one in ("core_hours", "wasted") if one in columns)
    return Table(rows.rename(columns={"title": "name"}), {"efficiency": "share"}, HEADINGS, summed)

"""Each step's time in four parts: computing, file I/O, waiting and transfer.

The log has each step's exact time in MPI. Its windows show how much of a site's time is transfer, and the rest is
waiting. For a site that no window shows, the quickest call stands for the transfer, as in Mao, Böhme and others,
"Catching idlers with ease" (EuroMPI 2014).
"""

import numpy as np
import pandas as pd

from ipmviz.analysis.course.sample import Sample
from ipmviz.analysis.profile.cpu import MOSTLY, naps
from ipmviz.model.calls import COLLECTIVES, Kind, of_kind
from ipmviz.model.conventions import NO_SITE
from ipmviz.model.evidence import Role
from ipmviz.model.run import Run

PARTS = ("computing", "io", "waiting", "transfer")
STRETCH = ["before", "after"]
# Less work than this between two tests is only the loop around them.
SPINNING = 5e-6  # seconds
# A site's calls may take this many times the transfer of those in the windows before the excess is waiting.
LEEWAY = 1.5
# No transfer is slower than this, so a call that always takes longer is waiting.
LONGEST_LATENCY, SLOWEST_NETWORK = 1e-3, 100e6
# A stretch is for output if it moves this much in each pass.
OUTPUT_BYTES = 2**16
# These return at once, whatever other ranks do.
_LOCAL = r"MPIX?_(?:I(?!nit|ntercomm|m?probe)|Start|Bsend|Pready|R?(?:[Pp]ut|[Gg]et|[Aa]ccumulate))|.*_init(?:_c)?$"
COLLECTIVE_IO = r"MPI_File_(?:open|close|sync|set_|preallocate|.*_all|.*_ordered)"


def spinning_sites(run: Run) -> np.ndarray:
    """By site, whether it is a test that the program repeats with no work in between."""
    again = run.flow[run.flow["before"] == run.flow["after"]].groupby("after")[["work", "count"]].sum()
    tests = of_kind(run.sites["call"], Kind.POLL)
    napping = naps(run).groupby("after")["work"].sum().reindex(again.index) >= MOSTLY * again["work"]
    return tests & run.sites.index.isin(again.index[(again["work"] < SPINNING * again["count"]) | napping])


def split(run: Run, sample: Sample, spinning: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The main threads' `flow` and `timeline`, with the PARTS in place of their times."""
    helper = np.append(run.sites["helper"], False)
    flow = run.flow[~helper[run.flow["before"]] & ~helper[run.flow["after"]]].reset_index(drop=True)
    timeline = run.timeline.astype(dict.fromkeys(["count", "work", "io", "mpi"], float))
    transfer, in_files, output = _transfers(run, flow, sample), _file_shares(run, flow), _for_output(run, flow)
    totals = flow.groupby("after")[["count", "mpi"]].sum()

    def in_parts(rows: pd.DataFrame) -> pd.DataFrame:
        spins = (rows["before"] == rows["after"]) & np.append(spinning, False)[rows["after"]]
        io, filed = rows["io"], 0
        if len(output):
            io = io.mask(pd.MultiIndex.from_frame(rows[["rank", *STRETCH]]).isin(output), rows["work"])
        if len(in_files):
            filed = rows["mpi"] * in_files.reindex([rows["rank"], rows["after"]], fill_value=0).to_numpy()
        moved = _shared_out(rows, totals, transfer)
        return rows.drop(columns=["work", "mpi"]).assign(
            computing=(rows["work"] - io).clip(lower=0).mask(spins, 0),
            io=io + filed,
            waiting=(rows["mpi"] - moved - filed).clip(lower=0) + rows["work"].where(spins, 0),
            transfer=moved,
        )

    steps, cells = in_parts(flow), in_parts(timeline)
    return steps, _with_small_steps(steps, cells, timeline["mpi"])


def _transfers(run: Run, flow: pd.DataFrame, sample: Sample) -> pd.Series:
    """By site, the seconds of transfer in all its calls."""
    totals = flow[flow["after"] != NO_SITE].groupby("after")[["count", "mpi"]].sum()
    calls = sample.calls[sample.calls["known"] & sample.calls["linked"]]
    calls = calls.assign(seconds=calls["end"] - calls["start"])
    seen = calls.groupby("site").agg(count=("seconds", "size"), seconds=("seconds", "sum"), waiting=("waiting", "sum"))
    seen = seen.reindex(totals.index)
    moving = seen["seconds"] - seen["waiting"]
    by_count, by_share = moving / seen["count"] * totals["count"], moving / seen["seconds"] * totals["mpi"]
    name = run.sites["call"].astype("str").reindex(totals.index)
    # A window has one call for a whole series of tests.
    estimate = by_share.where(
        of_kind(run.sites["call"], Kind.POLL)[totals.index], by_share.clip(by_count / LEEWAY, by_count * LEEWAY)
    )
    estimate = estimate.fillna(_quickest(run)).fillna(0).mask(name.str.match(_LOCAL), totals["mpi"])
    return np.minimum(estimate, totals["mpi"]).mask(name.str.startswith("MPI_File_"), 0)


def _quickest(run: Run) -> pd.Series:
    """By site, what its calls would take if each were as quick as the quickest of its size on any rank."""
    rows = run.site_entries
    calls = rows.loc[rows["role"] == Role.CALL, ["site", "bytes", "rank", "count", "fastest"]]
    sizes = calls.groupby(["site", "bytes"], as_index=False).agg(count=("count", "sum"), fastest=("fastest", "min"))
    quickest = (sizes["count"] * sizes["fastest"]).groupby(sizes["site"]).sum()
    volume = (rows["bytes"] * rows["count"]).groupby(rows["site"]).sum()
    counts = sizes.groupby("site")["count"].sum()
    collectives = calls[of_kind(run.sites["call"], *COLLECTIVES)[calls["site"]]]
    ranks = collectives.groupby(["site", "bytes"])["rank"].nunique().groupby("site").max()
    return np.minimum(
        quickest, counts * LONGEST_LATENCY + volume * ranks.reindex(counts.index, fill_value=1) / SLOWEST_NETWORK
    )


def _shared_out(rows: pd.DataFrame, totals: pd.DataFrame, transfer: pd.Series) -> pd.Series:
    """Each row's part of its site's transfer: the same for each call, as far as the calls lasted that long."""
    site = rows["after"]
    even = np.minimum(rows["mpi"], site.map(transfer / totals["count"].clip(lower=1)).fillna(0) * rows["count"].clip(1))
    sums = pd.DataFrame({"mpi": rows["mpi"], "even": even}).groupby(site).sum()
    # What the rows leave out of a site's time may all have been transfer.
    least = (transfer - (totals["mpi"] - sums["mpi"]).clip(lower=0)).reindex(sums.index)
    wanted = sums["even"].clip(least, transfer.reindex(sums.index)).fillna(0)
    more = ((wanted - sums["even"]) / (sums["mpi"] - sums["even"])).clip(0, 1).fillna(0)
    less = (wanted / sums["even"]).clip(0, 1).fillna(1)
    return even * site.map(less) + (rows["mpi"] - even) * site.map(more)


def _file_shares(run: Run, flow: pd.DataFrame) -> pd.Series:
    """By rank and site, the share of MPI's file calls that is I/O. A collective one may wait for busier ranks."""
    name = run.sites["call"].astype("str")
    seconds = (
        flow[flow["after"].isin(name.index[name.str.startswith("MPI_File_")])].groupby(["rank", "after"])["mpi"].sum()
    )
    rank, site = (seconds.index.get_level_values(level) for level in (0, 1))
    longer = (seconds - seconds.groupby(site).transform("min")) * name.str.match(COLLECTIVE_IO).to_numpy(bool)[site]
    work = flow.groupby("rank")["work"].sum()
    waited = ((work.max() - work) / longer.groupby(rank).sum()).clip(0, 1).fillna(0)
    return (1 - longer * waited.reindex(rank).to_numpy() / seconds).fillna(1)


def _for_output(run: Run, flow: pd.DataFrame) -> pd.MultiIndex:
    """The stretches in which one rank alone handles a file, and does not compute.

    There it waits for the file system in some way that is no file call, such as a child process or a mapped file.
    """
    tasks = run.tasks.set_index("rank")
    asleep = tasks["wall"] - tasks["user"] - tasks["system"] - tasks["runnable"].fillna(0)
    others = (flow.groupby(STRETCH)["work"].transform("sum") - flow["work"]) / max(len(tasks) - 1, 1)
    volume = flow["rank"].map(tasks["bytes_written"] + tasks["bytes_read"])
    share = flow["io"] / flow.groupby("rank")["io"].transform("sum")
    chosen = (volume * share >= OUTPUT_BYTES * flow["count"]) & (others < 0.1 * flow["work"]) & (flow["count"] > 1)
    chosen &= flow["rank"].map(asleep) >= 0.8 * flow["work"]
    return pd.MultiIndex.from_frame(flow.loc[chosen, ["rank", *STRETCH]])


def _with_small_steps(steps: pd.DataFrame, cells: pd.DataFrame, mpi: pd.Series) -> pd.DataFrame:
    """The cells that sum up a slice's smaller steps get the transfer that the others leave over."""
    small = (cells["before"] == NO_SITE) & (cells["after"] == NO_SITE)
    left = steps["transfer"].sum() - cells["transfer"].sum()
    moved = mpi.where(small, 0) * np.clip(left / mpi[small].sum(), 0, 1) if mpi[small].any() else 0
    return cells.assign(waiting=(cells["waiting"] - moved).clip(lower=0), transfer=cells["transfer"] + moved)

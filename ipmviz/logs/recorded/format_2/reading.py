"""Read a log of format 2."""

import pandas as pd

from ipmviz.logs import limits
from ipmviz.logs.reader import OpenLog
from ipmviz.logs.recorded.fields import FORMAT, RECORDS, SECOND, Gaps, unknown_calls, whole_number
from ipmviz.logs.recorded.format_2.blocks import File, read_files
from ipmviz.logs.recorded.format_2.course import read_course, read_positions
from ipmviz.logs.recorded.format_2.ending import job_ending
from ipmviz.logs.recorded.format_2.sites import read_sites
from ipmviz.logs.recorded.format_2.tasks import Tasks, read_regions, read_tasks, task_table
from ipmviz.logs.recorded.format_2.traffic import read_traffic
from ipmviz.model.run import Capability, Ending, Facts, Run

_RECORDS = RECORDS | {Capability.SITES, Capability.HELPER_THREADS}
_TEXTS = ("command", "user", "machine", "step", "array_task", "executable", "build", "libraries", "mpi")


def read(log: OpenLog) -> Run:
    file = read_files(log)
    tasks = read_tasks(file, limits.check_ranks(whole_number(file.job, "ranks")), log.progress)
    if tasks.overdue.any():  # the same bytes were a running job a moment ago
        log.also_depends_on(tasks.overdue.tobytes())
    sites, regions = read_sites(file.blocks), read_regions(tasks)
    traffic, by_rank = read_traffic(tasks, sites, regions), task_table(tasks, sites)
    silent = pd.Series(tasks.overdue[tasks.rows.block][tasks.places[by_rank["rank"]]])
    ending, marks = job_ending(by_rank, sites.frames, silent)
    # The ranks that were cut off may be those that failed.
    is_known = ending is not Ending.FINISHED or not file.cut or file.job.get("finished") == "1"
    return Run(
        _facts(file, tasks, ending.value if is_known else ""),
        traffic.entries,
        by_rank,
        regions=regions.table,
        transfers=traffic.transfers,
        warnings=(
            *marks,
            *_gaps(file, tasks, traffic.strays).warnings(),
            *unknown_calls(traffic.entries, traffic.transfers),
        ),
        sites=sites.sites,
        frames=sites.frames,
        site_entries=traffic.site_entries,
        **read_course(tasks, sites),
        **({} if ending is Ending.FINISHED else read_positions(tasks, sites)),
    )


def _facts(file: File, tasks: Tasks, ending: str) -> Facts:
    """Those of the lowest rank's node."""
    node = file.blocks[tasks.rows.block[tasks.rank.argmin()]].fields
    return Facts(
        FORMAT,
        len(tasks.places),
        _RECORDS,
        job=node.get("id", ""),
        started=float(tasks.zero // SECOND) or None,
        ending=ending,
        key=file.job.get("key", ""),
        **{name: node.get(name, "") for name in _TEXTS},
    )


def _gaps(file: File, tasks: Tasks, strays: int) -> Gaps:
    ranks, present = len(tasks.places), len(tasks.rank)
    whole, merged, dropped = (int((tasks.rows.numbers(name) > 0).sum()) for name in ("whole", "coarse", "dropped"))
    unrecorded = 0 if file.cut else ranks - present
    return Gaps(ranks, present, file.cut, file.trailing, present - whole, strays, merged, dropped, unrecorded)

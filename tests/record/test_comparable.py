"""One run, as IPM logs it and as the recorder does, must look the same to every method."""

import dataclasses

import numpy as np

from ipmviz.classify.summary import summarise
from ipmviz.model.run import ENTRIES, Facts, Run, table, table_of_rows


def run_of(rows):
    entries = [
        (rank, f"MPI_{call}", size, peer, region, count)
        for rank in range(4)
        for call, size, peer, region, count in rows(rank)
    ]
    return Run(
        Facts("", 4, ENTRIES), table_of_rows("entries", entries), table("tasks", {"rank": range(4), "detailed": True})
    )


def as_ipm_logs_it(rank):
    return [
        ("Init", 0, -1, "all", 1),
        ("Send", 896, (rank + 1) % 4, "all", 5),
        ("Send", 64, -1, "all", 1),
        ("Irecv", 4096, -1, "all", 3),
        ("Recv", 0, 0, "all", 2),
        ("Wait", 896, -1, "all", 3),
        ("Alltoallv", 16, -1, "all", 1),
        ("Gather", 8 if rank else 0, 0, "all", 1),
        ("Allreduce", 8, -1, "all", 9),
    ]


def as_recorded(rank):
    return [
        ("Allreduce", 8, -1, "all", 4),
        ("Allreduce", 8, -1, "inner", 5),
        ("Gather", 8, 0, "all", 1),
        ("Alltoallv", 100, -1, "all", 1),
        ("Wait", 0, -1, "all", 3),
        ("Recv", 900, (rank - 1) % 4, "all", 2),
        ("Irecv", 1000, (rank - 1) % 4, "all", 3),
        ("Send", 900, (rank + 1) % 4, "all", 2),
        ("Send", 1000, (rank + 1) % 4, "all", 3),
        ("Send", 0, -1, "all", 1),
        *((call, 8, -1, "all", 7) for call in ("Exscan", "Cart_create", "Neighbor_alltoall", "File_write")),
        ("Put", 8, (rank + 2) % 4, "all", 7),
    ]


def differences(first, second):
    summaries = [dataclasses.asdict(summarise(run_of(rows))) for rows in (first, second)]
    return {
        name for name in summaries[0].keys() - {"blocks"} if not np.array_equal(summaries[0][name], summaries[1][name])
    }


def test_no_method_can_tell_the_recorder():
    assert differences(as_ipm_logs_it, as_recorded) == set()


def test_other_traffic_still_shows():
    def with_one_more_send(rank):
        return [*as_recorded(rank), ("Send", 8, (rank + 2) % 4, "all", 5)]

    assert differences(as_ipm_logs_it, with_one_more_send) >= {
        "sample",
        "call_counts",
        "sequences",
        "graph",
        "fingerprint",
    }

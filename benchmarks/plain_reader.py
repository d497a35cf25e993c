"""The baseline: the reader that anyone would write with lxml's iterparse, keeping the same columns."""

import sys

import pandas as pd
from lxml import etree

COLUMNS = ["rank", "call", "bytes", "orank", "region", "count", "seconds", "fastest", "slowest"]


def read(path: str) -> pd.DataFrame:
    columns: dict[str, list] = {name: [] for name in COLUMNS}
    ranks, calls, sizes, peers, regions, counts, seconds, fastest, slowest = columns.values()
    for _, task in etree.iterparse(path, tag="task"):
        rank = int(task.get("mpi_rank"))
        for entry in task.iter("hent"):
            total, least, most = entry.text.split()
            ranks.append(rank)
            calls.append(sys.intern(entry.get("call")))
            sizes.append(int(entry.get("bytes")))
            peers.append(int(entry.get("orank")))
            regions.append(int(entry.get("region")))
            counts.append(int(entry.get("count")))
            seconds.append(float(total))
            fastest.append(float(least))
            slowest.append(float(most))
        task.clear()
    return pd.DataFrame(columns)

"""The baseline: the reader that anyone would write with lxml's iterparse, keeping the same columns."""

import sys

import pandas as pd
from lxml import etree

COLUMNS = ["rank", "call", "bytes", "orank", "region", "count", "seconds", "fastest", "slowest"]


def read(path: str) -> pd.DataFrame:
    rows = []
    for _, task in etree.iterparse(path, tag="task"):
        rank = int(task.get("mpi_rank"))
        for entry in task.iter("hent"):
            get = entry.get
            numbers = int(get("bytes")), int(get("orank")), int(get("region")), int(get("count"))
            rows.append((rank, sys.intern(get("call")), *numbers, *map(float, entry.text.split())))
        task.clear()
    return pd.DataFrame(rows, columns=COLUMNS)

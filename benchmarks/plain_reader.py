"""The baseline: the lean reader that a user would write with lxml's iterparse, to get at the matrix."""

import sys

from lxml import etree


def read(path: str) -> list[tuple[int, str, int, int, int, float]]:
    """Each entry's rank, call, bytes, peer, count and total time."""
    rows = []
    for _, task in etree.iterparse(path, tag="task"):
        rank = int(task.get("mpi_rank"))
        for entry in task.iter("hent"):
            call, size, peer, count = entry.get("call"), entry.get("bytes"), entry.get("orank"), entry.get("count")
            rows.append((rank, call, int(size), int(peer), int(count), float(entry.text.split()[0])))
        task.clear()
    return rows


if __name__ == "__main__":
    print(len(read(sys.argv[1])))

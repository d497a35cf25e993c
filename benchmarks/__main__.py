"""Prints a Markdown table, and exits with 1 if a target is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    accuracy,
    centre,
    diagnosing,
    libraries,
    placement,
    planted,
    reading,
    recording,
    replacing,
    replaying,
    scaling,
    speed,
    tables,
    taking_in,
    trial,
)
from benchmarks.material import GENERATED, Material

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        reading.reading, reading.ten_gigabytes,
        taking_in.adding, taking_in.recordings, taking_in.million, taking_in.evaluating,
        speed.heatmap, speed.simultaneous, speed.som, speed.weka, speed.evaluation,
        diagnosing.diagnosing, speed.library, speed.start, tables.tables, recording.recording,
        accuracy.identification, centre.accounting,
        placement.placement, scaling.scaling, planted.planted, replacing.replacing,
        replaying.replaying, trial.trial,
        libraries.first, libraries.pages, libraries.workloads, libraries.maps, libraries.confirming,
    )
}  # fmt: skip


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)} (default: all)")
    names = parser.parse_args().names or BENCHMARKS
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")
    GENERATED.mkdir(exist_ok=True)
    missed = False
    print("| Work | Measured | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory(dir=GENERATED) as folder:
        material = Material(Path(folder))
        for name in names:
            for line in BENCHMARKS[name](material):
                print(
                    f"| {line.work} | {line.measured} | {line.target}{'' if line.holds else ' (missed)'} |", flush=True
                )
                missed |= not line.holds
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

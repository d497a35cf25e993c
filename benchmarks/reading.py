"""Reading large logs and archives. Each line measures its baseline in the same run."""

import sys
from collections.abc import Iterator

from benchmarks.material import Material, log
from benchmarks.measure import IPMVIZ, Line, faster, process, scaled
from ipmviz.units import size

_TIMED_READ = (
    "import sys, time, pathlib; from ipmviz.logs.reader import Log; from {} import read; "
    "start = time.perf_counter(); read({}); "
    "print(time.perf_counter() - start)"
)


def reading(material: Material) -> Iterator[Line]:
    large, ours = log("large"), _TIMED_READ.format("ipmviz.logs.formats", "Log.of(pathlib.Path(sys.argv[1]))")
    plain = process(sys.executable, "-c", _TIMED_READ.format("benchmarks.plain_reader", "sys.argv[1]"), large)
    whole, tenth = (float(process(sys.executable, "-c", ours, path).output) for path in (large, log("tenth")))
    matrix, file_size = process(*IPMVIZ, "matrix", large), large.stat().st_size
    yield faster(f"Read a {file_size / 1e9:.2f} GB log, against lxml's iterparse", whole, float(plain.output), 8)
    yield faster("`ipmviz matrix` on it, start to finish", matrix.seconds, plain.seconds, 5)
    yield Line("Its peak memory", size(matrix.peak_bytes), f"under {size(file_size)}", matrix.peak_bytes < file_size)
    yield scaled("Read it, against a tenth of it", whole, tenth, 12)

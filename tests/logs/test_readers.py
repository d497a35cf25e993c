"""What holds for every entry of READERS. A new reader needs a line in EXAMPLES."""

import gzip
from dataclasses import replace

import pandas as pd
import pytest

from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.files.content import open_content
from ipmviz.logs.files.sources import Finder
from ipmviz.logs.reader import Log
from ipmviz.logs.readers import READERS
from ipmviz.model.run import COLUMNS, Capability
from tests.support import CASES, rows_of

EXAMPLES = {
    "recorded": "pair.recorded",
    "ipm": "ring.ipm.xml",
    "openmpi": "misread/openmpi-put",
    "openmpi-joined": "openmpi-more/tagged.out",
    "otf2": "eztrace",
    "paraver": "paraver",
    "matrix-market": "misread/ring.mtx",
    "table": "misread/other-sends.csv",
    "matrix": "misread/idle-ranks.csv",
}


@pytest.fixture(params=READERS)
def name(request):
    if request.param == "otf2":
        pytest.importorskip("otf2")
    return request.param


@pytest.fixture
def log(name):
    finder = Finder(lambda: None)
    finder.add_paths([CASES / EXAMPLES[name]])
    (source,) = finder.sources
    return source.log


def stored(log, folder, change):
    """The log as a library keeps it: under numbers, with its bytes changed."""
    paths = tuple(folder / str(number) for number in range(len(log.paths)))
    for original, path in zip(log.paths, paths, strict=True):
        path.write_bytes(change(original.read_bytes()))
    return replace(log, paths=paths)


def test_every_file_of_a_run_is_recognised(name, log):
    for path in log.paths:
        with open_content(path) as content:
            assert formats.recognise(content) is READERS[name]


def test_a_run_has_the_tables_and_the_capabilities_that_it_states(name, log):
    run = formats.read(log)
    assert (run.facts.reader, len(formats.reader_version(name))) == (name, 16)
    for table, columns in COLUMNS.items():
        assert getattr(run, table).dtypes.astype(str).to_dict() == {name: one.dtype for name, one in columns.items()}
        assert "rank" not in columns or getattr(run, table)["rank"].between(0, run.facts.ranks - 1).all()
    assert run.entries["peer"].between(-1, run.facts.ranks - 1).all()
    assert run.known.all()
    assert rows_of(run)
    assert (Capability.SECONDS in run.facts.records) == run.entries["seconds"].notna().any()
    assert bool({Capability.BYTES, Capability.VALUES} & run.facts.records) == run.entries["bytes"].any()
    assert (Capability.CALLS in run.facts.records) == run.entries["call"].str.startswith("MPI_").any()


def test_a_stored_copy_gives_the_same_run_and_id(log, tmp_path):
    run, run_id = formats.read_with_id(log)
    copy = stored(log, tmp_path, gzip.compress)
    again, again_id = formats.read_with_id(Log(copy.paths[::-1], copy.names[::-1]))
    assert (again.facts, again.warnings, again_id) == (run.facts, run.warnings, run_id)
    assert rows_of(again) == rows_of(run)
    pd.testing.assert_frame_equal(again.tasks, run.tasks)


def test_a_download_that_broke_off_never_passes_for_whole(log, tmp_path):
    def halved(data):
        return gzip.compress(data[: len(data) // 2], compresslevel=0)[:-8]

    try:
        run = formats.read(stored(log, tmp_path, halved))
    except InputError:
        return
    assert "truncated" in [warning.kind for warning in run.warnings]

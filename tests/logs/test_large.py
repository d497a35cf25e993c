"""The ways in which a large IPM log is read give what the plain way gives."""

import gzip
import itertools
import os
import random
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
import pytest
from lxml import etree

from benchmarks import plain_reader
from benchmarks.generate import write_log
from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.files import content
from ipmviz.logs.ipm import ahead, fields, shapes, stream
from ipmviz.logs.ipm import entries as ipm_entries
from ipmviz.logs.reader import Log
from ipmviz.model.run import COLUMNS
from ipmviz.parallel import Pool
from tests.support import RING, read_bytes, sample_bytes


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return write_log(tmp_path_factory.mktemp("large") / "log.xml", (3, 3, 3), sizes=1)


@pytest.fixture
def out_of_turn(monkeypatch):
    """Small chunks, each of which counts as large. Returns the function that sets the number of workers."""
    monkeypatch.setattr(content, "CHUNK_BYTES", 20_011)
    monkeypatch.setattr(stream, "LARGE_BYTES", 0)
    monkeypatch.setattr(stream, "JOB_BYTES", 50_000)
    return lambda workers: monkeypatch.setattr(ahead, "spare_cores", lambda: workers)


def no_more_processes(*_, **__):
    raise BlockingIOError


def outcome(data):
    try:
        run = read_bytes(data)
    except InputError as error:
        return str(error)
    return run.facts, run.warnings, [getattr(run, name).to_csv() for name in COLUMNS]


def spoilt(data, rng):
    tasks = data.split(b"<task ")
    place, at = rng.randrange(8, len(tasks)), rng.randrange(70_000, len(data))
    packed = gzip.compress(data + rng.choice([b"", data]), 1)
    return rng.choice(
        [
            data[:at],
            data[:at] + data,
            data + b"\n" * 30_000 + b"more",
            data[:at] + data[at + rng.choice([1, 300, 30_000]) :],
            b"<task ".join([*tasks[:place], tasks[3], *tasks[place:]]),
            b"<task ".join([*tasks[:place], tasks[place].replace(b'size="27"', b'size="28"'), *tasks[place + 1 :]]),
            b"<task ".join(tasks[:place])
            + b"<!-- <task "
            + b"<task ".join(tasks[place:]).replace(b"</task>", b"-->", 4),
            b"<task ".join(tasks[:place]) + b"</ipm_job_profile><taskcopy><task " + b"<task ".join(tasks[place:]),
            packed[: -rng.randrange(1, len(packed) // 2)],
            packed[:-8] + b"checksum",
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_parsing_out_of_turn_changes_nothing_whatever_the_damage(log, out_of_turn, monkeypatch, seed):
    monkeypatch.setattr(ahead.workers, "pool", no_more_processes)
    rng = random.Random(seed)
    for data in [log.read_bytes(), *(spoilt(log.read_bytes(), rng) for _ in range(12))]:
        out_of_turn(0)
        in_turn = outcome(data)
        out_of_turn(1)
        assert outcome(data) == in_turn


def test_damage_that_was_read_ahead_still_spoils_the_id(log, out_of_turn, tmp_path):
    out_of_turn(1)
    (tmp_path / "log.gz").write_bytes(gzip.compress(log.read_bytes() + b"\n" * 45_000)[:-8] + b"checksum")
    with pytest.raises(InputError, match="damaged"):
        formats.read_with_id(Log.of(tmp_path / "log.gz"))


def test_a_worker_gives_the_entries_that_lxml_finds(log, out_of_turn, monkeypatch):
    out_of_turn(1)
    answers, pool = [], ahead.workers.pool

    @contextmanager
    def started_pool(count):
        with pool(count) as executor:
            submit = executor.submit

            def waited_for(*work):
                (future := submit(*work)).result()
                answers.append(future)
                return future

            executor.submit = waited_for
            yield executor

    monkeypatch.setattr(ahead.workers, "pool", started_pool)
    entries = formats.read(Log.of(log), extremes=False).entries
    expected = pd.DataFrame(plain_reader.read(str(log)), columns=["rank", "call", "bytes", "peer", "count", "seconds"])
    expected.loc[expected["call"].isin(["MPI_Allreduce", "MPI_Waitall"]), "peer"] = -1
    assert entries[list(expected)].to_numpy().tolist() == expected.to_numpy().tolist()
    assert entries["fastest"].isna().all()
    assert len(answers) > 2 and all(one.result() for one in answers[1:])


def who_and_what(buffers):
    return os.getpid(), b"".join(buffers)


def test_work_goes_on_when_a_worker_is_killed_and_none_is_left_behind():
    def jobs():
        for number in itertools.count():
            time.sleep(0.01)
            yield number, [b"%d" % number]

    worker, lost = None, 0
    results = ahead.ahead(who_and_what, jobs(), 1)
    for expected, (number, result) in enumerate(results):
        assert number == expected < 10_000
        assert result is None or result[1] == b"%d" % number
        if result and worker is None and result[0] != os.getpid():
            worker = psutil.Process(result[0])
            worker.kill()
        lost += result is None
        if lost and result and result[0] == os.getpid():
            break
    results.close()
    assert not worker.is_running()


def spare(_):
    return ahead.spare_cores()


def test_the_workers_of_a_pool_start_none_of_their_own():
    assert Pool(2).map("Asking", spare, [1, 2]) == [0, 0]


def test_numbers_come_out_as_python_reads_them():
    rng = random.Random(0)
    forms = ["%.4e", "%.4e", "%g", "%f", "%.17g", "%.4E"]
    rows = [
        (rng.randrange(-(10 ** rng.randint(1, 14)), 10 ** rng.randint(1, 15)), rng.choice(forms) % value)
        for value in [0.0, *(rng.uniform(-1, 9) * 10.0 ** rng.randint(-40, 40) for _ in range(700))]
    ] * 2
    line = '<hent call="cudaMemcpy%dD" bytes="%d" orank="1" count="1" >%s</hent>\n'
    parsed = shapes.parse([memoryview("".join(line % (size % 3, size, time) for size, time in rows).encode())])
    assert parsed.bytes.tolist() == [size for size, _ in rows]
    assert parsed.times[:, 0].tolist() == [float(time) for _, time in rows]
    assert np.isnan(parsed.times[:, 1:]).all()
    assert [parsed.calls[call] for call in parsed.call] == [f"cudaMemcpy{size % 3}D" for size, _ in rows]


def test_damage_to_a_column_that_is_not_read_is_still_found(cli, tmp_path):
    text = RING.read_bytes()
    end = text.rindex(b"</hent>")
    (tmp_path / "log.xml").write_bytes(text[: end - 2] + b"#" + text[end - 1 :])
    answer = cli("matrix", tmp_path / "log.xml")
    assert "holds 3 of 4 ranks" in answer.err and answer.out.count("\n") == 4


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n<hent", b"\n\n\t<hent"),
        lambda data: etree.tostring(etree.fromstring(data), method="c14n"),
    ],
)
def test_a_real_log_takes_the_fast_way_also_after_an_editor(monkeypatch, edit):
    data = sample_bytes("comd-lj-np16")
    with monkeypatch.context() as patch:
        patch.setattr(shapes, "parse", lambda *_: None)
        general = outcome(data)
    monkeypatch.delattr(ipm_entries, "parse")
    assert outcome(edit(data)) == general


def test_a_word_is_found_at_any_place(monkeypatch):
    monkeypatch.setattr(fields, "BLOCK_BYTES", 16)
    rng = random.Random(0)
    for _ in range(300):
        data = b"".join(rng.choices([b"</hash", b"</has", b"hash", b"x", b"as"], k=rng.randrange(12)))
        assert fields.find_all(data, b"</hash") == [i for i in range(len(data)) if data.startswith(b"</hash", i)]

"""Seeded properties: the two parsers agree, and no damage ends in a traceback or passes for a whole log."""

import random

import numpy as np
import pytest

from ipmviz.errors import InputError
from ipmviz.logs.files import content
from ipmviz.logs.ipm import entries
from ipmviz.logs.ipm import shapes as ipm_shapes
from tests.support import RING, RING_MATRIX, case, kinds_of, load, rows_of, sample, sample_bytes

CALLS = ["MPI_Isend", "MPI_Recv", "MPI_Allreduce", "MPI_Wait", "@CUDA_EXEC"]


def bodies(rng):
    """Entries of one shape, as one build of IPM prints them."""
    names = ["call", "bytes", "orank", "count", *rng.sample(["key", "region", "tid", "callsite"], rng.randint(0, 4))]
    rng.shuffle(names)
    timed, end = rng.random() < 0.7, rng.choice(["\n", "\r\n"])

    def entry():
        values = {
            "call": rng.choice(CALLS),
            "bytes": rng.choice([0, 8, 2**33]),
            "orank": rng.choice([0, 0, 3, -2]),
            "count": rng.randrange(2**40),
            "key": f"{rng.getrandbits(96):024X}{rng.choice([0, 0x3FFFFFFF, 0x3FFFFFFD, 0x7FFFFFFE]):08X}",
        }
        tag = " ".join(f'{name}="{values.get(name, rng.randrange(3))}"' for name in names)
        times = " ".join(f"{rng.uniform(-1, 9):.4e}" for _ in range(3))
        return f"<hent {tag} >{times}</hent>{end}" if timed else f"<hent {tag} />{end}"

    return [(end + "".join(entry() for _ in range(rng.randint(task == 0, 5)))).encode() for task in range(4)]


def agree(texts):
    """Whether the fast path took these entries; if it did, its result is the general path's."""
    views = [memoryview(text) for text in texts]
    fast, general = ipm_shapes.parse(views), entries.parse(views)
    if fast is None:
        return False
    assert not general.damaged
    assert [fast.calls[i] for i in fast.call] == [general.calls[i] for i in general.call]
    for column in ("task", "bytes", "orank", "region", "count", "times"):
        assert np.array_equal(getattr(fast, column), getattr(general, column), equal_nan=True), column
    return True


def mutated(data, rng):
    at = rng.randrange(len(data))
    new = rng.choice([b"", bytes([rng.randrange(256)]), rng.choice([b'"', b"<", b">", b"\n", b" ", b"-", b"9"])])
    return data[:at] + new + data[at + rng.choice([0, 1, 1, 30]) :]


def test_the_fast_path_takes_ipms_own_shapes_and_agrees_with_the_general_one():
    assert all(agree(bodies(random.Random(seed))) for seed in range(200))


def test_the_fast_path_never_accepts_what_the_general_one_reads_otherwise():
    taken, shapes = 0, [bodies(random.Random(seed)) for seed in range(150)]
    for seed in range(1500):
        rng = random.Random(seed)
        texts = [*shapes[seed % len(shapes)]]
        task = rng.randrange(len(texts))
        texts[task] = mutated(texts[task], rng)
        taken += agree(texts)
    assert 50 < taken < 1450


def test_a_log_cut_anywhere_warns_or_is_refused(read):
    log = RING.read_bytes().rstrip()
    first_task = log.index(b"</task>") + len(b"</task>")
    for length in [*range(0, len(log), 97), first_task - 1, first_task, *range(len(log) - 30, len(log))]:
        if length < first_task:
            with pytest.raises(InputError):
                read(log[:length])
        else:
            run = read(log[:length])
            assert kinds_of(run) == ["truncated"], length
            assert rows_of(run) == RING_MATRIX[: log[:length].count(b"</task>")]


@pytest.mark.parametrize("name", ["ring", "regions-nested"])
def test_damage_loses_no_rank_silently_and_spares_the_others(read, name):
    log, whole = case(name).read_bytes(), rows_of(load(case(name)))
    warned = 0
    for seed in range(100):
        try:
            run = read(mutated(log, random.Random(seed)))
        except InputError:
            continue
        warned += bool(run.warnings)
        assert run.known.all() or run.warnings, seed
        # A changed digit cannot be noticed, but it changes one rank's row at most, or two if it is in a rank.
        if not run.warnings:
            rows = rows_of(run)
            assert len({row[0] for row in whole if row not in rows}) <= 2, seed
    assert warned > 8


def test_the_result_does_not_depend_on_where_buffers_end(read, monkeypatch):
    expected = rows_of(load(sample("comd-lj-np16")))
    for size in (1009, 4096, 30011):
        monkeypatch.setattr(content, "CHUNK_BYTES", size)
        run = read(sample_bytes("comd-lj-np16"))
        assert (rows_of(run), run.warnings) == (expected, ())

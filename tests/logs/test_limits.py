"""Past a limit the refusal is clear, and comes before the memory is spent."""

import bz2
import gzip
import io
import lzma
import sys
import tarfile
import tracemalloc
import zipfile

import pytest

from ipmviz.errors import InputError
from ipmviz.logs import formats, limits
from ipmviz.logs.files import archives, content
from ipmviz.logs.files.compression import zstd
from ipmviz.logs.reader import Log
from tests.support import CASES, RING

MIB = 2**20


def test_the_limits_are_above_real_jobs():
    assert min(limits.UPLOAD_BYTES, limits.LOG_BYTES) > 10 * 10**9
    assert limits.check_ranks(2**20)


def test_too_many_ranks(read):
    with pytest.raises(InputError, match="over the limit"):
        read(RING.read_bytes().replace(b'mpi_size="4"', b'mpi_size="2000000000"'))


@pytest.mark.parametrize(("line", "search"), [(b"not a log\n", False), (b"\0\0\0\0data", True)])
def test_a_file_that_cannot_be_a_jobs_output_is_refused_from_its_first_bytes(line, search):
    file = io.BufferedReader(io.BytesIO(line * MIB))
    with pytest.raises(InputError, match="not a log"):
        formats.recognise(content.Content(file), search=search)
    assert file.tell() <= content.HEAD_BYTES


def test_a_plain_file_over_the_limit_is_refused_by_its_size():
    file = io.BufferedReader(io.BytesIO(RING.read_bytes() + bytes(MIB)))
    with pytest.raises(InputError, match="size of 200 GiB is over the limit of 128 GiB"):
        formats.recognise(content.Content(file, size=200 * 2**30))
    assert file.tell() <= content.HEAD_BYTES


@pytest.mark.parametrize(
    "start",
    [
        b'<task mpi_rank="0" mpi_size="1" ><cmdline>',
        b"sender,receiver,bytes\n0,1,",
        b"ipmviz-record 1\njob ranks=1 command=",
        b"%%MatrixMarket matrix array real general\n%",
        b"# POINT TO POINT\n",
    ],
)
def test_an_endless_line_is_refused_under_a_memory_cap(read, monkeypatch, start):
    monkeypatch.setattr(limits, "LINE_BYTES", 4 * MIB)
    bomb = gzip.compress(start) + gzip.compress(b"1" * 16 * MIB) * 64
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit of 4 MiB"):
            read(bomb)
        assert tracemalloc.get_traced_memory()[1] < 64 * MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
@pytest.mark.parametrize(
    ("start", "filling", "cause"),
    [
        (b"", b" ", "blanks"),
        (b"", b"\n", "blanks"),
        (b"", b"a\n", "times its size"),
        (RING.read_bytes(), b"\0", "times its size"),
        (b"%%MatrixMarket matrix array real general\n", b"%\n", "times its size"),
        (b"sender,receiver,bytes\n", b"\n", "blanks"),
    ],
    ids=["spaces", "lines", "text", "ipm", "matrix market", "table"],
)
def test_a_compression_bomb_is_refused(tmp_path, monkeypatch, pack, start, filling, cause):
    monkeypatch.setattr(limits, "LINE_BYTES", 2 * MIB)
    monkeypatch.setattr(limits, "ARCHIVE_RATIO_FROM", 2 * MIB)
    monkeypatch.setattr(limits, "LOG_BYTES", 16 * MIB)  # reading on would end in another message
    monkeypatch.setattr(limits, "ARCHIVE_RATIO", 20)  # the files are so small that one buffer holds them
    (path := tmp_path / "bomb").write_bytes(pack(start) + pack(filling * MIB) * 32)
    with pytest.raises(InputError, match=cause):
        formats.read_with_id(Log.of(path))


def test_a_sparse_square_matrix_may_pack_beyond_the_ratio(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_RATIO_FROM", MIB)
    (path := tmp_path / "zeros").write_bytes(bz2.compress((b"0," * 999 + b"7\n") * 1000))
    run, run_id = formats.read_with_id(Log.of(path))
    assert (len(run.entries), formats.id_of(Log.of(path))) == (1000, run_id)


def test_only_the_start_of_compressed_output_is_searched(read, monkeypatch):
    monkeypatch.setattr(limits, "SEARCHED_BYTES", MIB)
    output = b"step\n" * MIB + (CASES / "misread" / "all-ranks.prof").read_bytes()
    assert len(read(output).entries)
    with pytest.raises(InputError, match="unpack it"):
        read(gzip.compress(output))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("10," * 499_999 + "1\n", "500,000 cells"),
        ("sender,receiver,bytes\n0,1,5\n0,1,5" + "," * 500_000 + "\n", "500,003 cells"),
        (("1," * 199_999 + "1\n") * 2, "not a square matrix"),
        ("sender,receiver,bytes" + ",x" * 20_000 + "\n" + "0,1,5\n" * 200_000, "fewer cells than the header"),
    ],
    ids=["one row", "a late row", "under the limit", "header"],
)
def test_a_wide_table_is_refused_in_little_memory(tmp_path, text, cause, command):
    (tmp_path / "wide.csv").write_text(text)
    # A child's own peak, since ru_maxrss starts from that of the process that forked it.
    program = "import sys, ipmviz.cli; ipmviz.cli.main(sys.argv[1:]); print(open('/proc/self/status').read())"
    done = command("info", tmp_path / "wide.csv", program=[sys.executable, "-c", program])
    assert cause in done.stderr
    assert int(done.stdout.partition("VmHWM:")[2].split()[0]) * 1024 < 700 * MIB


def test_unpacked_size(read, monkeypatch):
    monkeypatch.setattr(limits, "LOG_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more"):
        read(gzip.compress(RING.read_bytes()))


@pytest.mark.parametrize(
    ("limit", "value", "message"), [("ARCHIVE_MEMBERS", 2, "members"), ("ARCHIVE_RATIO_FROM", MIB, "times its size")]
)
def test_archives(tmp_path, monkeypatch, limit, value, message):
    monkeypatch.setattr(limits, limit, value)
    with zipfile.ZipFile(tmp_path / "bomb", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "abc":
            archive.writestr(name, bytes(8 * MIB))
    (tmp_path / "out").mkdir()
    with pytest.raises(InputError, match=message):
        list(archives.unpack(tmp_path / "bomb", tmp_path / "out", lambda name, start: True))
    assert sum(path.stat().st_size for path in (tmp_path / "out").iterdir()) <= 8 * MIB


@pytest.mark.parametrize("form", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_a_tar_file_with_too_many_members_is_refused(tmp_path, monkeypatch, form):
    inner = io.BytesIO()
    with tarfile.open(fileobj=inner, mode="w") as tar:
        for name in "abcdefgh":
            tar.addfile(tarfile.TarInfo(name))
    with tarfile.open(tmp_path / "many.tgz", "w:gz", format=form) as tar:
        tar.add(tmp_path, "folder", recursive=False)
        for name, data in (("long" * 50, b"x" * 513), ("empty", b""), ("inner.tar", inner.getvalue())):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 4)
    assert len(list(archives.unpack(tmp_path / "many.tgz", tmp_path, lambda name, start: False))) == 3
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 3)
    with pytest.raises(InputError, match="more than 3 members"):
        list(archives.unpack(tmp_path / "many.tgz", tmp_path, lambda name, start: False))

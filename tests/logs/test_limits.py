"""Past a limit the refusal is clear, and comes before the memory is spent."""

import gzip
import io
import tarfile
import tracemalloc
import zipfile

import pytest

from ipmviz.errors import InputError
from ipmviz.logs import archives, content, formats, limits
from tests.support import RING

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


@pytest.mark.parametrize("start", [b'<task mpi_rank="0" mpi_size="1" ><cmdline>', b"sender,receiver,bytes\n0,1,"])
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
def test_a_tar_file_with_too_many_members_is_refused_before_any_is_looked_at(tmp_path, monkeypatch, form):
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
        next(archives.unpack(tmp_path / "many.tgz", tmp_path, lambda name, start: False))
    monkeypatch.setattr(archives, "_COUNTED_BYTES", 0)
    with pytest.raises(InputError, match="more than 3 members"):
        list(archives.unpack(tmp_path / "many.tgz", tmp_path, lambda name, start: False))

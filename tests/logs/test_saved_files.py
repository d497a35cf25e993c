"""A log means the same after it was compressed, or went through an editor or a formatter."""

import bz2
import gzip
import hashlib
import lzma
import re
from xml.dom import minidom

import pandas as pd
import pyarrow as pa
import pytest

from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.reader import Log
from tests.support import RING, case, kinds_of, load, rows_of, sample_bytes

PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def reordered(text):
    def backwards(tag):
        return f"<{tag[1]} {' '.join(re.findall(ATTRIBUTE, tag[2])[::-1])}{tag[3]}"

    return re.sub(rf"<(\w+)((?: {ATTRIBUTE})+)( ?/?>)", backwards, text)


ATTRIBUTE = r'\w+="[^"]*"'
EDITS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "UTF-16 and gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "formatted": lambda text: minidom.parseString(text.lstrip()).toprettyxml(),
    "indented": lambda text: text.replace("\n", "\n    "),
    "one line": lambda text: text.replace("\n", ""),
    "one attribute per line": lambda text: text.replace('" ', '"\n  '),
    "reordered": reordered,
    "single quotes": lambda text: text.replace('"', "'"),
    "entities": lambda text: text.replace("MPI_Send", "MPI&#95;Send").replace("./a.out", "&#46;/a.out"),
    "comments": lambda text: text.replace("<hent ", "<!-- checked -->\n<hent "),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("name", ["proc-null", "regions-order"])
def test_edited_logs(read, name, edit):
    original, run = load(case(name)), read(EDITS[edit](case(name).read_text()))
    pd.testing.assert_frame_equal(run.entries, original.entries)
    pd.testing.assert_frame_equal(run.tasks, original.tasks)
    assert (run.facts, run.warnings) == (original.facts, ())


@pytest.mark.parametrize("packer", PACKERS)
def test_compression_is_recognised_by_content_and_leaves_the_id_alone(tmp_path, packer):
    path = tmp_path / "misleading.txt"
    path.write_bytes(PACKERS[packer](RING.read_bytes()))
    run, run_id = formats.read_with_id(Log.of(path))
    assert rows_of(run) == rows_of(load(RING))
    assert run_id == formats.read_with_id(Log.of(RING))[1]


@pytest.mark.parametrize("packer", ["gzip", "xz"])
def test_a_download_that_broke_off_keeps_its_whole_ranks(read, packer):
    packed = PACKERS[packer](sample_bytes("lulesh-s10-np27"))
    run = read(packed[: len(packed) * 3 // 4])
    assert kinds_of(run) == ["truncated"]
    assert 0 < run.known.sum() < 27


def test_damaged_compression_is_refused(read):
    packed = bytearray(gzip.compress(RING.read_bytes()))
    packed[len(packed) // 2] ^= 0xFF
    with pytest.raises(InputError, match="damaged"):
        read(bytes(packed))


def test_xz_streams_with_padding_between_them_are_all_read(read):
    log = RING.read_bytes()
    run = read(lzma.compress(log[:5000]) + bytes(8) + lzma.compress(log[5000:]) + bytes(2**17))
    assert (rows_of(run), run.warnings) == (rows_of(load(RING)), ())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_accents_survive_and_the_id_is_that_of_the_bytes(tmp_path, encoding):
    data = RING.read_text().replace("./a.out", "./größe").encode(encoding)
    (tmp_path / "log").write_bytes(data)
    run, run_id = formats.read_with_id(Log.of(tmp_path / "log"))
    assert run.facts.command.startswith("./größe")
    assert run_id == hashlib.sha256(hashlib.sha256(data).digest()).hexdigest()[:20]

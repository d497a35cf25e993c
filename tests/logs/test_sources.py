"""Folders, archives and the labels that they bring."""

import io
import shutil
import tarfile
import zipfile

import pytest

from ipmviz.logs import formats
from ipmviz.logs.files.sources import Finder
from tests.support import CASES, RING, RING_MATRIX, case, rows_of

FILES = {
    "ring/a.xml": RING.read_bytes(),
    "chain/deep/no extension": case("proc-null").read_bytes(),
    "ring/slurm-1.out": b"done\n",
    "ring/energies.dat": b"1 2\n3 4\n",
}


def pack(kind, path, files):
    if kind == "folder":
        for name, data in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(data)
    elif kind == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
    else:
        with tarfile.open(path, kind) as archive:
            for name, data in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return path


@pytest.fixture
def find(tmp_path):
    (tmp_path / "spool").mkdir()

    def find(*paths):
        finder = Finder(lambda: tmp_path / "spool", by_folder=True)
        finder.add_paths(paths)
        return finder

    return find


def labels_of(finder):
    return {source.name: source.labels for source in finder.sources}


@pytest.mark.parametrize("kind", ["folder", "zip", "w", "w:gz", "w:xz"])
def test_sub_folders_are_codes_and_stray_files_are_counted(find, tmp_path, kind):
    finder = find(pack(kind, tmp_path / "logs", FILES))
    assert labels_of(finder) == {"a": {"code": "ring"}, "no extension": {"code": "chain"}}
    assert (finder.skipped, finder.failures) == (2, [])
    assert rows_of(formats.read(next(one for one in finder.sources if one.name == "a").log)) == RING_MATRIX


@pytest.mark.parametrize("kind", ["folder", "zip"])
def test_unless_asked_for_a_folder_s_name_is_only_offered(tmp_path, kind):
    finder = Finder(lambda: tmp_path)
    finder.add_paths([pack(kind, tmp_path / "logs", FILES)])
    assert sorted((source.folder_code, source.labels) for source in finder.sources) == [("chain", {}), ("ring", {})]


@pytest.mark.parametrize("packing", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_damaged_file_in_a_zip_is_named_and_the_others_are_kept(find, tmp_path, packing):
    with zipfile.ZipFile(path := tmp_path / "logs.zip", "w", packing) as archive:
        for name in ("first.xml", "bad.xml", "last.xml"):
            archive.writestr(f"export/{name}", RING.read_bytes())
        start = archive.getinfo("export/bad.xml").header_offset + 100
    packed = path.read_bytes()
    path.write_bytes(packed[:start] + bytes(50) + packed[start + 50 :])
    finder = find(path)
    assert [source.name for source in finder.sources] == ["first", "last"]
    assert [(title, "damaged" in problem) for title, problem in finder.failures] == [(f"{path}/export/bad.xml", True)]


@pytest.mark.parametrize("kind", ["folder", "zip"])
def test_a_file_s_name_cannot_forge_a_line(find, tmp_path, kind):
    files = {"x\x1b/a\nranks 9.xml": RING.read_bytes(), "y/b\u202e.ipm.xml": b""}
    finder = find(pack(kind, tmp_path / "new\nlogs", files))
    (source,), ((failed, _),) = finder.sources, finder.failures
    assert source.title.endswith(r"/x\x1b/a\nranks 9.xml")
    assert failed.endswith(r"/y/b\u202e.ipm.xml")
    assert (source.title + source.name + source.folder_code + failed).isprintable()


def test_a_cut_tar_file_says_where_it_ends(find, tmp_path):
    path = pack("w", tmp_path / "logs", FILES)
    path.write_bytes(path.read_bytes()[: len(FILES["ring/a.xml"]) + 2000])
    assert "damaged at or after chain/deep/no extension" in find(path).failures[0][1]


def test_one_folder_around_an_archive_is_not_a_code(find, tmp_path):
    finder = find(pack("zip", tmp_path / "logs", {f"export/{name}": data for name, data in FILES.items()}))
    assert labels_of(finder)["a"] == {"code": "ring"}


@pytest.mark.parametrize(
    "sheet",
    [
        "file,code,input\nring/a.xml,Größe,1\n".encode(),
        "\ufeffFile;Code;Input\r\nring\\a.xml;Größe;1\r\n;;\r\n".encode(),
        "input\tcode\tfile\n1\tGröße\ta.xml\n".encode("utf-16"),
        'sep=,\n"file","code","input"\n"./ring/a.xml.gz"," Größe ","1"\n'.encode("cp1252"),
    ],
)
def test_labels_as_spreadsheets_save_them(find, tmp_path, sheet):
    finder = find(pack("folder", tmp_path / "logs", FILES | {"labels.csv": sheet}))
    assert labels_of(finder) == {"a": {"code": "Größe", "input": "1"}, "no extension": {}}
    assert finder.failures == []


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (b"file,code\ngone.xml,x\n", "gone"),
        (b"a,b\n", "header"),
        (b"file,code\na,x\na,y\n", "second time"),
        (b"file,app,label\na,x,y\n", "'app' and 'label'"),
    ],
)
def test_a_wrong_sheet_is_reported_and_the_logs_are_kept(find, tmp_path, sheet, message):
    finder = find(pack("folder", tmp_path / "logs", FILES | {"labels.csv": sheet}))
    assert len(finder.sources) == 2
    assert message in finder.failures[0][1]


def test_monitoring_files_are_one_run_per_folder(find):
    finder = find(CASES / "openmpi")
    assert {source.name: len(source.log.paths) for source in finder.sources} == {
        "lulesh-s10-np8": 8,
        "lulesh-s10-np8-mode1": 8,
    }
    assert len(find(*(CASES / "openmpi" / "lulesh-s10-np8").iterdir()).sources) == 1


@pytest.mark.parametrize("kind", ["zip", "w"])
def test_no_member_chooses_a_path(find, tmp_path, kind):
    names = ["../../escaped.xml", f"{tmp_path}/absolute.xml", "a\\..\\..\\b.xml"]
    finder = find(pack(kind, tmp_path / "logs", dict.fromkeys(names, RING.read_bytes())))
    assert len(finder.sources) == 3
    assert not list(tmp_path.rglob("*.xml"))
    assert all(source.log.paths[0].is_relative_to(tmp_path / "spool") for source in finder.sources)


def test_a_link_in_an_archive_is_not_followed(find, tmp_path):
    with tarfile.open(tmp_path / "logs", "w") as archive:
        link = tarfile.TarInfo("log.xml")
        link.type, link.linkname = tarfile.SYMTYPE, str(RING)
        archive.addfile(link)
    finder = find(tmp_path / "logs")
    assert finder.sources == []
    assert "holds no log" in finder.failures[0][1]


def test_a_folder_that_links_to_itself_ends(find, tmp_path):
    folder = pack("folder", tmp_path / "logs", FILES)
    (folder / "again").symlink_to(folder)
    assert len(find(folder).sources) == 2


def test_a_cut_archive_is_refused(find, tmp_path):
    path = pack("zip", tmp_path / "logs", FILES)
    path.write_bytes(path.read_bytes()[:900])
    assert "damaged" in find(path).failures[0][1]


def test_a_damaged_otf2_file_is_reported_even_inside_a_folder(find, tmp_path):
    folder = pack("folder", tmp_path / "logs", {"traces.otf2": b"\x03B"})
    shutil.copy(RING, folder)
    assert find(folder).failures[0][0].endswith("traces.otf2")


@pytest.mark.parametrize("folder", ["4711", "slurm-4711", "Job_12", "4711.server", "2026-01-31"])
def test_a_job_number_is_not_a_code(find, tmp_path, folder):
    files = {f"{folder}/a": RING.read_bytes(), "104.milc/b": RING.read_bytes(), "cp2k/c": RING.read_bytes()}
    labels = labels_of(find(pack("folder", tmp_path / "logs", files)))
    assert labels == {"a": {}, "b": {"code": "104.milc"}, "c": {"code": "cp2k"}}


def test_an_exact_column_of_a_sheet_beats_a_synonym(find, tmp_path):
    finder = find(pack("folder", tmp_path / "logs", FILES | {"labels.csv": b"label,file,code\nfast,a.xml,ring\n"}))
    assert labels_of(finder)["a"] == {"code": "ring"}


@pytest.mark.parametrize("kind", ["folder", "zip"])
def test_a_banner_is_reported_only_where_no_log_lies_beside_it(find, tmp_path, kind):
    output = b"step\n" * 300_000 + b"##IPMv2.0.6########\n"
    files = {"good/slurm-1.out": output, "good/a.xml": RING.read_bytes(), "bad/slurm-2.out": output}
    finder = find(pack(kind, tmp_path / "logs", files))
    assert [title.rsplit("/", 1)[1] for title, _ in finder.failures] == ["slurm-2.out"]
    assert (len(finder.sources), finder.skipped) == (1, 1)


def test_the_outputs_of_two_jobs_are_two_runs(find, tmp_path):
    output = b"step\n" + (CASES / "misread" / "all-ranks.prof").read_bytes()
    finder = find(pack("folder", tmp_path / "logs", {"slurm-1.out": output, "slurm-2.out": output}))
    assert [formats.read(source.log).facts.ranks for source in finder.sources] == [8, 8]

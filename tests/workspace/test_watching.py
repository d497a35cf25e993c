"""A watched folder, on a clock that the tests move."""

import errno
import gzip
import os
import shutil
import tarfile

import pytest

from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.files import folder_states
from ipmviz.logs.reader import Options
from ipmviz.parallel import Pool
from ipmviz.storage.library import Library
from ipmviz.workspace.library import adding, editing, undoing, watching
from ipmviz.workspace.open_run import OpenRun
from tests.support import CASES, RING, RING_MATRIX, case, rows_of

SETTLE = 10
WHOLE = RING.read_bytes()
CUT = WHOLE[: WHOLE.rindex(b"<task ") + 100]
RANK_FILES = sorted((CASES / "openmpi" / "lulesh-s10-np8").iterdir())


class Watcher:
    def __init__(self, workspace, folder):
        self.workspace, self.folder, self.now = workspace, folder, 0
        folder.mkdir()
        self.restart()

    def restart(self, **settings):
        self.watch = watching.Watch(self.workspace, self.folder, SETTLE, **settings)

    def write(self, name, data, mode="wb"):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.folder / name).open(mode) as file:
            file.write(data)

    def after(self, seconds):
        self.now += seconds
        self.troubles = self.watch.look()
        return list(self.watch.take(Pool(1), self.now))

    def settle(self):
        return self.after(1) + self.after(SETTLE)

    def runs(self, *columns):
        return sorted(self.workspace.runs()[list(columns or ["name"])].itertuples(index=False, name=None))

    def only_run(self):
        ((run_id,),) = self.runs("id")
        return OpenRun.from_library(self.workspace, run_id)


@pytest.fixture
def watcher(workspace, tmp_path):
    return Watcher(workspace, tmp_path / "logs")


def problems(news):
    return [os.path.basename(one.title) for each in news for one in each.report.outcomes if one.problem]


def test_a_log_is_taken_only_once_it_has_stopped_growing(watcher):
    for start in range(0, len(WHOLE), 4000):
        watcher.write("ring/4711/a.ipm.xml", WHOLE[start : start + 4000], "ab")
        assert watcher.after(SETTLE) == watcher.after(SETTLE - 1) == []
    assert len(watcher.after(1)) == 1
    assert watcher.runs("name", "code") == [("4711/a", "")]
    assert rows_of(watcher.only_run().run) == RING_MATRIX
    assert watcher.settle() == []


@pytest.mark.parametrize("hours", [-5, 5])
def test_the_clock_of_the_file_server_does_not_matter(watcher, hours):
    watcher.write("a.xml", WHOLE)
    os.utime(watcher.folder / "a.xml", (0, os.stat(watcher.folder).st_mtime + 3600 * hours))
    assert watcher.after(1) == []
    assert len(watcher.after(SETTLE)) == 1


def test_a_listing_that_is_out_of_date_does_not_pass_for_a_still_file(watcher):
    watcher.write("a.xml", CUT)
    watcher.after(1)
    watcher.write("a.xml", WHOLE)
    assert list(watcher.watch.take(Pool(1), 100)) == []


def test_a_restart_opens_only_what_is_new(watcher, monkeypatch):
    watcher.write("a.xml", WHOLE)
    for number in range(20):
        watcher.write(f"data/{number}.dat", b"\0" * number)
    watcher.settle()
    watcher.write("b.xml", case("regions").read_bytes())
    watcher.restart()
    opened, plain_open = set(), type(watcher.folder).open
    monkeypatch.setattr(type(watcher.folder), "open", lambda p, *a, **k: opened.add(p) or plain_open(p, *a, **k))
    watcher.settle()
    assert {path.name for path in opened if watcher.folder in path.parents} == {"b.xml"}
    assert watcher.runs() == [("a",), ("b",)]


def test_a_bad_file_is_reported_once_and_taken_when_it_is_mended(watcher):
    watcher.write("a.ipm.xml", WHOLE[:300])
    assert problems(watcher.settle()) == ["a.ipm.xml"]
    assert watcher.after(10**6) == []
    watcher.write("a.ipm.xml", WHOLE[:400])
    assert watcher.settle() == []
    watcher.restart()
    assert watcher.settle() == []
    watcher.write("a.ipm.xml", WHOLE)
    assert problems(watcher.settle()) == []
    assert watcher.runs() == [("a",)]


def test_a_log_that_met_a_full_disk_is_tried_again(watcher, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "full")

    watcher.write("a.xml", WHOLE)
    with monkeypatch.context() as patch:
        patch.setattr(Library, "store", full)
        assert problems(watcher.settle()) == ["a.xml"]
        assert watcher.after(60) == []
    assert watcher.after(60) == []
    assert len(watcher.after(60)) == 1
    assert watcher.runs() == [("a",)]


def test_a_log_that_grows_replaces_its_cut_off_run_and_keeps_its_labels(watcher):
    watcher.write("a.xml", CUT)
    watcher.settle()
    cut = watcher.only_run()
    assert [warning.kind for warning in cut.warnings] == ["truncated"]
    watcher.workspace.library.relabel(cut.id, {"code": "mine"})
    watcher.restart(labels={"code": "theirs", "input": "small"})
    watcher.write("a.xml", WHOLE[len(CUT) :], "ab")
    (news,) = watcher.settle()
    whole = watcher.only_run()
    assert (news.grown, whole.warnings, rows_of(whole.run)) == ({whole.id}, (), RING_MATRIX)
    assert watcher.runs("name", "code", "input") == [("a", "mine", "small")]


def test_a_table_that_grows_replaces_its_run_although_nothing_showed_the_cut(watcher):
    watcher.write("pairs.csv", b"sender,receiver,messages,bytes\n0,1,1,10")
    watcher.settle()
    watcher.write("pairs.csv", b"24\n1,0,2,8\n", "ab")
    watcher.settle()
    assert rows_of(watcher.only_run().run) == [[0, 1, 1, 1024], [1, 0, 2, 8]]


def test_another_job_that_reuses_the_name_leaves_the_first_run(watcher):
    watcher.write("a.xml", CUT)
    watcher.settle()
    watcher.write("a.xml", case("regions").read_bytes())
    watcher.settle()
    assert len(set(watcher.runs())) == 2


def test_a_deleted_run_stays_deleted_until_it_is_added_by_hand(watcher):
    watcher.write("a.xml", WHOLE)
    watcher.settle()
    watcher.workspace.library.delete(watcher.only_run().id)
    watcher.restart()
    assert watcher.settle() == []
    watcher.write("a.xml", b"The job has ended.\n", "ab")
    assert len(watcher.settle()[0].left_out) == 1
    (watcher.folder / "a.xml").unlink()
    watcher.write("old/a.xml.gz", gzip.compress(WHOLE))
    assert len(watcher.settle()[0].left_out) == 1
    assert watcher.runs() == []
    adding.add_paths(watcher.workspace, [watcher.folder], Pool(1))
    assert watcher.runs() == [("a",)]


def test_deleting_a_cut_off_run_does_not_keep_the_whole_log_out(watcher):
    watcher.write("a.xml", CUT)
    watcher.settle()
    watcher.workspace.library.delete(watcher.only_run().id)
    watcher.write("a.xml", WHOLE)
    watcher.settle()
    assert rows_of(watcher.only_run().run) == RING_MATRIX


def test_the_files_of_one_run_wait_for_each_other(watcher):
    for path in RANK_FILES[:-1]:
        watcher.write(f"4711/{path.name}", path.read_bytes())
    watcher.after(1)
    watcher.write(f"4711/{RANK_FILES[-1].name}", b"")
    assert watcher.after(SETTLE) == []
    watcher.write(f"4711/{RANK_FILES[-1].name}", RANK_FILES[-1].read_bytes())
    watcher.write("4711/slurm.out", b"still running")
    watcher.after(1)
    watcher.write("4711/slurm.out", b"still running", "ab")
    watcher.after(SETTLE)
    assert (watcher.only_run().name, watcher.only_run().run.known.sum()) == ("4711", 8)


def test_a_rank_that_was_added_alone_joins_the_others_when_the_folder_is_added_again(watcher):
    for paths in (RANK_FILES[:1], RANK_FILES[1:]):
        for path in paths:
            watcher.write(path.name, path.read_bytes())
        report = adding.add_paths(watcher.workspace, [watcher.folder], Pool(1))
    assert [OpenRun.from_library(watcher.workspace, one.id).run.known.sum() for one in report.outcomes] == [8]


def test_a_banner_needs_no_word_if_its_log_comes_earlier_or_later(watcher):
    banner = b"##IPMv2.0.6########################################################\n#\n# command   : ./a.out\n"
    for folder in ("earlier", "later", "none"):
        watcher.write(f"{folder}/{folder}.out", banner)
    watcher.write("earlier/a.xml", WHOLE)
    watcher.after(1)
    watcher.write("earlier/earlier.out", b"#\n", "ab")
    watcher.write("later/b.xml", CUT)
    assert problems(watcher.after(SETTLE) + watcher.settle()) == ["none.out"]


@pytest.mark.parametrize("early", [1, 5])
def test_late_ranks_join_their_run(watcher, early):
    for paths in (RANK_FILES[:early], RANK_FILES[early:]):
        for path in paths:
            watcher.write(f"job/{path.name}", path.read_bytes())
        watcher.settle()
    assert (watcher.only_run().name, watcher.only_run().run.known.sum()) == ("job", 8)


def test_a_trace_whose_definitions_come_last(watcher, tmp_path):
    pytest.importorskip("otf2")
    anchor = next(CASES.rglob("*.otf2"))
    shutil.copytree(anchor.with_suffix(""), watcher.folder / "job" / anchor.stem)
    assert len(problems(watcher.settle())) == 1
    for path in (anchor, anchor.with_suffix(".def")):
        shutil.copy(path, watcher.folder / "job")
    assert problems(watcher.settle()) == []
    assert rows_of(watcher.only_run().run) == rows_of(OpenRun.from_argument(watcher.workspace, anchor).run)


def test_a_sheet_labels_logs_that_come_before_it_and_after_it(watcher):
    watcher.write("1/a.xml", WHOLE)
    watcher.settle()
    watcher.write("labels.csv", b"file,code\n1/a.xml,ring\n3/b.xml,later\n")
    assert problems(watcher.settle()) == []
    watcher.write("2/a.xml", case("regions").read_bytes())
    watcher.write("3/b.xml", case("rounded").read_bytes())
    watcher.settle()
    assert watcher.runs("name", "code") == [("1/a", "ring"), ("2/a", ""), ("3/b", "later")]


def test_a_bad_sheet_is_reported_once_however_many_logs_follow(watcher):
    watcher.write("labels.csv", b"nothing,useful\n")
    assert problems(watcher.settle()) == ["labels.csv"]
    watcher.write("a.xml", WHOLE)
    assert problems(watcher.settle()) == []
    assert watcher.runs() == [("a",)]


def test_an_archive_is_taken_and_its_bad_member_reported_once(watcher, tmp_path):
    (tmp_path / "bad.ipm.xml").write_bytes(WHOLE[:300])
    with tarfile.open(watcher.folder / "night.tgz", "w:gz") as tar:
        tar.add(RING, "ring.xml")
        tar.add(tmp_path / "bad.ipm.xml", "bad.ipm.xml")
    assert problems(watcher.settle()) == ["bad.ipm.xml"]
    assert watcher.after(10**6) == []
    assert watcher.runs() == [("ring",)]


def test_other_options_give_a_skipped_table_another_chance(watcher):
    watcher.write("t.csv", b"who,whom,bytes\n0,1,8\n")
    watcher.settle()
    watcher.restart(options=Options(columns=(("sender", "who"), ("receiver", "whom"))))
    watcher.settle()
    assert watcher.runs() == [("t",)]


def test_a_folder_that_goes_away_is_reported_once_and_watched_on(watcher, tmp_path):
    watcher.folder.rename(tmp_path / "away")
    watcher.after(1)
    assert len(watcher.troubles) == 1
    watcher.after(1)
    assert watcher.troubles == []
    (tmp_path / "away").rename(watcher.folder)
    watcher.write("a.xml", WHOLE)
    watcher.settle()
    assert watcher.runs() == [("a",)]


def test_a_backlog_comes_in_batches_and_damaged_notes_cost_no_run(watcher, monkeypatch):
    monkeypatch.setattr(watching, "BATCH_FILES", 2)
    for number in range(5):
        watcher.write(f"{number}.xml", WHOLE + b"\n" * number)
    assert [len(news.report.outcomes) for news in watcher.settle()] == [2, 2, 1]
    next((watcher.workspace.library_folder / "watched").iterdir()).write_text('{"options": "", "states": 3}')
    watcher.restart()
    monkeypatch.delattr(formats, "read_with_id")
    assert problems(watcher.settle()) == []
    assert len(watcher.runs()) == 5


def test_hidden_and_unfinished_files_pipes_circles_and_the_library_are_left_out(tmp_path):
    for name in ("a/log.xml", "a/.log.xml.Xy12", "a/log.xml.part", ".git/log.xml", "library/runs/0"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    (tmp_path / "itself").symlink_to("itself")
    scan = folder_states.scan(tmp_path, [tmp_path / "library"])
    assert (list(scan.files), scan.errors) == (["a/log.xml"], [])


def test_only_a_folder_can_be_watched(workspace):
    with pytest.raises(InputError, match="no folder"):
        watching.Watch(workspace, RING, SETTLE)


def test_moving_a_log_into_a_folder_gives_it_no_code_unless_asked(watcher):
    watcher.write("a.xml", WHOLE)
    watcher.settle()
    (watcher.folder / "done").mkdir()
    (watcher.folder / "a.xml").rename(watcher.folder / "done" / "a.xml")
    watcher.settle()
    assert watcher.runs("code") == [("",)]
    watcher.restart(by_folder=True)
    watcher.settle()
    assert watcher.runs("code") == [("done",)]


def test_after_an_undo_the_sheet_labels_the_run_again(watcher):
    def sheet(code):
        watcher.write("labels.csv", f"file,code\na,{code}\n".encode())
        watcher.settle()
        return watcher.only_run().labels.code

    def correct():
        return editing.relabel(watcher.workspace, [watcher.only_run().id], {"code": "mine"}).change.id

    watcher.write("a.xml", WHOLE)
    sheet("first")
    undoing.undo(watcher.workspace, correct())
    assert sheet("second") == "second"
    change = correct()
    assert sheet("third") == "mine"
    undoing.undo(watcher.workspace, change)
    assert watcher.runs("code") == [("third",)]
    assert sheet("the fourth") == "the fourth"
    undoing.undo(watcher.workspace, correct())
    assert watcher.runs("code") == [("the fourth",)]

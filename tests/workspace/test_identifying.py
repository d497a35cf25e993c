import io
import os
import shutil

import pandas as pd
import pytest

from ipmviz.classify.identification import open_set
from ipmviz.classify.methods.table import METHODS
from ipmviz.logs import formats
from tests.support import RING, case, public, sample

COMD, LULESH, STRANGER = map(sample, ["comd-lj-np32", "lulesh-s16-np64", "gromacs-slab_min-np12"])


@pytest.fixture
def reference(few_codes, with_few_codes_read):
    return "--reference", few_codes


def test_verdicts_and_exit_status(cli, reference):
    known = cli("identify", COMD, *reference, "--json")
    assert (known.status, known.json[0]["code"], known.json[0]["unknown"]) == (0, "comd", False)
    assert known.json[0]["dwarf"] == "n-Body Methods"
    assert "Sendrecv" in known.json[0]["agrees"][0]

    answer = cli("identify", STRANGER, COMD, case("terse"), *reference, "--authorised", "phyml", "--csv")
    table = pd.read_csv(io.StringIO(answer.out))
    assert answer.status == 3
    assert table["file"].tolist() == [str(STRANGER), str(COMD), str(case("terse"))]
    assert table["verdict"].tolist() == ["unknown", "not authorised", "declined"]
    assert table["confidence"][0] < 0.5 < table["confidence"][1]
    assert "IPM_LOG=full" in table["reason"][2]


@pytest.mark.parametrize("method", METHODS)
def test_any_method_can_be_chosen(cli, reference, method):
    asked = sample("phyml-dna7_hky-np32")
    assert cli("identify", asked, *reference, "--method", method, "--json").json[0]["code"] == "phyml"


def test_a_run_is_never_its_own_reference_but_counts_for_others(cli, own_few_runs):
    cli("add", RING, "--code", "ring")
    (itself, other) = cli("identify", RING, case("vendor-fork"), "--json").json
    assert (itself["code"] != "ring", itself["unknown"]) == (True, True)
    assert "ring" not in [run["name"] for run in itself["similar"]]
    assert (other["code"], other["unknown"], other["similar"][0]["name"]) == ("ring", False, "ring")


def test_a_nightly_job_neither_refits_nor_reads_old_logs(cli, reference, tmp_path, monkeypatch):
    spool = tmp_path / "spool"
    spool.mkdir()
    shutil.copy(COMD, spool)
    cli("identify", spool, *reference)
    new, read, opened = shutil.copy(LULESH, spool), formats.read_with_id, []
    monkeypatch.setattr(open_set, "calibrate", None)
    monkeypatch.setattr(METHODS["fingerprint"].code, "fit", None)
    monkeypatch.setattr(formats, "read_with_id", lambda log: opened.extend(map(str, log.paths)) or read(log))
    assert [one["code"] for one in cli("identify", spool, *reference, "--json").json] == [
        "comd",
        "lulesh",
    ]
    assert opened == [new]


def test_nothing_in_a_spool_folder_goes_unmentioned(cli, reference, tmp_path):
    (tmp_path / "spool").mkdir()
    for name, text in (("killed.ipm.xml", ""), ("job.err", ""), ("labels.csv", "file,code\ngone,x\n")):
        (tmp_path / "spool" / name).write_text(text)
    answer = cli("identify", tmp_path / "spool", *reference, "--json")
    assert (answer.status, [(one["verdict"], one["id"]) for one in answer.json]) == (2, [("declined", None)])
    assert "Skipped 1 file that is not a log" in answer.err


def test_a_small_or_contradictory_reference_says_so(cli, tmp_path):
    for code, names in {"comd": ["comd-lj-np8", "comd-eam-np8"], "ring": ["lulesh-s5-np8", "comd-lj-np8"]}.items():
        (tmp_path / "few" / code).mkdir(parents=True)
        for name in names:
            shutil.copy(sample(name), tmp_path / "few" / code)
    notes = cli("identify", COMD, "--reference", tmp_path / "few").err
    for words in ("comd-lj-np8 is there as comd and ring", "33.3% false alarms or more", "only one input of ring"):
        assert words in notes


def test_csv_in_an_ascii_locale(reference, tmp_path, command):
    log = shutil.copy(COMD, tmp_path / "Größe")
    ended = command("identify", log, *reference, "--csv", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "Gr??e,comd" in ended.stdout


def test_a_misspelt_authorised_code_is_refused(cli, reference):
    answer = cli("identify", COMD, *reference, "--authorised", "cmod")
    assert (answer.status, "no code cmod" in answer.err) == (2, True)


def test_logs_of_other_centres(cli, samples):
    logs = map(public, ["lulesh-2.0.6", "minidft-2.0.0", "partisn-0.983", "lulesh-terse"])
    verdicts = cli("identify", *logs, "--json", "--workspace", samples.cache_folder.parent).json
    lulesh, minidft, partisn, terse = verdicts
    assert [one["verdict"] for one in (lulesh, partisn, terse)] == ["known", "unknown", "declined"]
    assert lulesh["code"] == "lulesh"
    # MiniDFT is an excerpt of Quantum ESPRESSO's source.
    assert (minidft["code"], minidft["confidence"] <= 0.8) == ("espresso", True)


def test_the_library_s_list_of_authorised_codes_holds_until_the_command_names_its_own(cli, own_few_runs):
    def verdicts(*words):
        return [one["verdict"] for one in cli("identify", COMD, "lulesh-s10-np8", "--json", *words).json]

    assert verdicts() == ["known", "known"]
    assert cli("authorise", "CoMD,phyml").out == "comd\nphyml\n"
    assert verdicts() == ["authorised", "not authorised"]
    assert verdicts("--authorised", "LULESH") == ["not authorised", "authorised"]
    assert (cli("authorise", "cmod").status, cli("authorise", "--remove", "lulesh").status) == (2, 2)
    assert cli("authorise", "--remove", "comd").out == "phyml\n"
    assert verdicts() == ["not authorised", "not authorised"]

import io
import shutil

import pandas as pd
import pytest

from ipmviz.classify import open_set
from ipmviz.classify.methods import METHODS
from ipmviz.logs import formats
from tests.support import RING, case, public, sample

COMD, LULESH, STRANGER = map(sample, ["comd-lj-np32", "lulesh-s16-np64", "gromacs-slab_min-np12"])


def test_verdicts_and_exit_status(cli, few_codes):
    known = cli("identify", COMD, "--reference", few_codes, "--json")
    assert (known.status, known.json[0]["code"], known.json[0]["unknown"]) == (0, "comd", False)
    assert known.json[0]["dwarf"] == "n-Body Methods"
    assert "Sendrecv" in known.json[0]["agrees"][0]

    answer = cli("identify", STRANGER, COMD, case("terse"), "--reference", few_codes, "--authorised", "phyml", "--csv")
    table = pd.read_csv(io.StringIO(answer.out))
    assert answer.status == 3
    assert table["file"].tolist() == [str(STRANGER), str(COMD), str(case("terse"))]
    assert table["verdict"].tolist() == ["unknown", "not authorised", "declined"]
    assert table["confidence"][0] < 0.5 < table["confidence"][1]
    assert "IPM_LOG=full" in table["reason"][2]


@pytest.mark.parametrize("method", METHODS)
def test_any_method_can_be_chosen(cli, few_codes, method):
    asked = sample("phyml-dna7_hky-np32")
    assert cli("identify", asked, "--reference", few_codes, "--method", method, "--json").json[0]["code"] == "phyml"


def test_a_run_is_never_its_own_reference_but_counts_for_others(cli, own_samples):
    cli("add", RING, "--code", "ring")
    (itself, other) = cli("identify", RING, case("vendor-fork"), "--json").json
    assert (itself["code"] != "ring", itself["unknown"]) == (True, True)
    assert "ring" not in [run["name"] for run in itself["similar"]]
    assert (other["code"], other["unknown"], other["similar"][0]["name"]) == ("ring", False, "ring")


def test_a_nightly_job_neither_refits_nor_reads_old_logs(cli, few_codes, tmp_path, monkeypatch):
    spool = tmp_path / "spool"
    spool.mkdir()
    shutil.copy(COMD, spool)
    cli("identify", spool, "--reference", few_codes)
    new, read, opened = shutil.copy(LULESH, spool), formats.read_with_id, []
    monkeypatch.setattr(open_set, "calibrate", None)
    monkeypatch.setattr(METHODS["fingerprint"].code, "fit", None)
    monkeypatch.setattr(formats, "read_with_id", lambda paths: opened.extend(map(str, paths)) or read(paths))
    assert [one["code"] for one in cli("identify", spool, "--reference", few_codes, "--json").json] == [
        "comd",
        "lulesh",
    ]
    assert opened == [new]


def test_a_misspelt_authorised_code_is_refused(cli, few_codes):
    answer = cli("identify", COMD, "--reference", few_codes, "--authorised", "cmod")
    assert (answer.status, "no code cmod" in answer.err) == (2, True)


def test_logs_of_other_centres(cli, own_samples):
    logs = map(public, ["lulesh-2.0.6", "minidft-2.0.0", "partisn-0.983", "lulesh-terse"])
    verdicts = cli("identify", *logs, "--json").json
    assert [one["verdict"] for one in verdicts] == ["authorised", "unknown", "unknown", "declined"]
    assert verdicts[0]["code"] == "lulesh"

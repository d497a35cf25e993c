import re

import pytest

import ipmviz
from ipmviz.storage.library import Library
from ipmviz.workspace import results
from tests.support import CASES, RING, case, sample, sample_bytes
from tests.views.test_coverage import cut_after


def series(name, *counts):
    return [sample(f"{name}-np{ranks}") for ranks in counts]


def bytes_per_rank(log, ranks):
    return ipmviz.matrix(log)["bytes"].sum() / ranks


@pytest.mark.parametrize(("name", "within"), [("comd-lj", 0.075), ("lammps-lj_melt", 0.045)])
def test_the_smaller_runs_predict_the_largest(cli, name, within):
    answer = cli("scaling", *series(name, 32, 8, 16), "--predict", 64, "--json").json
    law, actual = answer["measures"]["bytes_per_rank"], bytes_per_rank(*series(name, 64), 64)
    assert law["predicted"] == pytest.approx(actual, rel=within)
    assert law["low"] < actual < law["high"] < 1.7 * law["low"]
    assert law["values"][0] == bytes_per_rank(*series(name, 8), 8)
    assert law["law"] == f"Bytes per rank fall as P^{law['exponent']:.2f}."


def test_a_run_with_fewer_steps_is_noticed(cli):
    """The command lines say -i 40 for the first three, and -i 10 for the last."""
    answer = cli("scaling", *series("lulesh-s10", 8, 27, 64, 125), "--predict", 125, "--json")
    assert [run["length"] for run in answer.json["runs"]] == [1, 1, 1, pytest.approx(0.25, abs=0.03)]
    assert "number of steps: lulesh-s10-np125" in answer.json["notes"][0] in answer.err
    law = answer.json["measures"]["bytes_per_rank"]
    assert law["low"] < 4 * law["values"][-1] < law["high"]


def test_times_on_shared_cores_do_not_name_the_fastest_call(cli):
    answer = cli("scaling", *series("gtc-linear", 6, 12, 24, 48), "--json").json
    assert answer["fastest_call"]["by"] != "seconds"
    assert answer["measures"]["wall_seconds"]["predicted"] is None
    assert "shared cores" in cli("scaling", *series("comd-lj", 8, 16)).out


def test_true_times_name_the_fastest_call(cli, tmp_path):
    """The copies have a core for each rank, and each MPI_Barrier takes P^2 microseconds."""
    for ranks in (8, 16, 32):
        log = re.sub(rb'(wtime="([^"]*)" utime=)"[^"]*"', rb'\1"\2"', sample_bytes(f"comd-lj-np{ranks}"))
        log = re.sub(rb'(call="MPI_Barrier"[^>]*>)[^<]*', rb"\g<1>%e 0 0" % (ranks**2 * 1e-4), log)
        (tmp_path / f"{ranks}.xml").write_bytes(log)
    fastest = cli("scaling", *tmp_path.glob("*.xml"), "--json").json["fastest_call"]
    assert (fastest["call"], fastest["by"], fastest["exponent"]) == ("MPI_Barrier", "seconds", pytest.approx(2))


def test_a_cut_off_log_is_no_point_of_any_law(cli, tmp_path):
    (tmp_path / "cut.xml").write_bytes(cut_after(sample_bytes("comd-lj-np32"), 20))
    whole = cli("scaling", *series("comd-lj", 8, 16), "--json").json
    answer = cli("scaling", *series("comd-lj", 8, 16), tmp_path / "cut.xml", "--json").json
    for name, law in answer["measures"].items():
        assert (law["values"][-1], law["exponent"]) == (None, whole["measures"][name]["exponent"])
    assert any(note.startswith("Not known for cut (truncated") for note in answer["notes"])


def test_runs_without_messages_predict_none(cli):
    answer = cli("scaling", *series("npb_ft-s", 8, 16, 32), "--predict", 64, "--json").json["measures"]
    assert (answer["bytes_per_rank"]["predicted"], answer["mean_size"]["predicted"]) == (0, None)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "other", [case("terse"), case("partial"), case("persistent"), CASES / "misread" / "ring.mtx"], ids=lambda p: p.name
)
def test_python_draws_whatever_is_known(other):
    panels = ipmviz.scaling(other, *series("comd-lj", 8, 16), predict=64)
    assert panels["Runs"]["ranks"].tolist()[1:] == [8, 16]
    assert panels["Laws"].set_index("measure")["predicted"]["bytes per rank"] > 0
    assert list(panels["Bytes per rank"].data[-1].x) == panels["Runs"]["ranks"].tolist()


def test_different_programs_get_a_note(cli):
    assert "different programs" in cli("scaling", sample("comd-lj-np8"), sample("lulesh-s10-np27")).err


def test_a_library_answers_without_its_tables(cli, own_few_runs, monkeypatch):
    results.store_in.cache_clear()
    monkeypatch.setattr(Library, "load", lambda *_: pytest.fail("a run was loaded"))
    assert "fall as P^" in cli("scaling", "comd-lj-np8", "comd-lj-np16").out


def test_bad_input(cli):
    for words, cause in (([RING], "two rank counts"), ([RING, case("terse")], "only 4 ranks")):
        answer = cli("scaling", *words)
        assert (answer.status, answer.out, cause in answer.err) == (2, "", True)
    with pytest.raises(ipmviz.InputError, match="whole number"):
        ipmviz.scaling(RING, predict=0.5)


def test_a_change_of_regime_is_noticed(cli):
    """Each rank sends 1,000 B up to 16 ranks, and 100 P^2 B from 32 on."""
    answer = cli("scaling", *(CASES / "wrong" / "two-regimes").glob("*.csv"), "--predict", 512, "--json").json
    assert answer["measures"]["bytes_per_rank"]["predicted"] == pytest.approx(25 * 2**20)
    assert "from 32 ranks on" in answer["measures"]["bytes_per_rank"]["law"]
    assert any("different problems" in note for note in answer["notes"])


@pytest.mark.parametrize("counts", [(8, 16, 32), (8, 16, 32, 64)])
def test_a_torus_keeps_its_six_partners(cli, counts):
    answer = cli("scaling", *series("comd-lj", *counts), "--predict", 4096, "--json").json
    assert answer["measures"]["partners_per_rank"]["predicted"] == pytest.approx(6)
    assert (answer["measures"]["wall_seconds"]["confidence"], answer["dominant_call"]["call"]) == (None, "MPI_Sendrecv")
    assert not any("different problems" in note for note in answer["notes"])


def test_command_lines_that_differ_get_a_note(cli):
    assert "different problems" in cli("scaling", sample("lulesh-s10-np8"), sample("lulesh-s24-np27")).err


def test_a_call_of_unknown_volume_is_not_passed_over(cli):
    """On 16 ranks, one block of MPI_Alltoall adds up to 1.1 MB per rank, and MPI_Allreduce has 0.7 MB."""
    summary = cli("scaling", *series("abinit-h2o_band", 12, 16), "--json").json["dominant_call"]["summary"]
    assert "lack the volume of MPI_Alltoall" in summary
    assert "likely to dominate" not in summary

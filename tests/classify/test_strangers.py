"""Programs that the reference lacks, the order of calls, and the executable as a second witness."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ipmviz.analysis.traffic.pattern import Pattern, Topology
from ipmviz.classify.identification.reference import Policy, Reference, Subject, Verdict
from ipmviz.classify.identification.witness import Executable
from ipmviz.classify.methods.standing import Scale
from ipmviz.classify.methods.table import METHODS
from ipmviz.classify.summary import summarise
from ipmviz.views.classifying import witness
from tests.support import SAMPLE_LABELS, SAMPLES, load

STRANGERS = Path(__file__).parent / "strangers"


def test_no_stranger_passes_and_relatives_are_only_alike(own_samples, cli):
    truth = pd.read_csv(STRANGERS / "truth.csv").query("known == 0")
    answer = cli("identify", *(STRANGERS / name for name in truth["file"]), "--authorised", "hpcg,cloverleaf", "--json")
    verdicts = pd.DataFrame(answer.json).assign(truth=truth["code"].to_numpy())
    assert (answer.status, set(verdicts["verdict"]), set(verdicts["unknown"])) == (3, {"unknown"}, {True})
    assert verdicts.dropna(subset="like").groupby("truth")["like"].first().to_dict() == {
        "hpccg": "hpcg",
        "tealeaf": "cloverleaf",
    }
    assert "like cloverleaf" in cli("identify", STRANGERS / "tealeaf-cg-np4.ipmviz.xz").out


def test_a_likeness_is_judged_on_the_code_s_own_scale():
    """The nearest other code is left out. Three inputs at 0.95 and the prior of 0.75 give 0.9."""
    scale = Scale.of(np.array([0.9, *[0.4] * 5]), np.full(3, 0.95))
    assert scale.standing(0.65, lead=1, rarity=10, order_kept=1) == pytest.approx(0.5)
    assert scale.standing(0.9, lead=1, rarity=1.25, order_kept=1) == pytest.approx(0.8)
    assert scale.standing(0.9, lead=0, rarity=10, order_kept=1) == pytest.approx(0.25)
    assert scale.standing(0.9, lead=1, rarity=10, order_kept=0.75) == pytest.approx(0.4)


@pytest.fixture(scope="module")
def recorded():
    """The labels and the subjects of some samples with call sites."""
    chosen = SAMPLE_LABELS["code"].isin(["lammps", "liggghts", "ptscotch", "mplrs"]) & SAMPLE_LABELS[
        "file"
    ].str.contains("-sites-")
    labels = SAMPLE_LABELS[chosen].reset_index(drop=True)
    runs = [load(SAMPLES / file) for file in labels["file"]]
    return labels, np.array(
        [
            Subject(file, summarise(run), Pattern(Topology.NONE, ""), Executable.of(run.facts))
            for file, run in zip(labels["file"], runs, strict=True)
        ]
    )


def without_order(subject):
    return replace(
        subject, summary=replace(subject.summary, paths=0 * subject.summary.paths, walks=subject.summary.walks[:0])
    )


def test_the_order_of_calls_tells_a_fork_from_its_parent(recorded):
    labels, subjects = recorded
    fork = (labels["code"] == "liggghts").to_numpy()
    reference = Reference.fit(list(subjects[~fork]), labels[~fork])
    for judgement in reference.ask(list(subjects[fork]), Policy()):
        assert (judgement.code, judgement.order_kept, judgement.score < 0.5) == ("lammps", False, True)
    assert all(one.order_kept is None for one in reference.ask([*map(without_order, subjects[fork])], Policy()))
    assert sum(bool(one.order_kept) for one in reference.ask(list(subjects[labels["code"] == "lammps"]), Policy())) >= 7


def test_the_hidden_markov_model_uses_the_order_only_where_the_run_has_it(recorded):
    labels, subjects = recorded
    tested = (labels["input"] == "micelle").to_numpy()
    model = METHODS["hmm"].fit([one.summary for one in subjects[~tested]], labels["code"][~tested].to_numpy())
    (run,) = subjects[tested]
    ordered, plain = model.score([run.summary, without_order(run).summary])
    assert ordered[0] == plain[0]  # lammps
    assert (ordered[1:] < plain[1:]).all()


def test_the_executable_is_heard_and_changes_no_verdict(recorded):
    labels, subjects = recorded
    reference = Reference.fit(list(subjects), labels)
    run, other = (subjects[labels["code"] == code][0] for code in ("lammps", "mplrs"))
    executables = [
        run.executable,
        other.executable,
        Executable("mine", "1234", ("liblammps.so.1", "libmpi.so.40")),
        Executable("python3.11", other.executable.build),
        Executable("sibling", "1234", ("libmpi.so.40",)),
        Executable("lmp_mpi", "1234", ("libmpi.so.40",)),
    ]
    judgements = reference.ask([replace(run, executable=one) for one in executables], Policy())
    assert {(one.verdict, one.code, one.score) for one in judgements} == {
        (Verdict.AUTHORISED, "lammps", judgements[0].score)
    }
    assert [witness.agrees(one) for one in judgements] == [True, False, True, None, False, None]
    assert "ran mplrs in the reference, which disagrees" in witness.sentence(judgements[1])

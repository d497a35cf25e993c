"""A reference needs no workspace."""

import pandas as pd
import pytest

from ipmviz import codec
from ipmviz.analysis.traffic.matrix import Traffic
from ipmviz.analysis.traffic.pattern import describe
from ipmviz.classify.identification.reference import Policy, Reference, Subject, Verdict
from ipmviz.classify.summary import summarise
from tests.support import load, sample

KNOWN = [
    f"{code}-{input}-np8" for code, inputs in (("comd", ["lj", "eam"]), ("lulesh", ["s5", "s10"])) for input in inputs
]


def subject(name):
    run = load(sample(name))
    return Subject(name, summarise(run), describe(Traffic(run).matrix()))


@pytest.mark.parametrize("method", ["fingerprint", "nb"])
def test_it_is_fitted_saved_loaded_and_asked(method, workspace):
    labels = pd.DataFrame([[*name.split("-")[:2], ""] for name in KNOWN], columns=["code", "input", "dwarf"])
    fitted = Reference.fit([*map(subject, KNOWN)], labels, method)
    asked, policy = [subject("lulesh-s16-np8"), subject("phyml-aa8_lg-np12")], Policy(0, ("comd",))
    near, far = codec.loads(codec.dumps(fitted), Reference).ask(asked, policy)
    assert (near.code, far.verdict) == ("lulesh", Verdict.UNKNOWN)
    assert near.verdict is not Verdict.AUTHORISED
    assert [one.score for one in fitted.ask(asked, policy)] == [near.score, far.score]
    assert not workspace.cache_folder.parent.exists()


def test_it_is_doubted_if_every_code_has_one_input():
    labels = pd.DataFrame({"code": [name.split("-")[0] for name in KNOWN], "input": "same", "dwarf": ""})
    assert Reference.fit([*map(subject, KNOWN)], labels).doubts(0.05).single_input_codes == ["comd", "lulesh"]

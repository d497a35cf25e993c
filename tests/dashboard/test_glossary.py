from ipmviz.dashboard.components.glossary import TERMS
from tests.support import ROOT


def test_the_pages_and_the_manual_define_each_term_alike():
    manual = (ROOT / "docs" / "glossary.md").read_text("utf-8")
    assert [term for term, meaning in TERMS.items() if f"| {term} | {meaning} |" not in manual] == []

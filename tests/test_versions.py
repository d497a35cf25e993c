"""A version changes with the code that decides a result, and with nothing else."""

import ast
import shutil

import pytest

from ipmviz import bundled, versions
from ipmviz.analysis.learning.som import train_som
from ipmviz.analysis.profile.efficiency import efficiency
from ipmviz.classify.methods.table import METHODS
from ipmviz.logs import formats
from ipmviz.workspace.classifying import references
from ipmviz.workspace.open_run import OpenRun

RESULTS = {
    "summary": OpenRun.summary,
    "diagnosis": OpenRun.diagnosis,
    "efficiency": efficiency,
    "som": train_som,
    "reference": references._fit,
}


def all_versions():
    for function in (versions.code_version, versions._definition, versions._module, versions._file):
        function.cache_clear()
    return {
        **{name: versions.code_version(f"{one.__module__}.{one.__qualname__}") for name, one in RESULTS.items()},
        **{name: formats.reader_version(name) for name in ("ipm", "openmpi")},
        **{name: METHODS[name].identity for name in ("tan", "hmm")},
    }


@pytest.fixture
def changed_by(tmp_path, monkeypatch):
    """Edits the one file of a copy of the package that has the text, and says which versions change."""
    copy = shutil.copytree(bundled.PACKAGE, tmp_path / "ipmviz", ignore=shutil.ignore_patterns("*.pyc", "*.zip"))

    def changed_by(old, new):
        before = all_versions()
        (file,) = (file for file in copy.rglob("*.py") if old in file.read_text("utf-8"))
        file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
        return {name for name, version in all_versions().items() if version != before[name]}

    with monkeypatch.context() as patch:
        patch.setattr(versions, "PACKAGE", copy)
        yield changed_by
    all_versions()


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("def plural(", "# A comment, with 'quotes'.\ndef plural(", set()),
        ("Bytes in binary units", "Other words", set()),
        ('"score": score,', '"score": number,', set()),
        ("MOST_MPI = 1.02", "MOST_MPI = 1.03", {"diagnosis", "efficiency", "reference"}),
        ("LEAST_GAIN = 0.1 ", "LEAST_GAIN = 0.2 ", {"diagnosis"}),
        ("JOB_BYTES = 2**23", "JOB_BYTES = 2**22", {"ipm"}),
        ("CategoricalHMM(", "CategoricalHMM(tol=1, ", {"hmm"}),
    ],
)
def test_an_edit_outdates_what_it_decides(changed_by, old, new, changed):
    assert changed_by(old, new) == changed


def test_a_library_outdates_what_it_decides(monkeypatch):
    before, real = all_versions(), versions.library_version
    with monkeypatch.context() as patch:
        patch.setattr(versions, "library_version", lambda name: "99" if name != "scikit-learn" else real(name))
        after = all_versions()
    assert {name for name, version in all_versions().items() if version != after[name]} == {"som", "hmm"}
    assert all_versions() == before


def test_each_definition_is_found_where_python_s_parser_has_it():
    for file in bundled.PACKAGE.rglob("*.py"):
        name = ".".join(file.relative_to(bundled.PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        expected = set()
        for node in ast.parse(file.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                expected.add(node.name)
            if isinstance(node, ast.ClassDef):
                expected |= {f"{node.name}.{one.name}" for one in node.body if isinstance(one, ast.FunctionDef)}
            targets = getattr(node, "targets", [node.target] if isinstance(node, ast.AnnAssign) else [])
            names = [one for target in targets for one in ast.walk(target) if isinstance(one, ast.Name)]
            expected |= {one.id for one in names if isinstance(one.ctx, ast.Store)}
        assert set(versions._module(name).sources) - {""} == expected, name

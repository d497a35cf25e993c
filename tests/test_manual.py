"""The manual's examples run, and the names that it shows are there. So a program that follows it keeps working."""

import inspect
import re
import shlex
import warnings

import pytest

import ipmviz
from ipmviz.cli import arguments
from tests.support import RING, ROOT, SAMPLES, case, sample

PAGES = {path.name: path.read_text("utf-8") for path in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]}
# Other tests run these, since they go on for good or need MPI, Chrome, a cluster or files of the user's own.
ONLY_PARSED = re.compile(
    r"ipmviz (serve|record)|--watch|--scheduler|\.(pdf|png|log|txt)\b|--method all|--protocol paper"
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.M | re.S)


def examples(page):
    lines = "".join(blocks(page, "(?:sh|text)")).replace("\\\n", "").splitlines()
    return [re.split(r" +(?:>|\|\||#|&) ", line)[0] for line in lines if line.startswith("ipmviz ")]


def rows(page, heading):
    """Of the table whose first column has this heading: the names in the first cell, and those in the others."""
    table = re.search(rf"^\| {re.escape(heading)} \|.*\n.*\n((?:\|.*\n)+)", PAGES[page], re.M)[1]
    cells = [row.split(" | ", 1) for row in table.splitlines()]
    return [(re.findall(r"`([^`]+)`", first), re.findall(r"`([^`]+)`", rest)) for first, rest in cells]


def keys_in(value):
    if isinstance(value, list):
        return set().union(*map(keys_in, value))
    return set(value).union(*map(keys_in, value.values())) if isinstance(value, dict) else set()


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for folder in ("sample_logs", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in sorted(PAGES) if examples(page)])
def test_the_commands_of_a_page(page, cli, checkout, few_codes, with_few_codes_read):
    for line in examples(page):
        words = shlex.split(line)[1:]
        assert arguments.parse(words)
        if not ONLY_PARSED.search(line):
            words = [few_codes if word == SAMPLES.name else word for word in words]
            words = [path for word in words for path in (sorted(ROOT.glob(word)) if "*" in str(word) else [word])]
            answer = cli(*words)
            assert answer.status in (0, 3), f"{line}: {answer.err}"


def test_the_python_example(checkout, few_codes, with_few_codes_read):
    (example,) = blocks("python.md", "python")
    names = {"FEW": few_codes}
    with warnings.catch_warnings(action="ignore"):
        exec(example.replace('evaluate("sample_logs"', "evaluate(FEW"), names)
    assert names["run"].facts["ranks"] == 64
    assert {f"ipmviz.{name}(" in example for name in ipmviz.__all__ if name != "InputError"} == {True}


@pytest.mark.parametrize("name", [name for name in ipmviz.__all__ if name != "InputError"])
def test_a_public_function_explains_its_parameters(name):
    text = inspect.getdoc(function := getattr(ipmviz, name))
    assert re.findall(r"^    \*?(\w+): ", text.partition("Returns:")[0], re.M) == [
        *inspect.signature(function).parameters
    ]
    assert "Raises:" in text.partition("Returns:")[2]


def test_the_columns_of_a_run_and_of_the_library():
    run = ipmviz.read(case("regions"))
    shown = {"In `facts`": run.facts, "Column": ipmviz.runs()}
    shown |= {f"In `{name}`": getattr(run, name) for name in ("entries", "ranks", "regions")}
    for heading, table in shown.items():
        assert {name for names, _ in rows("python.md", heading) for name in names} == set(table), heading


def test_the_options_of_each_command(cli):
    for (usage, *_), names in rows("commands.md", "Command"):
        offered = set(re.findall(r"--?[\w-]+", cli(usage.split()[0], "--help").out))
        assert {option for name in names if name.startswith("-") for option in name.split()} <= offered, usage


def test_the_json_keys_of_each_command(cli, own_few_runs, few_codes):
    heavy = SAMPLES / "faults" / next(path.name for path in (SAMPLES / "faults").glob("*heavy_row*"))
    series = [sample(f"comd-lj-np{ranks}") for ranks in (8, 16)]
    asked = {
        "info": [case("partial")],
        "place": [series[1], "--ranks-per-node", 4],
        "diagnose": [heavy],
        "compare": [RING, case("rounded")],
        "scaling": series,
        "evaluate": ["--method", "fingerprint"],
        "identify": [series[1]],
    }
    for (command,), names in rows("commands.md", "`--json` of"):
        answer = cli(command, *asked.get(command, [heavy] if command == "sites" else []), "--json")
        assert set(names) - keys_in(answer.json) == set(), command


def test_each_link_leads_somewhere():
    for page, text in PAGES.items():
        folder = ROOT if (ROOT / page).exists() else ROOT / "docs"
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = folder / (file or page)
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
            assert target.exists(), f"{page}: {file}"
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]

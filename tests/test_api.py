import pandas as pd
import plotly.graph_objects as go
import pytest

import ipmviz
from tests.support import CASES, RING, RING_MATRIX, ROOT, case, sample


def test_the_public_names():
    assert dir(ipmviz) == [
        "InputError",
        "compare",
        "diagnose",
        "evaluate",
        "heatmap",
        "identify",
        "inspect",
        "matrix",
        "place",
        "read",
        "runs",
        "scaling",
        "som",
        "workload",
    ]


def test_matrix_and_heatmap():
    assert ipmviz.matrix(RING).iloc[:, :4].to_numpy().tolist() == RING_MATRIX
    figure = ipmviz.heatmap(RING, measure="messages")
    assert figure.data[0].z[0, 1] == 26
    assert (figure.layout.yaxis.title.text, figure.layout.xaxis.title.text) == ("sender", "receiver")


def test_incomplete_logs_warn_and_bad_input_raises():
    with pytest.warns(UserWarning, match="2 of 4 ranks"):
        ipmviz.matrix(case("partial"))
    with pytest.raises(ipmviz.InputError, match="collectives only"):
        ipmviz.heatmap(case("collectives"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("log", "drawn", "explained"),
    [
        (case("regions"), "Matrix", "Matrix by host"),
        (case("terse"), "Load balance", "Matrix"),
        (case("collectives"), "Collectives", "Matrix"),
        (case("persistent"), "Matrix", "Counters"),
        (CASES / "openmpi" / "lulesh-s10-np8", "Matrix", "Calls"),
    ],
)
def test_a_panel_is_drawn_or_says_why_not(log, drawn, explained):
    panels = ipmviz.inspect(log)
    assert isinstance(panels[drawn], go.Figure)
    assert panels[explained].endswith(".")


def test_a_trace_has_the_panels_of_its_course_and_takes_a_site_a_span_and_sources(tmp_path):
    run = ipmviz.read(CASES / "paraver" / "pair.prv")
    sites = ipmviz.inspect(run)["Sites"].set_index("site")
    (tmp_path / "solver.f90").write_text("".join(f"line {line}\n" for line in range(1, 30)))
    panels = ipmviz.inspect(run, site=sites["id"]["MPI_Send at solver.f90:12"], span=(0, 0.9), sources=tmp_path)
    assert panels["Calls"][["call", "calls", "bytes"]].to_numpy().tolist() == [["MPI_Send", 1, 4096]]
    assert panels["Source"].query("marked")["text"].tolist() == ["line 12"]
    assert {type(panels[key]) for key in ("Timeline", "Call by call", "Where the time went")} == {go.Figure}
    with pytest.raises(ipmviz.InputError, match="no call sites"):
        ipmviz.inspect(RING, span=(0, 1))


def test_compare_gives_the_command_lines_numbers(cli):
    logs = sample("comd-lj-np8"), sample("comd-lj-np16")
    printed = pd.DataFrame(cli("compare", *logs, "--json").json["changes"])
    pd.testing.assert_frame_equal(ipmviz.compare(*logs)["What changed"], printed)


def test_som():
    panels = ipmviz.som(RING, case("collectives"), grid=4, steps=100)
    assert (len(panels["Map"].data), len(panels["Hits"].data)) == (6, 2)


def test_evaluate_and_identify(few_codes, with_few_codes_read):
    panels = ipmviz.evaluate(few_codes, method=["tan", "forest"])
    assert panels["Methods"]["method"].tolist() == ["tan", "forest"]
    assert {"Confusion matrix of tan", "ROC of forest", "TAN graph", "Feature importances"} <= panels.keys()
    assert ipmviz.identify(sample("comd-lj-np32"), reference=few_codes)["code"].tolist() == ["comd"]


def test_a_run_as_an_object():
    with pytest.warns(UserWarning, match="2 of 4 ranks"):
        run = ipmviz.read(case("partial"))
    assert (run.name, run.facts["ranks"], run.facts["command"]) == ("partial", 4, "./a.out")
    assert [warning["kind"] for warning in run.warnings] == ["partial"]
    sends = run.entries[run.entries["call"] == "MPI_Isend"]
    assert sends[["rank", "peer", "bytes", "count"]].to_numpy().tolist() == [[0, 1, 1024, 26], [1, 2, 1024, 26]]
    assert run.entries["peer"][run.entries["call"] == "MPI_Allreduce"].isna().all()
    assert run.ranks["has_entries"].tolist() == [True, True, False, False]
    run.entries.loc[:, "count"] = 0
    assert ipmviz.matrix(run).iloc[:, :4].to_numpy().tolist() == RING_MATRIX[:2]


def test_the_library_as_a_table(cli):
    assert ipmviz.runs().empty
    cli("add", RING, "--code", "ring")
    (row,) = ipmviz.runs().to_dict("records")
    assert (row["name"], row["code"], row["ranks"], pd.isna(row["dwarf"])) == ("ring", "ring", 4, True)
    assert ipmviz.read(row["id"]).facts["ranks"] == 4


def test_the_manual_explains_every_column():
    manual, run = (ROOT / "docs" / "python.md").read_text("utf-8"), ipmviz.read(RING)
    tables = [run.facts, run.entries, run.transfers, run.ranks, run.regions, run.counters, ipmviz.runs()]
    assert [name for table in tables for name in table if f"`{name}`" not in manual] == []

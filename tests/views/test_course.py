"""Phases, steps, spans and sites of made-up programs, whose answers are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ipmviz.analysis.course import code
from ipmviz.analysis.course.excerpt import excerpt
from ipmviz.analysis.filters import Filter
from ipmviz.errors import InputError
from ipmviz.model.run import table
from ipmviz.views.comparing.compare import Pair
from ipmviz.views.course.focus import focused
from ipmviz.views.course.source import source_panel
from ipmviz.views.files import report
from ipmviz.views.run import summary
from ipmviz.views.run.traffic import MatrixView
from ipmviz.workspace import courses, sources
from ipmviz.workspace.open_run import OpenRun
from tests.simulation import allreduce, receive, send, simulated, work
from tests.support import case, load


def opened(program, ranks=4, change=lambda run: run):
    return OpenRun.from_run("made up", change(simulated(program, ranks)))


def folded(run):
    """As the recorder does it: the steps under a hundredth of a slice are only a sum."""
    cells = run.timeline.copy()
    cells.loc[cells["work"] + cells["mpi"] < run.slices["end"].iloc[0] / 100, ["before", "after"]] = -1
    sums = cells.groupby(["rank", "slice", "before", "after"], as_index=False).sum()
    return replace(run, timeline=table("timeline", dict(sums)))


def shift(line, rank, ranks, by):
    return [send(line, (rank + by) % ranks), receive(line + 1, (rank - by) % ranks)]


def site_at(run, line):
    return int(run.run.frames["site"][run.run.frames["line"] == line].iloc[0])


def steady(rank, ranks):
    noise = np.random.default_rng(rank)
    for _ in range(150):
        yield from [work(0.01 * noise.uniform(0.8, 1.2)), *shift(10, rank, ranks, 1), allreduce(12)]


def with_checkpoints(rank, ranks):
    for step in range(120):
        yield from [work(0.01), allreduce(10)]
        if step % 10 == 5:
            yield from [allreduce(20), work(0, io=0.15), allreduce(21), allreduce(22)]


def with_inner_loop(rank, ranks):
    for _ in range(40):
        yield from [allreduce(5), work(0.05)]
        for _ in range(6):
            yield from [work(0.001), allreduce(10)]


def two_loops(rank, ranks):
    """It sets up for 0.5 s, sends to the right for 1 s, and then to the left for 1.5 s."""
    yield from [*shift(2, rank, ranks, 2), work(0.5), allreduce(5)]
    for _ in range(100):
        yield from [work(0.01), allreduce(10), *shift(11, rank, ranks, 1)]
    for _ in range(50):
        yield from [work(0.03), allreduce(20), *shift(21, rank, ranks, -1)]


def late_onset(rank, ranks):
    for step in range(200):
        yield from [work(0.02 if rank == 2 and step >= 120 else 0.01), allreduce(10)]


def slowing(rank, ranks):
    for step in range(150):
        yield from [work(0.01 if step < 100 else 0.025), allreduce(10)]


@pytest.mark.parametrize("change", [lambda run: run, folded])
@pytest.mark.parametrize(
    ("program", "ends", "steps"),
    [
        (steady, [], [150]),
        (with_checkpoints, [], [120]),
        (with_inner_loop, [], [40]),
        (two_loops, [0.5, 1.5], [0, 100, 50]),
        (late_onset, [1.2], [120, 80]),
        (slowing, [1.0], [100, 50]),
    ],
)
@pytest.mark.usefixtures("many_runs")
def test_phases_and_their_steps(program, ends, steps, change):
    run = opened(program, change=change)
    phases, width = courses.outline(run).phases, run.run.slices["end"].iloc[0]
    assert [phase.end for phase in phases[:-1]] == pytest.approx(ends, abs=width)
    counts = [phase.steps.count if phase.steps else 0 for phase in phases]
    assert counts == pytest.approx(steps, abs=width / 0.01 if ends else 0)


def test_the_main_loop_is_the_longest_and_a_straight_program_has_none():
    steps = courses.outline(opened(two_loops)).steps
    assert (steps.count, steps.seconds) == (50, pytest.approx(0.03, rel=0.03))
    straight = opened(lambda rank, ranks: [work(1), allreduce(3), work(1), allreduce(4)])
    assert courses.outline(straight).steps is None


def test_the_timeline_shows_who_waits_when():
    shares = courses.outline(opened(late_onset)).timeline.shares["waiting"]
    np.testing.assert_allclose(shares[:, :26], 0, atol=0.01)
    np.testing.assert_allclose(shares[:, 29:].mean(axis=1), [0.5, 0.5, 0, 0.5], atol=0.02)


@pytest.mark.parametrize("change", [lambda run: run, folded])
@pytest.mark.parametrize(("span", "receiver", "messages"), [((0.6, 1.4), 1, 80), ((1.8, 2.7), 3, 30)])
def test_a_span_has_the_messages_of_its_own_loop(span, receiver, messages, change):
    run = opened(two_loops, change=change)
    pairs = run.matrix(focused(run, Filter(), span=span)).pairs.query("sender == 0")
    assert pairs["receiver"].tolist() == [receiver]
    assert pairs["messages"].iloc[0] == pytest.approx(messages, rel=0.1)


def test_spans_add_up_to_the_run():
    axis = opened(two_loops, change=folded).axis()
    parts = [axis.steps_in(span)[["count", "computing", "transfer"]] for span in ((0, 1.1), (1.1, 9))]
    np.testing.assert_allclose(sum(parts), axis.steps[["count", "computing", "transfer"]])


@pytest.mark.parametrize("line", [21, 22])
def test_a_site_has_the_messages_that_begin_or_end_there(line):
    run = opened(two_loops)
    pairs = run.matrix(focused(run, Filter(), site_at(run, line))).pairs
    assert pairs[["sender", "receiver", "messages"]].to_numpy().tolist() == [
        [one, (one - 1) % 4, 50] for one in range(4)
    ]


@pytest.mark.parametrize("picked", [{"site": 99}, {"site": "x"}, {"span": (2, 1)}, {"span": (50, 60)}, {"span": [1]}])
def test_a_site_or_a_span_that_is_not_there_is_refused(picked):
    with pytest.raises(InputError, match=r"no s(ite|pan)"):
        focused(opened(late_onset), Filter(), **picked)


def test_three_steps_with_their_messages():
    run = opened(steady, 40)
    steps = courses.outline(run).steps
    found = excerpt(courses.course(run).sample.calls, courses.messages(run), 40, 39, 0.9, steps)
    assert found.ranks == range(16, 40)
    assert found.end - found.start == pytest.approx(3 * steps.seconds, rel=0.1)
    assert (found.messages["receiver"] == found.messages["sender"] + 1).all()
    assert set(found.messages["sender"].value_counts().reindex(range(16, 39))) <= {3, 4}  # a step may be cut
    assert 3 * 2 <= found.left_out <= 4 * 2


def test_the_loop_keeps_its_order_and_its_passes_when_sites_are_left_out():
    def long_loop(rank, ranks):
        for _ in range(10):
            for line in range(10, 38):
                yield from [work(0.001 if line % 2 else 0.01), allreduce(line)]

    run = opened(long_loop, 2)
    loop = code.loop_graph(run.run, run.axis(), courses.outline(run).steps.loop)
    sites = [site_at(run, line) for line in range(10, 38, 2)]
    assert loop.nodes.index.tolist() == sites
    assert loop.edges[["before", "after"]].to_numpy().tolist() == [
        *map(list, zip(sites, [*sites[1:], sites[0]], strict=True))
    ]
    np.testing.assert_allclose(loop.edges["passes"], [10] * 13 + [9])


def edited(moved, times, steps=60, extra=False):
    """Three calls of one name in one function. Each rank has its time before the second."""

    def program(rank, ranks):
        for _ in range(steps):
            yield from [work(0.004), allreduce(10 + moved), work(times[rank])]
            yield from [allreduce(12 + moved)] if extra else []
            yield from [allreduce(20 + moved), work(0.002), allreduce(30 + moved)]

    run = simulated(program, len(times))
    lines = run.frames["line"].mask(run.frames["line"].isin([1, 99]), run.frames["line"] + moved)
    return OpenRun.from_run("edited", replace(run, frames=run.frames.assign(line=lines)))


UNEVEN = (0.01, 0.01, 0.03, 0.01)


def test_sites_are_known_again_after_their_lines_have_moved_onto_each_other():
    data = Pair(edited(0, UNEVEN), edited(10, [0.015] * 4)).as_json()
    top, *others = data["sites"]
    assert (top["place"], top["note"]) == ("MPI_Allreduce at made_up.c:30", "in A: MPI_Allreduce at made_up.c:20")
    assert top["change"] == pytest.approx(-60 * 0.015, rel=0.01)
    assert max(abs(row["change"]) for row in others) < 0.001


def test_a_new_call_is_new_and_the_code_around_it_is_not():
    rows = pd.DataFrame(Pair(edited(0, UNEVEN), edited(10, UNEVEN, extra=True)).as_json()["sites"])
    assert rows["place"][rows["note"] == "only in B"].tolist() == ["MPI_Allreduce at made_up.c:22"]
    assert rows["change"][rows["place"].str.startswith("the code")].abs().max() < 0.001


@pytest.mark.parametrize(
    ("times", "steps", "outcome"),
    [
        ([0.015] * 4, 60, "came true"),
        ([0.005] * 4, 60, "exceeded"),
        ([0.025] * 4, 60, "fell short"),
        (UNEVEN, 60, "not fixed"),
        ([0.015] * 4, 30, "unsure"),
        ([0.015] * 2, 60, "unsure"),
    ],
)
@pytest.mark.usefixtures("many_runs")
def test_whether_a_predicted_saving_came_true(times, steps, outcome):
    prediction = Pair(edited(0, UNEVEN), edited(3, times, steps)).as_json()["prediction"]
    assert (prediction["outcome"], prediction["predicted"]) == (outcome, pytest.approx(0.9, rel=0.05))


def test_another_program_is_not_compared_by_site():
    other = opened(two_loops, change=lambda run: replace(run, frames=run.frames.assign(function="f", file="other.c")))
    data = Pair(edited(0, UNEVEN), other).as_json()
    assert (data["sites"], data["prediction"]) == (None, None)


def test_only_supplied_files_are_shown(tmp_path):
    for folder in ("named", "given/src", "given/other"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "named/made_up.c").write_text("private\n" * 20)
    logged = str(tmp_path / "named/src/../made_up.c")
    run = opened(late_onset, change=lambda run: replace(run, frames=run.frames.assign(file=logged)))

    def shown():
        return source_panel(run, sources.listed([tmp_path / "given"]), site_at(run, 10)).body

    (tmp_path / "given/made_up.c").symlink_to(tmp_path / "named/made_up.c")
    assert shown() == "made_up.c has not been supplied."
    (tmp_path / "given/src/made_up.c").write_bytes(b"".join(b"\tline %d \xe9\r\n" % line for line in range(1, 12)))
    assert shown().rows.query("marked")[["line", "text"]].to_numpy().tolist() == [[10, "    line 10 \ufffd"]]
    (tmp_path / "given/other/made_up.c").write_text("short\n")
    assert "2 of the supplied files" in shown()
    (tmp_path / "given/src/made_up.c").unlink()
    assert "has no line 10" in shown()


def test_a_report_opens_with_the_three_lines_and_has_no_empty_panel():
    run, terse = opened(late_onset), OpenRun.from_run("terse", load(case("terse")))
    sheet, rest = report.page_html([run], report.panels_of([run], MatrixView()), "", lambda panel: "").split(
        "</div></div>\n"
    )
    lines = summary.three_lines(run)
    assert lines["Time"] == "The job finished after 2.8 s. That was 78.5% computing and 21.4% waiting."
    assert all(line in sheet for line in lines.values())
    assert "<h2>Sites</h2>" in rest
    assert "<h2>Matrix</h2>" not in report.page_html(
        [terse], report.panels_of([terse], MatrixView()), "", lambda panel: ""
    )


def changing_peers(rank, ranks):
    for step in range(900):
        yield from [work(0.001), *shift(10, rank, ranks, 1 + step // 300), allreduce(12)]


@pytest.mark.parametrize(("span", "receivers"), [((0, 0.28), [1]), ((0.33, 0.6), [2]), ((0.4, 0.9), [2, 3])])
def test_a_span_has_no_pair_that_a_site_has_only_at_other_times(span, receivers):
    run = opened(changing_peers)
    pairs = run.matrix(focused(run, Filter(), span=span)).pairs.query("sender == 0")
    assert pairs["receiver"].tolist() == receivers
    assert pairs["messages"].sum() == pytest.approx((span[1] - span[0]) / 0.00102, rel=0.15)


def test_a_span_without_single_calls_keeps_the_calls_of_such_a_site_but_no_pair():
    run = opened(changing_peers)
    filter = focused(run, Filter(), span=(0.15, 0.21))
    assert run.matrix(filter).pairs.empty
    assert run.narrowed(filter).entries.query("call == 'MPI_Send'")["count"].sum() == pytest.approx(4 * 59, rel=0.2)


def test_a_site_with_several_steady_peers_keeps_them_in_every_span():
    def halo(rank, ranks):
        for _ in range(900):
            yield from [work(0.001), *shift(10, rank, ranks, 1), *shift(10, rank, ranks, 3), allreduce(12)]

    run = opened(halo)
    pairs = run.matrix(focused(run, Filter(), span=(0.15, 0.21))).pairs.query("sender == 0")
    assert pairs["receiver"].tolist() == [1, 3]


def test_a_span_of_a_run_without_single_messages_has_an_empty_matrix():
    run = opened(late_onset)
    assert run.matrix(focused(run, Filter(), span=(0.2, 0.6))).pairs.empty

"""IPM logs against the answers of the programs that wrote them."""

import json
import re

import numpy as np
import pytest

from ipmviz.analysis.filters import Filter
from ipmviz.analysis.learning.features import rounded
from ipmviz.analysis.traffic.matrix import Traffic
from ipmviz.errors import InputError
from ipmviz.model.calls import Kind
from ipmviz.model.run import Capability
from tests.support import CASES, RING, RING_MATRIX, case, kinds_of, load, public, rows_of, sample, sample_bytes

EXPECTED = json.loads((CASES / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_known_answers(name):
    run, expected = load(CASES / name), EXPECTED[name]
    assert run.facts.ranks == expected["ranks"]
    assert kinds_of(run) == expected["warnings"]
    assert rows_of(run) == (expected["matrix"] or [])
    assert run.known.any() == (expected["matrix"] is not None)
    for region, rows in expected.get("regions", {}).items():
        assert rows_of(run, Filter(regions=(region,))) == rows
    partners = Traffic(run, (Kind.SEND_SETUP,)).matrix().pairs[["sender", "receiver"]].to_numpy().tolist()
    assert partners == expected.get("partners", [])
    stated = re.search(rb"<cmdline[^\n]*? >(.*?)</cmdline>", (CASES / name).read_bytes())
    assert run.facts.command == expected.get("command", stated[1].decode().strip() if stated else "")


@pytest.mark.parametrize(
    ("name", "counts", "warnings"),
    [
        ("lulesh-2.0.6", (27, 2342, 316, 542740, 793188608), []),
        ("partisn-0.983", (168, 10980, 950, 30033500, 336857023608), []),
        ("minidft-2.0.0", (9, 4095, 60, 17132, 89847320), ["local-ranks"]),
        ("lulesh-terse", (27, 0, 0, 0, 0), ["terse"]),
    ],
)
def test_logs_of_other_centres(name, counts, warnings):
    run = load(public(name))
    pairs = Traffic(run).matrix().pairs
    assert (run.facts.ranks, len(run.entries), len(pairs), pairs["messages"].sum(), pairs["bytes"].sum()) == counts
    assert kinds_of(run) == warnings


def test_message_counts_equal_open_mpis_own():
    lines = [
        line.split()
        for path in (CASES / "openmpi" / "lulesh-s10-np8").iterdir()
        for line in path.read_text().splitlines()
        if line.startswith("E")
    ]
    rows = rows_of(load(sample("lulesh-s10-np8")))
    assert [row[:3] for row in rows] == sorted([int(line[1]), int(line[2]), int(line[5])] for line in lines)
    assert sum(row[3] for row in rows) / sum(int(line[3]) for line in lines) == pytest.approx(0.879, abs=0.001)


@pytest.mark.parametrize(
    ("name", "known", "words"),
    [
        ("partial", [True, True, False, False], ["2 of 4 ranks", "all nodes"]),
        ("truncated", [True, True, True, False], ["3 of 4 ranks"]),
        ("terse", [False] * 4, ["IPM_LOG=full"]),
    ],
)
def test_a_warning_says_how_much_is_missing_and_those_ranks_are_unknown(name, known, words):
    run = load(case(name))
    assert run.known.tolist() == known
    assert all(word in run.warnings[0].message for word in words)


def test_no_mpi_calls(read):
    run = read(re.sub(rb'<(hent|func) [^\n]*"MPI_(?!Init|Finalize)[^\n]*\n', b"", RING.read_bytes()))
    assert kinds_of(run) == ["no-mpi"]
    assert "libipmf" in run.warnings[0].message


def test_a_full_table(read):
    run = read(RING.read_bytes().replace(b'nkey="8"', b'nkey="65437"', 1))
    assert kinds_of(run) == ["table-full"]
    assert "1 of 4 ranks" in run.warnings[0].message


def test_local_ranks_are_noticed_only_where_sends_and_receives_disagree(read):
    old = sample_bytes("comd-lj-np8").replace(b'ipm_version="2.0.6"', b'ipm_version="2.0.2"')
    assert kinds_of(read(old)) == []
    ring = RING.read_bytes().replace(b'ipm_version="2.0.6"', b'ipm_version="2.0.2"')
    assert kinds_of(read(ring)) == []
    assert kinds_of(read(re.sub(rb'(Isend" bytes="1024" orank=)"[23]"', rb'\1"1"', ring))) == ["local-ranks"]


def test_taskcopy_is_refused(read):
    with pytest.raises(InputError, match="taskcopy"):
        read(RING.read_bytes().replace(b"</task>", b'</task>\n<taskcopy mpi_rank="1" ref="0" ></taskcopy>', 1))


def test_the_size_is_mpi_size_and_totals_pass_32_bits(read):
    run = read(RING.read_bytes().replace(b'mpi_size="4"', b'mpi_size="1000000"').replace(b'"26"', b'"5000000000"'))
    assert run.facts.ranks == 1_000_000
    assert rows_of(run)[0] == [0, 1, 5_000_000_000, 5_120_000_000_000]


def test_zero_byte_messages_are_real(read):
    assert rows_of(read(RING.read_bytes().replace(b'bytes="1024"', b'bytes="0"')))[0] == [0, 1, 26, 0]


def test_garbage_in_the_peer_of_a_wait_is_no_traffic(read):
    run = read(RING.read_bytes().replace(b'Waitall" bytes="0" orank="0"', b'Waitall" bytes="64" orank="202087330"'))
    assert (rows_of(run), kinds_of(run)) == (RING_MATRIX, [])


def test_version_0_matches_regions_by_position(read):
    log = re.sub(rb' id="\d+"', b"", case("regions").read_bytes()).replace(b'"2.0.6"', b'"0.983"')
    run = read(re.sub(rb'key="\w+"', b'key="12345"', log))
    assert rows_of(run, Filter(regions=("setup",))) == EXPECTED["regions.ipm.xml"]["regions"]["setup"]
    assert run.facts.caption == ""


def test_the_environment_is_not_kept(read):
    run = read(RING.read_bytes().replace(b"<regions ", b'<env>KEY=hunter2 <"&</env>\n<regions '))
    assert rows_of(run) == RING_MATRIX
    assert "hunter2" not in repr(run.facts) + run.tasks.to_csv() + run.regions.to_csv()


def test_no_entity_is_expanded_or_fetched(read, tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    doctype = f'<!DOCTYPE x [<!ENTITY a "boom"><!ENTITY b SYSTEM "file://{tmp_path}/secret">]>\n<ipm_job_profile>'
    log = RING.read_text().replace("<ipm_job_profile>", doctype).replace("./a.out", "&a; &b;")
    assert read(log).facts.command == "&a; &b;"


def test_a_region_is_known_by_its_path():
    run = load(CASES / "misread" / "same-label-twice.ipm.xml")
    assert set(run.regions["region"]) >= {"setup/halo", "solve/halo"}
    assert rows_of(run, Filter(regions=("setup/halo",)))[0] == [0, 1, 3, 3072]


def test_sizes_are_rounded_as_ipm_2_rounds_them():
    mib = 2**20
    sizes = np.array([0, 7, 599_136, 63 * mib, 64 * mib, 72 * mib, 127 * mib, 128 * mib], float)
    assert rounded(sizes).tolist() == [0, 7, 524_288, 56 * mib, 0, 8 * mib, 56 * mib, 128 * mib]


def test_only_version_0_has_the_whole_size_of_a_vector_collective(read):
    assert Capability.VECTOR_SIZES not in load(RING).facts.records
    assert Capability.VECTOR_SIZES in read(RING.read_bytes().replace(b'"2.0.6"', b'"0.983"')).facts.records


def test_the_advice_on_persistent_requests_names_no_recorder_that_loses_them():
    assert "Open MPI" not in load(case("persistent")).warnings[0].message


def test_an_unknown_call_with_a_peer_and_a_size_is_reported(read):
    run = read(RING.read_bytes().replace(b"MPI_Isend", b"MPI_Xsend"))
    assert "unknown-call" in kinds_of(run)
    assert "MPI_Xsend" in run.warnings[-1].message


def log_of(*ranks):
    """An IPM 2.0.6 log from each rank's calls and their peers."""
    tasks = (
        f'<task ipm_version="2.0.6" mpi_rank="{rank}" mpi_size="{len(ranks)}" ><hash>\n'
        + "".join(f'<hent call="MPI_{call}" bytes="8" orank="{peer}" count="5" />\n' for call, peer in calls.items())
        + "</hash></task>\n"
        for rank, calls in enumerate(ranks)
    )
    return "".join(tasks)


@pytest.mark.parametrize(
    ("ranks", "warned"),
    [
        ([{"Send": 1}, {"Send": 0}, {"Recv": 3}, {"Recv": 2}], True),
        ([{"Comm_split": 0, "Sendrecv": rank} for rank in range(4)], True),
        ([{"Intercomm_create": 0, "Send": 1}, {"Recv": 0}], True),
        ([{"Comm_split": 0, "Send": 2}, {"Send": 3}, {"Recv": 0}, {"Recv": 1}], False),
        ([{"Send": 1}, {"Barrier": 0}], False),
        ([{"Irecv": 1}, {"Barrier": 0}], False),
    ],
)
def test_signs_of_intercommunicators(read, ranks, warned):
    assert kinds_of(read(log_of(*ranks))) == (["intercommunicator"] if warned else [])

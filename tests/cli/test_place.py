"""The order of the ranks, as the command and Python give it, and as launchers read it."""

import re

import numpy as np
import psutil
import pytest

import ipmviz
from tests.record.mpi import execute, need
from tests.support import RING, case, sample
from tests.views.test_coverage import on_hosts

LULESH = sample("lulesh-s10-np64")


@pytest.fixture
def crossed(tmp_path):
    """Ranks 0 and 2 talk to each other, and so do 1 and 3."""
    (tmp_path / "crossed.csv").write_text("sender,receiver,bytes\n0,2,900\n3,1,900\n0,1,200\n2,2,5000\n")
    return tmp_path / "crossed.csv"


def test_the_shares_are_those_of_the_printed_nodes(cli):
    answer = cli("place", LULESH, "--ranks-per-node", " 8", "--json").json
    pairs, node = ipmviz.matrix(LULESH), np.array(answer["node"])
    for share, nodes in (("before", np.arange(64) // 8), ("after", node)):
        leaving = pairs["bytes"][nodes[pairs["sender"]] != nodes[pairs["receiver"]]].sum()
        assert answer[share] == pytest.approx(leaving / pairs["bytes"].sum())
    assert ipmviz.place(LULESH, ranks_per_node=np.int64(8)).node == answer["node"]
    assert re.search(r"47\.9%.*down to 35\.6%", answer["summary"])


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["rankfile"], "rank 0=+n0 slot=0\nrank 1=+n1 slot=0\nrank 2=+n0 slot=1\nrank 3=+n1 slot=1\n"),
        (["rankfile", "--hosts", "a,b"], "rank 0=a slot=0\nrank 1=b slot=0\nrank 2=a slot=1\nrank 3=b slot=1\n"),
        ([" Slurm"], "node0\nnode1\nnode0\nnode1\n"),
        (["slurm", "--hosts", "a\na\nb\nb\nspare\n"], "a\nb\na\nb\n"),
        (["cray"], "0,2\n1,3\n"),
    ],
)
def test_each_format(cli, crossed, words, text):
    answer = cli("place", crossed, "--ranks-per-node", 2, "--format", *words)
    assert (answer.status, answer.out) == (0, text)
    assert "90% of" in answer.err
    assert "down to 10%" in answer.err


def test_a_host_file_takes_the_logs_names_only_if_they_are_names(tmp_path):
    log = on_hosts(RING.read_bytes(), 2).replace(b">node", b">c")
    (tmp_path / "good.xml").write_bytes(log)
    (tmp_path / "odd.xml").write_bytes(log.replace(b">c1<", b">c1,c2<"))
    assert ipmviz.place(tmp_path / "good.xml").file("slurm") == "c0\nc0\nc1\nc1\n"
    assert ipmviz.place(tmp_path / "odd.xml").file("slurm") == "node0\nnode0\nnode1\nnode1\n"


def test_what_the_advice_rests_on_is_said(cli, tmp_path):
    assert "No better order" in cli("place", sample("npb_cg-s-np128"), "--ranks-per-node", 16).out
    assert "ran on one node" in cli("place", RING).out
    answer = cli("place", sample("npb_is-b-np16"), "--ranks-per-node", 4)
    assert "leaves out MPI_Alltoallv" in answer.out + answer.err
    (tmp_path / "cut.xml").write_bytes(on_hosts(RING.read_bytes(), 2).replace(b">node", b">fourteen-chars"))
    assert "can merge nodes" in cli("place", tmp_path / "cut.xml").out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([case("partial")], "only 2 of the 4 ranks"),
        ([case("terse")], "terse"),
        ([RING, "--ranks-per-node", "0"], "choose from 1"),
        ([RING, "--json", "--format", "cray"], "not allowed with"),
        ([RING, "--format", "cray", "--hosts", "a"], "leave out --hosts"),
        ([RING, "--format", "slurm", "--hosts", ""], "is empty"),
        ([RING, "--ranks-per-node", "2", "--format", "slurm", "--hosts", "a,a"], "needs 2 nodes"),
        ([RING, "--ranks-per-node", "2", "--format", "slurm", "--hosts", "n[1-2]"], "scontrol show hostnames"),
    ],
)
def test_bad_input_gets_one_sentence(cli, words, cause):
    answer = cli("place", *words)
    assert (answer.status, answer.out, answer.err.count("\n")) == (2, "", 1)
    assert cause in answer.err


@pytest.mark.parametrize("ranks_per_node", [0, -2, 2.5, "two"])
def test_python_checks_the_ranks_per_node(ranks_per_node):
    with pytest.raises(ipmviz.InputError, match="whole number"):
        ipmviz.place(RING, ranks_per_node=ranks_per_node)


NODES = "127.0.0.2,127.0.0.3"
BATCH_JOB = {"SLURM_JOBID": "1", "SLURM_NODELIST": NODES, "SLURM_TASKS_PER_NODE": "2(x2)"}


@pytest.mark.parametrize(("words", "environment"), [(["--hosts", NODES], {}), ([], BATCH_JOB)])
def test_open_mpi_starts_each_rank_where_the_rankfile_says(cli, crossed, tmp_path, words, environment):
    """The nodes are two loopback addresses. In place of ssh, a script starts each one's daemon on this machine."""
    need("mpirun.openmpi")
    if psutil.cpu_count(logical=False) < 2:
        pytest.skip("the rankfile binds to two cores")
    (tmp_path / "rankfile").write_text(cli("place", crossed, "--ranks-per-node", 2, "--format", "rankfile", *words).out)
    agent = tmp_path / "agent"
    agent.write_text('#!/bin/sh\nexport NODE=$1 TMPDIR=$PWD/$1\nmkdir -p "$TMPDIR"\nshift\nexec sh -c "$*"\n')
    agent.chmod(0o755)
    done = execute(
        *("mpirun.openmpi", "--mca", "plm", "rsh", "--mca", "plm_rsh_agent", agent),
        *("--mca", "oob_tcp_if_include", "lo", "--rankfile", "rankfile", "-np", 4),
        *("sh", "-c", "echo $OMPI_COMM_WORLD_RANK $NODE"),
        cwd=tmp_path,
        **environment,
    )
    assert sorted(done.stdout.splitlines()) == ["0 127.0.0.2", "1 127.0.0.3", "2 127.0.0.2", "3 127.0.0.3"], done.stderr

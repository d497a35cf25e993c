"""An order of the ranks as the file that a launcher reads."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.units import listing, plural

_HOST_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Format:
    """`lines` takes each rank's node and number of cores, and the nodes' names or none."""

    title: str
    file_name: str
    use: str
    lines: Callable[[np.ndarray, np.ndarray, Sequence[str]], list[str]]


def _rankfile(node: np.ndarray, cores: np.ndarray, hosts: Sequence[str]) -> list[str]:
    """`+n3` is the fourth node of whatever allocation the job gets."""
    last = pd.Series(cores).groupby(node).cumsum() - 1
    slots = [str(end) if count == 1 else f"{end - count + 1}-{end}" for end, count in zip(last, cores, strict=True)]
    return [
        f"rank {rank}={hosts[own] if hosts else f'+n{own}'} slot={slot}"
        for rank, (own, slot) in enumerate(zip(node, slots, strict=True))
    ]


def _host_file(node: np.ndarray, cores: np.ndarray, hosts: Sequence[str]) -> list[str]:
    return [hosts[own] if hosts else f"node{own}" for own in node]


def _rank_order(node: np.ndarray, cores: np.ndarray, hosts: Sequence[str]) -> list[str]:
    by_node = np.split(np.argsort(node, kind="stable"), np.bincount(node).cumsum()[:-1])
    return [",".join(map(str, ranks)) for ranks in by_node]


FORMATS = {
    "rankfile": Format(
        "Open MPI rankfile",
        "rankfile",
        "Start with mpirun --map-by rankfile:file=FILE under Open MPI 5, or --rankfile FILE under 4. It binds each "
        "rank to as many cores as it kept busy in the log. Outside a batch job, +n0 and the like must be the nodes' "
        "names.",
        _rankfile,
    ),
    "slurm": Format(
        "Slurm host file",
        "hostfile",
        "Set SLURM_HOSTFILE=FILE and start with srun --distribution=arbitrary. The names must be those of the new "
        "job's nodes.",
        _host_file,
    ),
    "cray": Format(
        "Cray MPICH_RANK_ORDER",
        "MPICH_RANK_ORDER",
        "Keep it as MPICH_RANK_ORDER in the job's folder, and set MPICH_RANK_REORDER_METHOD=3. Each node must start "
        "as many ranks as its line has.",
        _rank_order,
    ),
}


def order_file(
    format: str, node: np.ndarray, cores: np.ndarray, hosts: str | Sequence[str] = (), logged: Sequence[str] = ()
) -> str:
    """`hosts` are the new job's nodes. Only Slurm needs names, so only its file falls back on the `logged` ones."""
    if (key := format.strip().lower()) not in FORMATS:
        raise InputError(f"There is no format {format[:30]!r}; choose from {listing(FORMATS)}.")
    names = _checked(hosts, int(node.max()) + 1)
    if not names and key == "slurm" and all(map(_HOST_NAME.fullmatch, logged)):
        names = list(logged)
    return "\n".join(FORMATS[key].lines(node, cores, names)) + "\n"


def _checked(hosts: str | Sequence[str], nodes: int) -> list[str]:
    """A scheduler's list may name a node once per core."""
    text = hosts if isinstance(hosts, str) else " ".join(hosts)
    names = list(dict.fromkeys(text.replace(",", " ").split()))
    if odd := [name for name in names if not _HOST_NAME.fullmatch(name)]:
        raise InputError(
            f"{odd[0][:40]!r} is not a host's name; write each name out, as `scontrol show hostnames` does."
        )
    if 0 < len(names) < nodes:
        raise InputError(f"The order needs {nodes:,} nodes, but the list has {plural(len(names), 'host')}; name more.")
    return names

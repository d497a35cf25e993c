"""What each call means: whether it moves a message, and what its logged peer stands for."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:  # the workers that read a large log start sooner without it
    import pandas as pd


class Kind(Enum):
    SEND = auto()  # the peer is the destination
    RECEIVE = auto()  # the peer is the source; the size may be the posted buffer's, or 0
    PUT = auto()  # one-sided, and the data move to the peer
    GET = auto()  # one-sided, and the data move from the peer
    SEND_SETUP = auto()  # a persistent request: the peer is logged, the volume is not
    RECEIVE_SETUP = auto()
    ROOTED = auto()  # the peer is the root
    COLLECTIVE = auto()
    WAIT = auto()  # sizes here repeat other entries' traffic
    POLL = auto()  # how often these are called depends on the machine
    BOOKKEEPING = auto()  # which of these are logged depends on IPM's version
    OTHER = auto()  # I/O, CUDA and calls that are not known here


# Stand for the call in formats that record traffic but not call names.
UNNAMED_SEND, UNNAMED_PUT, UNNAMED_GET = "point-to-point", "one-sided put", "one-sided get"
UNNAMED_COLLECTIVE = "inside collectives"
_UNNAMED = {UNNAMED_SEND: Kind.SEND, UNNAMED_PUT: Kind.PUT, UNNAMED_GET: Kind.GET, UNNAMED_COLLECTIVE: Kind.COLLECTIVE}

# The calls that IPM logs. Only these are features, so that no method learns which profiler was used.
_OF_IPM = {
    Kind.SEND: "Send Ssend Rsend Bsend Isend Issend Irsend Ibsend Sendrecv Sendrecv_replace",
    Kind.RECEIVE: "Recv Irecv",
    Kind.SEND_SETUP: "Send_init Ssend_init Rsend_init Bsend_init",
    Kind.RECEIVE_SETUP: "Recv_init",
    Kind.WAIT: "Start Startall Wait Waitany Waitall Waitsome Probe",
    Kind.POLL: "Iprobe Test Testany Testall Testsome",
    Kind.ROOTED: "Bcast Reduce Gather Gatherv Scatter Scatterv Ibcast Ireduce Igather Igatherv Iscatter Iscatterv",
    Kind.COLLECTIVE: "Barrier Allreduce Allgather Allgatherv Alltoall Alltoallv Alltoallw Reduce_scatter Scan "
    "Exscan Ibarrier Iallreduce Iallgather Iallgatherv Ialltoall Ialltoallv Ireduce_scatter Iscan",
    Kind.BOOKKEEPING: "Comm_rank Comm_size Comm_group Comm_compare Comm_dup Comm_create Comm_split Comm_free "
    "Buffer_attach Buffer_detach Init Init_thread Finalize",
}
_BEYOND_IPM = {
    Kind.SEND: "Isendrecv Isendrecv_replace",
    Kind.RECEIVE: "Mrecv Imrecv",
    Kind.PUT: "Put Rput Accumulate Raccumulate Get_accumulate Rget_accumulate Fetch_and_op Compare_and_swap",
    Kind.GET: "Get Rget",
    Kind.SEND_SETUP: "Psend_init",
    Kind.RECEIVE_SETUP: "Precv_init",
    Kind.WAIT: "Mprobe Win_fence Win_start Win_complete Win_post Win_wait Win_lock Win_unlock Win_lock_all "
    "Win_unlock_all Win_flush Win_flush_all Win_flush_local Win_flush_local_all Win_sync",
    Kind.POLL: "Improbe Win_test Parrived Request_get_status",
    Kind.COLLECTIVE: "Reduce_scatter_block Ireduce_scatter_block Ialltoallw Iexscan Neighbor_allgather "
    "Neighbor_allgatherv Neighbor_alltoall Neighbor_alltoallv Neighbor_alltoallw Ineighbor_allgather "
    "Ineighbor_allgatherv Ineighbor_alltoall Ineighbor_alltoallv Ineighbor_alltoallw",
}


def _by_name(names: dict[Kind, str]) -> dict[str, Kind]:
    return {f"MPI_{name}": kind for kind, text in names.items() for name in text.split()}


KINDS = _by_name(_OF_IPM) | _by_name(_BEYOND_IPM)
_BY_BARE_NAME = {name.removeprefix("MPI_").casefold(): name for name in KINDS}

# The fixed order of calls: their number as a feature, and the order of the KS test's distributions.
ORDER = (*_by_name(_OF_IPM), "other")
_NUMBERS = {name: number for number, name in enumerate(ORDER)}

START_AND_END = ("MPI_Init", "MPI_Init_thread", "MPI_Finalize")
# Without Capability.VECTOR_SIZES, the size of these is only the rank's own block.
OWN_BLOCK = ("MPI_Alltoallv", "MPI_Ialltoallv", "MPI_Reduce_scatter", "MPI_Ireduce_scatter")
# These send one block to each of several ranks, and the size of their entries is that of one block.
EQUAL_BLOCKS = (
    "MPI_Alltoall",
    "MPI_Ialltoall",
    "MPI_Neighbor_alltoall",
    "MPI_Ineighbor_alltoall",
    "MPI_Neighbor_allgather",
    "MPI_Ineighbor_allgather",
    "MPI_Neighbor_allgatherv",
    "MPI_Ineighbor_allgatherv",
)
COLLECTIVES = (Kind.ROOTED, Kind.COLLECTIVE)
MOVING = (Kind.SEND, Kind.PUT, Kind.GET)  # the entries that make the matrix
WITH_PEER = (*MOVING, Kind.RECEIVE, Kind.SEND_SETUP, Kind.RECEIVE_SETUP, Kind.ROOTED)
COMMUNICATION = (*WITH_PEER, Kind.COLLECTIVE)


def plain_form(call: str) -> str:
    """MPI 4 has a form of each call for large counts, whose name ends in `_c`."""
    return call.removesuffix("_c")


def standard_name(name: str) -> str:
    """`MPI_Send` for `mpi_send_`, `PMPI_Send`, `MPI_Send()` or `send`. A name that is not known stays as it is."""
    bare = re.sub(r"^p?mpi[ _]|(?:_f08)?_*(?:\(\))?$", "", name.casefold())
    known = _BY_BARE_NAME.get(plain_form(bare))
    if known is None:
        return name
    return f"{known}_c" if bare.endswith("_c") else known


def is_unknown(call: str) -> bool:
    """Whether the call might move data between ranks without being counted."""
    return kind_of(call) is Kind.OTHER and not call.startswith("MPI_File_")


def kind_of(call: str) -> Kind:
    return _UNNAMED.get(call) or KINDS.get(plain_form(call), Kind.OTHER)


def is_mpi(call: str) -> bool:
    """A call that the program chose to make: IPM 0.98x does not log the start and the end."""
    return call in _UNNAMED or (call.startswith("MPI_") and call not in START_AND_END)


def has_blocks(call: str) -> bool:
    """Whether a collective sends a block of its own to each peer. Such blocks belong in the matrix."""
    return kind_of(call) is Kind.COLLECTIVE and re.search("alltoall|neighbor", call, re.IGNORECASE) is not None


def named(calls: pd.Series, names: tuple[str, ...]) -> np.ndarray:
    """A mask over a categorical column of call names, in which a call's `_c` form counts as the call."""
    return spread(calls, [plain_form(name) in names for name in calls.cat.categories], bool)


def matching(calls: pd.Series, pattern: str) -> np.ndarray:
    """A mask over a categorical column of call names, in any letter case."""
    return spread(calls, [bool(re.search(pattern, name, re.IGNORECASE)) for name in calls.cat.categories], bool)


def of_kind(calls: pd.Series, *kinds: Kind) -> np.ndarray:
    """A mask over a categorical column of call names."""
    return spread(calls, [kind_of(name) in kinds for name in calls.cat.categories], bool)


def status_ignored(entries: pd.DataFrame) -> np.ndarray:
    """A mask of the receives that name no real source: with MPI_STATUS_IGNORE, IPM 2 logs 0 bytes from rank 0."""
    return ((entries["call"] == "MPI_Recv") & (entries["peer"] == 0) & (entries["bytes"] == 0)).to_numpy()


def mpi_only(calls: pd.Series) -> np.ndarray:
    return spread(calls, [is_mpi(name) for name in calls.cat.categories], bool)


def numbers(calls: pd.Series) -> np.ndarray:
    """Each call's place in ORDER."""
    return spread(calls, [_NUMBERS.get(plain_form(name), len(ORDER) - 1) for name in calls.cat.categories], np.int16)


def spread(column: pd.Series, per_category: list, dtype: type) -> np.ndarray:
    """One value per category, repeated for each row of a categorical column."""
    values: np.ndarray = np.array(per_category, dtype)
    codes = column.cat.codes.to_numpy()
    if len(values) and (values == values[0]).all():
        return np.full(len(codes), values[0])
    if values.itemsize == codes.itemsize == 1:  # several times as fast as indexing; a missing code is -1
        table = values.tobytes().ljust(256, values[-1:].tobytes() or b"\0")
        return np.frombuffer(bytearray(np.ascontiguousarray(codes)).translate(table), dtype)
    return values[codes]

"""What each call means: whether it moves a message, and what its logged peer stands for."""

from enum import Enum, auto

import numpy as np
import pandas as pd


class Kind(Enum):
    SEND = auto()  # the peer is the destination; only these make the matrix
    RECEIVE = auto()  # the peer is the source; the size may be the posted buffer's, or 0
    SEND_SETUP = auto()  # a persistent request: the peer is logged, the volume is not
    RECEIVE_SETUP = auto()
    ROOTED = auto()  # the peer is the root
    COLLECTIVE = auto()
    WAIT = auto()  # sizes here repeat other entries' traffic
    POLL = auto()  # how often these are called depends on the machine
    BOOKKEEPING = auto()  # which of these are logged depends on IPM's version
    OTHER = auto()  # I/O, CUDA and calls that are not known here


# Stands for the call in formats that record traffic but not call names.
UNNAMED_SEND = "point-to-point"

_NAMES = {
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
KINDS = {f"MPI_{name}": kind for kind, names in _NAMES.items() for name in names.split()}

# The fixed order of calls: their number as a feature, and the order of the KS test's distributions.
ORDER = (*KINDS, "other")
_NUMBERS = {name: number for number, name in enumerate(ORDER)}

START_AND_END = ("MPI_Init", "MPI_Init_thread", "MPI_Finalize")
COLLECTIVES = (Kind.ROOTED, Kind.COLLECTIVE)
WITH_PEER = (Kind.SEND, Kind.RECEIVE, Kind.SEND_SETUP, Kind.RECEIVE_SETUP, Kind.ROOTED)
COMMUNICATION = (Kind.SEND, Kind.RECEIVE, Kind.SEND_SETUP, Kind.RECEIVE_SETUP, *COLLECTIVES)


def kind_of(call: str) -> Kind:
    return Kind.SEND if call == UNNAMED_SEND else KINDS.get(call, Kind.OTHER)


def is_mpi(call: str) -> bool:
    """A call that the program chose to make: IPM 0.98x does not log the start and the end."""
    return call == UNNAMED_SEND or (call.startswith("MPI_") and call not in START_AND_END)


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
    return spread(calls, [_NUMBERS.get(name, len(KINDS)) for name in calls.cat.categories], np.int16)


def spread(column: pd.Series, per_category: list, dtype: type) -> np.ndarray:
    """One value a category, repeated for each row of a categorical column."""
    return np.array(per_category, dtype)[column.cat.codes.to_numpy()]

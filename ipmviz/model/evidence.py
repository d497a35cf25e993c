"""The tables that say where in the code and when. They are empty unless the format records Capability.SITES.

Times are seconds. A moment is on the job's clock, which starts when the first rank leaves MPI_Init. Ranks on one host
share a clock exactly. Those of different hosts agree only as well as the hosts' own clocks, so align them by the ends
of collectives before comparing moments that are less than a millisecond apart.

A *site* is a call with its stack. A *stretch* is the program's own code between two sites, and a *step* is a stretch
together with the call that ends it. Calls that only ask, such as MPI_Comm_rank, and file I/O have sites, but end no
stretch. `timeline`, `events` and `links` cover a rank's main thread only.
"""

from enum import StrEnum

from ipmviz.model.columns import COUNT, NAME, NUMBER, PEER, RANK, SHORT_NUMBER, SITE, TEXT, Column

ANY_PEER = -3  # a receive from MPI_ANY_SOURCE that has not completed
UNKNOWN = -1  # a tag, a communicator or a number; as a tag, also MPI_ANY_TAG
WORLD = 0  # the communicator of all ranks; any other has a large number, the same on all its members
FILE_CALLS = ("open", "close", "read", "write", "sync")  # the calls of sites of file I/O other than MPI's
SIGNAL = "signal"  # the call of the site at which a rank crashed


class Role(StrEnum):
    """What a row of `site_entries` counts."""

    CALL = "call"  # the calls themselves, as in `entries`, or those of file I/O
    SENT = "sent"  # this and the next two are messages, as in `transfers`
    FETCHED = "fetched"
    RECEIVED = "received"
    WAIT_SEND = "wait-send"  # requests that a wait or test completed; the site that began them has counted them too
    WAIT_RECEIVE = "wait-receive"


class LinkKind(StrEnum):
    SEND = "send"
    RECEIVE = "receive"
    COLLECTIVE = "collective"
    PROBE = "probe"  # it saw the message, and left it for a receive


class Stage(StrEnum):
    WHOLE = "whole"  # a blocking call
    BEGIN = "begin"  # as MPI_Isend or MPI_Start
    END = "end"  # the wait or test that completed it


class Doing(StrEnum):
    CALL = "call"  # it is in the site's call
    POLLING = "polling"  # its last calls were tests that found nothing; `since` is the first of those
    IO = "io"  # it is in the site's file I/O
    COMPUTING = "computing"  # it has left the site's call


class ThreadRole(StrEnum):
    MAIN = "main"  # it called MPI_Init
    OPENMP = "openmp"  # known only for programs that GCC compiled; other runtimes' threads are OTHER
    MPI = "mpi"  # the MPI library started it
    OTHER = "other"


_INDEX, _UNKNOWN, _LONG_UNKNOWN = Column("int32", 0), Column("int32", UNKNOWN), Column("int64", UNKNOWN)
_ZERO = Column("int64", 0)
# A message is known on both sides by its sender, receiver, communicator, tag and number, and a collective by its
# communicator and number. `peer` is the other rank, or a collective's root. Numbers rise, but may skip.
_LINK = {"kind": NAME, "peer": PEER, "tag": _UNKNOWN, "communicator": _LONG_UNKNOWN, "number": _UNKNOWN}

COLUMNS: dict[str, dict[str, Column]] = {
    # One row per site, for all ranks. `site` is the row's own place. A `helper` site is not the main thread's.
    # MPI_Init, MPI_Finalize, MPI_Abort, an MPI_Pcontrol that switched recording, and SIGNAL have sites but no entries.
    "sites": {"site": SITE, "call": NAME, "helper": Column("bool", False)},
    # The stacks, by site and then from the innermost frame at `depth` 0 outwards. An inlined function has its own
    # frame. Without debug information `file` is empty and `line` 0, and `offset` counts bytes from the start of
    # `function`, or of `module` if that is empty too. A site has no frames if its stack is unknown.
    # Unless a frame is `exact`, its line is where the function begins, and not that of the call.
    "frames": {
        "site": SITE, "depth": _INDEX, "function": TEXT, "file": TEXT, "line": _INDEX, "module": TEXT, "offset": _ZERO,
        "exact": Column("bool", True),
    },
    # Only from a trace: the functions in which a rank spent most of a stretch, each without those that it called.
    "functions": {
        "rank": RANK, "before": SITE, "after": SITE, "function": TEXT, "file": TEXT, "line": _INDEX, "seconds": NUMBER,
    },
    # `entries` and `transfers` by site, without regions, so rows may repeat. `role` is a Role and `bytes` the size of
    # one. Only CALL rows have times, and here a helper's are its own. The equal blocks that an all-to-all sends to its
    # whole communicator are one SENT row without a peer.
    "site_entries": {
        "rank": RANK, "site": SITE, "role": NAME, "peer": PEER, "bytes": NUMBER, "count": COUNT, "seconds": NUMBER,
        "fastest": SHORT_NUMBER, "slowest": SHORT_NUMBER,
    },
    # The order of calls: how often the site `after` followed `before` in one thread. `work` is the time of the stretch
    # between them, `io` the part of that in file I/O, and `mpi` the time in the call at `after`. A stretch that the
    # main thread had not finished has no site `after`. The main thread's `work` and `mpi` add up to the wall time.
    "flow": {"rank": RANK, "before": SITE, "after": SITE, "count": COUNT, "work": NUMBER, "io": NUMBER, "mpi": NUMBER},
    # The time axis, the same for all ranks. `slice` is the row's own place.
    "slices": {"slice": _INDEX, "start": NUMBER, "end": NUMBER},
    # `flow` by slice. A long step is divided among its slices, and counts in the one in which its call began. A row
    # with neither site is the sum of that slice's smaller steps; in a very large job it is the only one.
    "timeline": {
        "rank": RANK, "slice": _INDEX, "before": SITE, "after": SITE, "count": SHORT_NUMBER, "work": SHORT_NUMBER,
        "io": SHORT_NUMBER, "mpi": SHORT_NUMBER,
    },
    # A sample of the run, call by call, in the order of rank and time. A rank's events in one `window` follow each
    # other without a gap. Windows are numbered in the order of time. One begins at about the same moment on all ranks,
    # but may end earlier on some, so a link's partner can be missing, or in the window before. A rank that did not
    # finish has a last window with its latest completed calls. A series of tests that found nothing is one event.
    "events": {"rank": RANK, "window": _INDEX, "site": SITE, "start": NUMBER, "end": NUMBER},
    # The messages and collectives in which those calls took part. `event` is a place in `events`, `kind` a LinkKind,
    # `stage` a Stage, and `bytes` as in `entries`. One-sided calls and MPI_File_* on an open file have no links.
    "links": {"event": _ZERO, **_LINK, "stage": NAME, "bytes": NUMBER},
    # `thread` is the system's number, and `role` a ThreadRole. `cpu` is its processor time and `runnable` its wait for
    # a core, both within the first `measured` seconds of the rank. The next three cover the rank's whole time. `busy`
    # is the time outside OpenMP's runtime and outside MPI. It is known only for GCC's OpenMP without tasks, and is to
    # be trusted over `cpu`, since idle threads spin. `core` is where it last ran. `cores` are those that it was
    # allowed, as in "0-3,8", or empty if unknown.
    "threads": {
        "rank": RANK, "thread": _INDEX, "role": NAME, "measured": NUMBER, "cpu": NUMBER, "runnable": NUMBER,
        "busy": NUMBER, "mpi": NUMBER, "io": NUMBER, "core": _UNKNOWN, "cores": NAME,
    },
    # The last three tables are empty for a job that finished. They hold at each rank's `end` in `tasks`.
    #
    # Where each main thread was, and each other thread that was in MPI. `doing` is a Doing. There is a row for each
    # message or collective that the call waited for, up to 32, or else one with an empty `kind`. Some requests of a
    # wait may have been complete already. A blocking send or receive has no number yet.
    "positions": {"rank": RANK, "thread": _INDEX, "doing": NAME, "site": SITE, "since": NUMBER, **_LINK},
    # How many messages the rank had `sent` to the peer and `received` from it, in a `channel`, which stands for a few
    # pairs of tag and communicator and has the same number on both sides. `tag` and `communicator` are those of the
    # last message sent. A call that has not returned is not counted.
    "channels": {
        "rank": RANK, "peer": PEER, "channel": _INDEX, "tag": _UNKNOWN, "communicator": _LONG_UNKNOWN, "sent": _ZERO,
        "received": _ZERO,
    },
    # The communicators that the rank had, with their `size` and its own `place` in them. It had entered `collectives`
    # there, the last at `site`. So it has reached the collective of a `number` if `collectives` is greater.
    "communicators": {
        "rank": RANK, "communicator": _LONG_UNKNOWN, "size": _INDEX, "place": _INDEX, "collectives": _ZERO,
        "site": SITE,
    },
}  # fmt: skip


def place_of(function: str, file: str, line: int, module: str, offset: int) -> str:
    """What a frame is called: `solver.c:41`, or without debug information `halo+0x2f`."""
    if line:
        return f"{file.rpartition('/')[2]}:{line}"
    return f"{function or module}+{offset:#x}" if offset else function or module

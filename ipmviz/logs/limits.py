"""Bounds on input, well above what real jobs produce. docs/formats.md lists them for users."""

from ipmviz.errors import InputError

UPLOAD_BYTES = 64 * 2**30
LOG_BYTES = 128 * 2**30
ARCHIVE_BYTES = 1024 * 2**30
# Logs pack about 20 to 1. An archive or a compressed file may pass this ratio only while it is small.
ARCHIVE_RATIO = 500
ARCHIVE_RATIO_FROM = 256 * 2**20
ARCHIVE_MEMBERS = 250_000
# A formatter may put a whole IPM log on one line, so there the bound is on one rank's <task>.
# A full table of 65,437 entries takes about 12 MiB.
LINE_BYTES = 64 * 2**20
# How much of a compressed file that begins like no log is searched for one.
SEARCHED_BYTES = 2**30
COLUMNS = 2**18
RANKS = 2**22
# Sizes and counts up to here are exact as floats.
VALUE = 2**53
# A run's bytes and its calls are added up in 64-bit integers.
TOTAL = 2**62


def check_ranks(ranks: int) -> int:
    if ranks > RANKS:
        raise InputError(f"The log claims {ranks:,} ranks, over the limit of {RANKS:,}; check that it is not damaged.")
    return ranks


def check_line(length: int, what: str = "a line") -> None:
    if length > LINE_BYTES:
        raise InputError(
            f"The file has {what} over the limit of {LINE_BYTES // 2**20} MiB; check that it is not damaged."
        )


def check_columns(columns: int) -> None:
    if columns > COLUMNS:
        raise InputError(
            f"The table has a row of {columns:,} cells, over the limit of {COLUMNS:,}; save it as an edge list with "
            "the header sender,receiver,bytes."
        )

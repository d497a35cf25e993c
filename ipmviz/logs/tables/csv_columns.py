"""Which column of a table holds what."""

import difflib
from collections.abc import Sequence

from ipmviz.errors import InputError
from ipmviz.logs.tables import sheets
from ipmviz.units import listing

# Each role's names, from the exact one to the vaguest. A name beats those of the groups after it.
_NAMES = {
    "sender": (
        "sender",
        "source",
        "src from rank sourcerank srcrank senderrank fromrank origin send",
    ),
    "receiver": (
        "receiver",
        "destination",
        "dest dst to target peer orank destinationrank destrank dstrank receiverrank torank targetrank recv",
    ),
    "call": ("call", "callname mpicall function"),
    "bytes": ("bytes", "size volume weight value bytessent sentbytes totalbytes nbytes numbytes messagesize msgsize"),
    "messages": (
        "messages",
        "count",
        "msgs repeat repeats repeatcount calls nmessages nummessages messagecount msgcount",
    ),
    "seconds": ("seconds", "totaltime", "time"),
}
ROLES = tuple(_NAMES)
AMOUNTS = ("bytes", "messages")
_PLACES = {
    name: (role, order)
    for role, groups in _NAMES.items()
    for order, names in enumerate(groups)
    for name in names.split()
}
# Names of the bytes column that say more than the role does.
PER_MESSAGE = ("messagesize", "msgsize")
TOTAL = ("totalbytes", "volume")
WITHOUT_UNIT = ("weight", "value")

_REMARKS = ("", "total", "sum", "sent")
_UNITS = {
    "bytes": ("b", "byte", "bytes", "in bytes", *_REMARKS),
    "messages": ("n", "#", "count", "calls", "msgs", "messages", *_REMARKS),
    "seconds": ("s", "sec", "secs", "seconds", "in seconds", *_REMARKS),
}


def role_of(cell: str) -> str:
    return _PLACES.get(sheets.plain_name(cell), ("", 0))[0]


def roles_in(header: Sequence[str], chosen: Sequence[tuple[str, str]] = ()) -> set[str]:
    """The roles for which the header has at least one column."""
    return {role_of(cell) for cell in header} - {""} | {role for role, name in chosen if _called(header, name)}


def columns_of(header: Sequence[str], chosen: Sequence[tuple[str, str]]) -> dict[str, int]:
    """The place of each role's column. `chosen` pairs a role with a column's name, or with none to leave it out."""
    settled = {_role(role): name for role, name in chosen}
    columns = {role: _place(header, name) for role, name in settled.items() if name}
    if len(set(columns.values())) < len(columns):
        raise InputError("--column gives one column two roles; give each role a column of its own.")
    for role in ROLES:
        orders = {
            place: _PLACES[sheets.plain_name(cell)][1]
            for place, cell in enumerate(header)
            if role_of(cell) == role and role not in settled and place not in columns.values()
        }
        best = [place for place, order in orders.items() if order == min(orders.values())]
        if len(best) > 1:
            raise InputError(
                f"The columns {listing(repr(header[place]) for place in best)} could each hold the {role}; "
                f"choose one with --column {role}=NAME."
            )
        if best:
            columns[role] = best[0]
            _check_unit(role, header[best[0]])
    for role in ("sender", "receiver"):
        if role not in columns:
            raise InputError(f"No column is known to hold the {role}; name it with --column {role}=NAME.")
    if "bytes" not in columns and "messages" not in columns:
        raise InputError(
            "No column is known to hold bytes or messages; name one with --column bytes=NAME or --column messages=NAME."
        )
    _check_spelling(unused(header, columns), [role for role in AMOUNTS if role not in (*columns, *settled)])
    return columns


def unused(header: Sequence[str], columns: dict[str, int]) -> list[str]:
    return [cell for place, cell in enumerate(header) if cell and place not in columns.values()]


def _check_spelling(cells: Sequence[str], missing: Sequence[str]) -> None:
    """Without its counts, a table of entries would still be read, with one call for each row."""
    for role in missing:
        usual = " ".join(_NAMES[role][:2]).split()
        for cell in cells:
            name = sheets.plain_name(cell)
            alike = [known for known in usual if abs(len(known) - len(name)) <= 1]
            if not role_of(cell) and (meant := difflib.get_close_matches(name, alike, 1, 0.8)):
                raise InputError(
                    f"The column {cell!r} is not known, and may be a slip for {meant[0]!r}; rename it, or use "
                    f"--column {role}={cell} to read it or --column {role}= to leave it out."
                )


def _role(word: str) -> str:
    if not (role := role_of(word)):
        raise InputError(f"{word!r} is not a role of a column; the roles are {listing(ROLES)}.")
    return role


def _called(header: Sequence[str], name: str) -> list[int]:
    exact = [place for place, cell in enumerate(header) if name and cell == name]
    return exact or [place for place, cell in enumerate(header) if name and cell.casefold() == name.strip().casefold()]


def _place(header: Sequence[str], name: str) -> int:
    places = _called(header, name)
    if not places:
        names = listing((repr(cell) for cell in header if cell), 12)
        raise InputError(f"The table has no column {name!r}; its columns are {names}.")
    if len(places) > 1:
        raise InputError(f"The table has {len(places)} columns called {name!r}; rename all but one.")
    return places[0]


def _check_unit(role: str, cell: str) -> None:
    if role in _UNITS and any(unit not in _UNITS[role] for unit in sheets.bracketed(cell)):
        raise InputError(f"The column {cell!r} seems to be in another unit; convert it to {role} and rename it.")

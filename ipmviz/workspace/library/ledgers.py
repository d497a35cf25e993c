"""Files of accounting into the library."""

from dataclasses import dataclass
from pathlib import Path

from ipmviz.analysis.centre.allocations import merged
from ipmviz.storage import accounting
from ipmviz.storage.accounting import Ledger
from ipmviz.storage.library import Library


@dataclass(frozen=True)
class Booked:
    ledger: Ledger
    is_new: bool


def add(library: Library, path: Path, title: str) -> Booked:
    """A file that is written anew every day takes the place of its earlier states, if it still has all their jobs."""
    ledger, is_new = accounting.store(library, path, title)
    for earlier in accounting.records(library) if is_new else ():
        if earlier.title == title and earlier.id != ledger.id and earlier.bad <= ledger.bad:
            old, new = (accounting.jobs_of(library, one) for one in (earlier, ledger))
            if merged([old, new]).equals(merged([new])):
                accounting.remove(library, earlier)
    return Booked(ledger, is_new)

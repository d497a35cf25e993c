"""Go through an OTF2 trace with the OTF2 library, rank by rank."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import _otf2

from ipmviz.logs.otf2 import definitions as otf2_definitions
from ipmviz.logs.otf2.events import Tally
from ipmviz.workers import Progress

_STAGE = "Reading the trace"
_BATCH_EVENTS = 50_000
_END_OF_FILE = b"\x02\x01"


def read_trace(anchor: Path, progress: Progress) -> dict[str, list[dict[str, Any]]]:
    """The facts of the `trace`, the results of each whole `rank`, and the ranks that are `missing` or `cut`.

    It runs in a worker, whose standard error it closes, since the library writes its own complaints there.
    """
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    reports: dict[str, list[dict[str, Any]]] = defaultdict(list)
    if not _is_whole(anchor.with_suffix(".def")):
        raise EOFError
    reader = _otf2.Reader_Open(str(anchor))
    _otf2.Reader_SetSerialCollectiveCallbacks(reader)
    definitions = otf2_definitions.read(reader)
    creator, threads, calls = _otf2.Reader_GetCreator(reader), definitions.threads(), definitions.calls()
    stated = {location: definitions.locations[location][1] for locations in threads for location in locations}
    tick = 1 / definitions.ticks_per_second
    reports["trace"].append({"ranks": len(threads), "creator": creator, "started": definitions.started})
    total = max(sum(stated.values()), 1)
    for location in stated:
        _otf2.Reader_SelectLocation(reader, location)
    _otf2.Reader_OpenDefFiles(reader)
    _otf2.Reader_OpenEvtFiles(reader)

    folder, score_p = anchor.with_suffix(""), creator.startswith("Score-P")
    # A thread's own definitions say which communicators and regions its events mean.
    suffixes = (".def", ".evt") if score_p or any(folder.glob("*.def")) else (".evt",)
    done = 0
    for rank, locations in enumerate(threads):
        active = [location for location in locations if stated[location] or (folder / f"{location}.evt").exists()]
        files = [folder / f"{location}{suffix}" for location in active for suffix in suffixes]
        tally = Tally(definitions, calls, rank, score_p)
        try:
            if not all(_is_whole(file) for file in files):
                raise EOFError
            before = done
            for location in active:
                tally.begin_thread(is_master=location == definitions.world[rank])
                for events in _read_thread(reader, location, stated[location], tally, ".def" in suffixes):
                    progress(_STAGE, before + min(events, stated[location]), total)
                before += stated[location]
        except FileNotFoundError:
            reports["missing"].append({"rank": rank})
        except (EOFError, _otf2.Error):
            reports["cut"].append({"rank": rank})
        else:
            tally.end()
            reports["rank"].append({"rank": rank, "host": definitions.host(rank), **_results(tally, tick)})
        done += sum(stated[location] for location in locations)
    progress(_STAGE, total, total)
    return reports


def _is_whole(file: Path) -> bool:
    """The library does not notice that a file is cut off, and reads on into whatever is in its buffer."""
    with file.open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - len(_END_OF_FILE) - len(b"\r\n")))
        return stream.read().rstrip(b"\r\n").endswith(_END_OF_FILE)  # a repository's hook may add a line break


def _read_thread(reader: Any, location: int, stated: int, tally: Tally, has_definitions: bool) -> Iterator[int]:
    """Yields the number of events that have been read so far."""
    if has_definitions:
        definitions = _otf2.Reader_GetDefReader(reader, location)
        _otf2.Reader_ReadAllLocalDefinitions(reader, definitions)
        _otf2.Reader_CloseDefReader(reader, definitions)
    events, callbacks = _otf2.Reader_GetEvtReader(reader, location), _otf2.EvtReaderCallbacks_New()
    handlers = {record: _callback(handler, tally.clock) for record, handler in tally.handlers().items()}
    handlers["BufferFlush"] = _callback(tally.flush, lambda time: time)
    for record, handler in handlers.items():
        getattr(_otf2, f"EvtReaderCallbacks_Set{record}Callback")(callbacks, handler)
    _otf2.Reader_RegisterEvtCallbacks(reader, events, callbacks, None)
    _otf2.EvtReaderCallbacks_Delete(callbacks)
    count, batch = 0, _BATCH_EVENTS
    try:
        while batch == _BATCH_EVENTS:
            batch = _otf2.Reader_ReadLocalEvents(reader, events, _BATCH_EVENTS)
            count += batch
            yield count
    finally:
        _otf2.Reader_CloseEvtReader(reader, events)
    if count < stated:
        raise EOFError
    tally.end_thread()


def _callback(handler: Callable[..., object], clock: Callable[[int], int]) -> Callable[..., None]:
    def callback(location: int, time: int, position: int, user_data: Any, attributes: Any, *fields: Any) -> None:
        handler(clock(time), *fields)

    return callback


def _results(tally: Tally, tick: float) -> dict[str, Any]:
    wall, mpi, flushing = tally.times()
    return {
        "entries": [(*key, count, *(t * tick for t in ticks)) for key, (count, *ticks) in tally.entries.items()],
        "transfers": [(*key, count) for key, count in tally.transfers.items()],
        "wall": wall * tick,
        "mpi": mpi * tick,
        "flushing": flushing * tick,
        "command": tally.command,
        "strays": tally.strays,
        "paused": tally.paused,
        "derived_sizes": tally.derived_sizes,
    }

"""Go through an OTF2 trace with the OTF2 library, rank by rank."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import _otf2

from ipmviz.logs.otf2 import definitions as otf2_definitions
from ipmviz.logs.otf2.events import Tally
from ipmviz.logs.otf2.tracking import Tracker
from ipmviz.logs.tracks.track import Sites
from ipmviz.workers import Progress

Handlers = dict[str, Callable[..., object]]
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
    sites = Sites()
    reports["sites"].append({"sites": sites})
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
        tracker = Tracker(definitions, calls, sites, rank, tally)
        try:
            if not all(_is_whole(file) for file in files):
                raise EOFError
            before = done
            for location in active:
                tally.begin_thread(is_master=location == definitions.world[rank])
                following = tracker.handlers() if location == definitions.world[rank] else {}
                handlers = _handlers(tally, following, lambda time: (time - definitions.zero) * tick)
                for events in _read_thread(reader, location, stated[location], handlers, ".def" in suffixes):
                    progress(_STAGE, before + min(events, stated[location]), total)
                tally.end_thread()
                before += stated[location]
        except FileNotFoundError:
            reports["missing"].append({"rank": rank})
        except (EOFError, _otf2.Error):
            reports["cut"].append({"rank": rank})
        else:
            tally.end()
            if tracker.track:
                tracker.track.trim()
            reports["rank"].append(
                {"rank": rank, "track": tracker.track, "host": definitions.host(rank), **_results(tally, tick)}
            )
        done += sum(stated[location] for location in locations)
    progress(_STAGE, total, total)
    return reports


def _is_whole(file: Path) -> bool:
    """The library does not notice that a file is cut off, and reads on into whatever is in its buffer."""
    with file.open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - len(_END_OF_FILE) - len(b"\r\n")))
        return stream.read().rstrip(b"\r\n").endswith(_END_OF_FILE)  # a repository's hook may add a line break


def _read_thread(reader: Any, location: int, stated: int, handlers: Handlers, has_definitions: bool) -> Iterator[int]:
    """Yields the number of events that have been read so far."""
    if has_definitions:
        definitions = _otf2.Reader_GetDefReader(reader, location)
        _otf2.Reader_ReadAllLocalDefinitions(reader, definitions)
        _otf2.Reader_CloseDefReader(reader, definitions)
    events, callbacks = _otf2.Reader_GetEvtReader(reader, location), _otf2.EvtReaderCallbacks_New()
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


def _handlers(tally: Tally, following: Handlers, seconds: Callable[[int], float]) -> Handlers:
    """The library's callback for each kind of record."""
    counting = tally.handlers()

    def both(count: Callable[..., object] | None, follow: Callable[..., object] | None) -> Callable[..., None]:
        def callback(location: int, time: int, position: int, user_data: Any, attributes: Any, *fields: Any) -> None:
            if count:
                count(tally.clock(time), *fields)
            if follow:
                follow(seconds(time), *fields)

        return callback

    def flush(location: int, time: int, position: int, user_data: Any, attributes: Any, stop: int) -> None:
        tally.flush(time, stop)

    records = {record: both(counting.get(record), following.get(record)) for record in counting | following}
    return records | {"BufferFlush": flush}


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

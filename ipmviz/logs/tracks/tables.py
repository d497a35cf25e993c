"""The ranks' tracks as the tables of a run."""

import math
from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from ipmviz.logs.tracks.track import MOST_SLICES, Sites, Track
from ipmviz.model.run import Capability, Ending, LogWarning, Run, WarningKind, table, table_of_rows
from ipmviz.units import duration, rank_ranges

NOTABLE_FLUSH = 0.01  # of a rank's wall time


def with_course(run: Run, sites: Sites, tracks: list[Track]) -> Run:
    """It stays as it is unless every rank that it has has a track."""
    tracks = sorted(tracks, key=lambda track: track.rank)
    if [track.rank for track in tracks] != run.tasks["rank"].tolist() or not any(track.flow for track in tracks):
        return run
    zero, end = min(track.start for track in tracks), max(track.end for track in tracks)
    width = max(track.width for track in tracks)
    while math.floor(end / width) - math.floor(zero / width) >= MOST_SLICES:
        width *= 2
    for track in tracks:
        while track.width < width:
            track.widen()
        track.trim()
    first, last = math.floor(zero / width), math.floor(end / width)
    edges = np.clip(np.arange(first, last + 2) * width, zero, end) - zero
    finished = [track.finished for track in tracks]
    tasks = dict(run.tasks) | {
        "start": [track.start - zero for track in tracks],
        "end": [track.end - zero for track in tracks],
        "io": [sum(times[2] for times in track.flow.values()) for track in tracks],
        "ending": [Ending.FINISHED.value if done else "" for done in finished],
    }
    rows = {
        "sites": ((site, call) for (call, _), site in sites.items()),
        "site_entries": ((one.rank, *key, *times) for one in tracks for key, times in one.entries.items()),
        "flow": ((one.rank, *step, *times) for one in tracks for step, times in one.flow.items()),
        "timeline": (
            (one.rank, number - first, *step, *times)
            for one in tracks
            for number, cells in one.slices.items()
            for step, times in cells.items()
        ),
        "functions": (
            (one.rank, *step, *frame[:3], seconds)
            for one in tracks
            for step, inside in one.inside.items()
            for frame, seconds in inside.items()
        ),
    }
    frames = [(site, depth, *frame) for (_, stack), site in sites.items() for depth, frame in enumerate(stack)]
    ending = Ending.FINISHED.value if all(finished) and len(tracks) == run.facts.ranks else ""
    return replace(
        run,
        facts=replace(run.facts, records=run.facts.records | {Capability.SITES}, ending=ending),
        tasks=table("tasks", tasks),
        frames=table(
            "frames", dict(pd.DataFrame(frames, columns=["site", "depth", "function", "file", "line", "exact"]))
        ),
        slices=table("slices", {"slice": range(len(edges) - 1), "start": edges[:-1], "end": edges[1:]}),
        **{name: table_of_rows(name, some) for name, some in rows.items()},
        **_windows(tracks, zero),
    )


def _windows(tracks: list[Track], zero: float) -> dict[str, pd.DataFrame]:
    places = {number: place for place, number in enumerate(sorted({one for track in tracks for one in track.windows}))}
    events: list[tuple] = []
    links = []
    for track in tracks:
        for number, window in sorted(track.windows.items()):
            for site, start, end, own in window.calls:
                links += [(len(events), *astuple(link)) for link in own]
                events.append((track.rank, places[number], site, start - zero, end - zero))
    columns = ["event", "kind", "stage", "peer", "tag", "communicator", "number", "bytes"]
    return {
        "events": table_of_rows("events", events),
        "links": table("links", dict(pd.DataFrame(links, columns=columns))),
    }


def flush_warnings(flushing: dict[int, float], wall: dict[int, float], remedy: str) -> tuple[LogWarning, ...]:
    """Both are seconds by rank."""
    notable = {rank: seconds for rank, seconds in flushing.items() if seconds > NOTABLE_FLUSH * wall[rank]}
    if not notable:
        return ()
    who = f"Rank {min(notable)} spent" if len(notable) == 1 else f"Ranks {rank_ranges(sorted(notable))} spent up to"
    message = (
        f"{who} {duration(max(notable.values()))} flushing the trace's buffer, and other ranks' MPI time includes "
        f"their waiting for that; trace with a larger buffer ({remedy})."
    )
    return (LogWarning(WarningKind.FLUSHED, message),)

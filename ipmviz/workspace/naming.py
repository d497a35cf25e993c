"""Names that tell runs apart, although most jobs write a log of the same name."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import PurePath

from ipmviz.logs.files.sources import Source, is_job_folder


def names_for(sources: Sequence[Source], taken: Collection[str]) -> list[str]:
    """Each source's name, after as many of its folders as it takes. A job's number is always kept."""
    folders = [list(_folders(source)) for source in sources]
    names = [source.name.strip() or "log" for source in sources]
    lengthen = [bool(above) and is_job_folder(above[-1]) for above in folders]
    while True:
        for place in (place for place, wanted in enumerate(lengthen) if wanted):
            names[place] = f"{folders[place].pop()}/{names[place]}"
        # Logs of one folder, such as a.xml and a.xml.gz, gain nothing from its name.
        places = Counter(name for name, _ in set(zip(names, map(tuple, folders), strict=True)))
        lengthen = [
            bool(above) and (places[name] > 1 or name in taken) for name, above in zip(names, folders, strict=True)
        ]
        if not any(lengthen):
            return names


def _folders(source: Source) -> tuple[str, ...]:
    path = PurePath(source.title)
    if not source.temporary and len(path.parts) == 1 and len(source.log.paths) == 1:
        return source.log.paths[0].absolute().parts[1:-1]
    return tuple(part for part in path.parts[:-1] if part not in ("/", ".."))


def told_apart(names: Sequence[str], ids: Sequence[str]) -> list[str]:
    """Runs that still share a name get the start of their id, or their place if they have none."""
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{name} ({run_id[:6] or place})"
        for place, (name, run_id) in enumerate(zip(names, ids, strict=True), 1)
    ]

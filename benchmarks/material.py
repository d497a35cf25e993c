"""The logs and libraries that the benchmarks work on, made on first use."""

import hashlib
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from benchmarks.generate import write_log
from ipmviz import codec
from ipmviz.parallel import Pool
from ipmviz.storage import label_files
from ipmviz.storage.labels import MINE, Labels
from ipmviz.storage.library import DERIVED
from ipmviz.workspace.library import adding
from ipmviz.workspace.library.samples import load_samples
from ipmviz.workspace.open_run import SMALL_RESULTS, OpenRun
from ipmviz.workspace.results import Request
from ipmviz.workspace.seeding import read_samples
from ipmviz.workspace.workspace import Workspace

GENERATED = Path(os.environ.get("IPMVIZ_GENERATED") or Path(__file__).parent / "generated")
# Grids of ranks. A rank logs 366 entries.
SHAPES = {"large": (32, 32, 16), "tenth": (13, 14, 9), "256": (8, 8, 4), "50k": (5, 9, 3), "tiny": (3, 3, 3)}


def log(name: str) -> Path:
    """Kept between benchmarks, since the large one takes a while to write."""
    path = GENERATED / f"generated-{name}.xml"
    if not path.exists():
        GENERATED.mkdir(exist_ok=True)
        write_log(path.with_suffix(".part"), SHAPES[name]).rename(path)
    return path


@dataclass
class Material:
    folder: Path

    @cached_property
    def generated(self) -> Workspace:
        workspace = Workspace.at(self.folder / "generated")
        for name in ("large", "256", "50k"):
            adding.add_paths(workspace, [log(name)], Pool(), analyse=True)
        return workspace

    @cached_property
    def samples(self) -> Workspace:
        workspace = Workspace.at(self.folder / "samples")
        load_samples(workspace)
        return workspace

    def library(self, runs: int) -> Workspace:
        """The samples, and copies of them under other ids and names, of which one in five is labelled."""
        workspace = Workspace.at(self.folder / f"library-{runs}")
        if not workspace.library_folder.exists():
            load_samples(workspace)
            originals = [OpenRun.from_library(self.read, run_id) for run_id in self.read.runs()["id"]]
            for number in range(runs - len(originals)):
                _copy(originals[number % len(originals)], number // len(originals), workspace)
        return workspace

    @cached_property
    def read(self) -> Workspace:
        """The samples, read from their logs as a user's runs are."""
        workspace = Workspace.at(self.folder / "read")
        read_samples(workspace, Pool())
        return workspace


def _copy(run: OpenRun, turn: int, workspace: Workspace) -> None:
    """With links to the original's files, and with all that adding it would have worked out."""
    run_id = hashlib.sha256(f"{run.id}{turn}".encode()).hexdigest()[:20]
    source, target = run.derived_folder.parent, workspace.library_folder / "runs" / run_id
    (target / DERIVED).mkdir(parents=True)
    for path in [source / "run.json", *source.glob("*.parquet")]:
        os.link(path, target / path.name)
    copy = replace(run, identity=run.identity.replace(run.id, run_id))
    for result in SMALL_RESULTS:
        old, new = (f"{result.__name__}-{Request(result, (one,)).token}" for one in (run, copy))
        if not (source / DERIVED / old).exists():  # it comes from the seed
            (source / DERIVED).mkdir(exist_ok=True)
            (source / DERIVED / old).write_bytes(codec.dumps(result(run)))
        os.link(source / DERIVED / old, target / DERIVED / new)
    labels = (
        Labels(f"{run.name}-{turn}") if turn % 5 else replace(run.labels, name=f"{run.name}-{turn}", collection=MINE)
    )
    label_files.write_first(target, labels, durable=False)

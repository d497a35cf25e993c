"""The logs and libraries that the benchmarks work on, made on first use."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.generate import write_log
from benchmarks.measure import IPMVIZ, Ended, process
from ipmviz.parallel import Pool
from ipmviz.workspace import adding
from ipmviz.workspace.samples import decline_samples, load_samples
from ipmviz.workspace.workspace import Workspace

GENERATED = Path(__file__).parent / "generated"
# Grids of ranks. A rank logs 366 entries.
SHAPES = {"large": (32, 32, 16), "tenth": (13, 14, 9), "256": (8, 8, 4), "50k": (5, 9, 3)}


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
    def large_added(self) -> Ended:
        return process(*IPMVIZ, "add", log("large"), "--workspace", self.folder / "generated")

    @cached_property
    def generated(self) -> Workspace:
        _, workspace = self.large_added, Workspace.at(self.folder / "generated")
        adding.add_paths(workspace, [log("256"), log("50k")], Pool())
        return workspace

    @cached_property
    def samples(self) -> Workspace:
        workspace = Workspace.at(self.folder / "samples")
        load_samples(workspace)
        return workspace

    @cached_property
    def ten_times(self) -> Workspace:
        """Each sample ten times, under other ids, names and inputs."""
        workspace = Workspace.at(self.folder / "ten-times")
        library, source = workspace.library, self.samples.library
        for copy in range(10):
            for run in self.samples.runs().itertuples():
                run_id = hashlib.sha256(f"{run.id}{copy}".encode()).hexdigest()[:20]
                shutil.copytree(source.folder(run.id), library.root / "runs" / run_id, copy_function=os.link)
                library.relabel(run_id, {"name": f"{run.name}-{copy}", "input": f"{run.input}-{copy}"})
        decline_samples(library)
        return workspace

"""Work out ahead what `storage/prepared.py` serves. `make prepare` runs this."""

import json
import tempfile
from pathlib import Path
from typing import Any

from ipmviz import bundled
from ipmviz.classify.methods import IDENTIFYING_METHOD
from ipmviz.classify.results import EvaluationSettings
from ipmviz.parallel import Pool
from ipmviz.storage import prepared, run_files
from ipmviz.storage.labels import SAMPLES
from ipmviz.workspace import adding, evaluating, references, samples, selection
from ipmviz.workspace.open_run import SMALL_RESULTS, OpenRun
from ipmviz.workspace.workspace import Workspace


def read_samples(workspace: Workspace, pool: Pool) -> None:
    """From their logs, as any other runs are read."""
    adding.add_paths(workspace, [bundled.folder("sample_logs")], pool, {"collection": SAMPLES})
    samples.decline_samples(workspace.library)


def of_runs(workspace: Workspace) -> dict[str, Any]:
    """The workspace is one of `read_samples`."""
    library, records = workspace.library, {}
    values: dict[str, Any] = {}
    for run_id in sorted(workspace.runs()["id"]):
        stored = json.loads((library.folder(run_id) / run_files.RECORD).read_bytes())
        log = Path(stored["paths"][0]).relative_to(bundled.folder("sample_logs"))
        records[run_id] = {name: stored[name] for name in run_files.OF_CONTENT} | {"sample": log.as_posix()}
        run = OpenRun.from_library(workspace, run_id)
        values |= {prepared.member(run_id, result.__name__): result(run) for result in SMALL_RESULTS}
    return values | {prepared.RECORDS: json.dumps(records)}


def of_library(workspace: Workspace, pool: Pool) -> dict[str, Any]:
    chosen = selection.from_library(workspace)
    return {
        prepared.REFERENCE: references.fit(chosen, IDENTIFYING_METHOD, pool),
        prepared.EVALUATION: evaluating.prepare(chosen, EvaluationSettings(), pool),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace.at(folder)
        read_samples(workspace, Pool())
        prepared.write(of_runs(workspace) | of_library(workspace, Pool()))


if __name__ == "__main__":
    main()

"""Work out what `storage/seed.py` serves. `make seed` runs this."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from ipmviz import bundled, codec
from ipmviz.classify.evaluation.results import EvaluationSettings
from ipmviz.classify.methods.table import IDENTIFYING_METHOD
from ipmviz.parallel import Pool
from ipmviz.storage import run_files, seed
from ipmviz.storage.labels import SAMPLES
from ipmviz.versions import library_version
from ipmviz.workspace.classifying import evaluating, references, selection
from ipmviz.workspace.library import adding, samples
from ipmviz.workspace.open_run import SMALL_RESULTS, OpenRun
from ipmviz.workspace.results import Request
from ipmviz.workspace.workspace import Workspace


def read_samples(workspace: Workspace, pool: Pool) -> None:
    """From their logs, as any other runs are read."""
    adding.add_paths(workspace, [bundled.folder("sample_logs")], pool, {"collection": SAMPLES}, analyse=True)
    samples.decline_samples(workspace.library)


def records(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """The workspace is one of `read_samples`."""
    library, found = workspace.library, {}
    for run_id in sorted(workspace.runs()["id"]):
        stored = json.loads((library.folder(run_id) / run_files.RECORD).read_bytes())
        log = Path(stored["paths"][0]).relative_to(bundled.folder("sample_logs"))
        found[run_id] = {name: stored[name] for name in run_files.OF_CONTENT} | {"sample": log.as_posix()}
    return found


def of_runs(workspace: Workspace) -> list[Request]:
    runs = [OpenRun.from_library(workspace, run_id) for run_id in workspace.runs()["id"]]
    return [Request(result, (run,)) for run in runs for result in SMALL_RESULTS]


def of_library(workspace: Workspace) -> tuple[Request, Request]:
    """The reference and the default evaluation."""
    chosen = selection.from_library(workspace)
    evaluation = Request(evaluating.evaluate, (chosen, EvaluationSettings()))
    return references.fitting(chosen.nameless(), IDENTIFYING_METHOD), evaluation


def main() -> None:
    """Whatever today's seed has under today's keys is taken over."""
    with tempfile.TemporaryDirectory() as folder:
        workspace, pool = Workspace.at(folder), Pool()
        read_samples(workspace, pool)
        reference, evaluation = of_library(workspace)
        values = {request.token: request.get() for request in of_runs(workspace)}
        values[reference.token] = reference.get(pool)
        (chosen, settings), results = evaluation.arguments, evaluation.get(pool).results.values()
        for key, result in zip(evaluating.method_keys(chosen, settings), results, strict=True):
            workspace.store.write(key, values.setdefault(key, replace(result, shipped=True)))
        values[evaluation.token] = evaluating.assemble(chosen, settings, pool)
        texts = {seed.RECORDS: records(workspace), seed.LIBRARIES: {"scikit-learn": library_version("scikit-learn")}}
        members = {key: codec.dumps(value) for key, value in values.items()}
        seed.write(members | {name: json.dumps(value).encode() for name, value in texts.items()})


if __name__ == "__main__":
    main()

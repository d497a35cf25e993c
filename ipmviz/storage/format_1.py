"""Runs as release 6e94c1f stored them, in today's terms. They stay so on disk unless their log can be read again."""

from dataclasses import replace
from typing import Any

from ipmviz.logs.ipm.versions import Version, true_resources
from ipmviz.model.run import ENTRIES, Capability, Run

_READERS = {
    "Open MPI monitoring": "openmpi",
    "CSV matrix": "matrix",
    "CSV of entries": "table",
    "CSV edge list": "table",
}
_AT_MOST = ENTRIES | {Capability.EXACT_SIZES, Capability.VECTOR_SIZES}


def wrote(facts: dict[str, Any]) -> bool:
    return "lacks" in facts


def facts_today(facts: dict[str, Any]) -> dict[str, Any]:
    """Format 1 listed what a log lacks, and kept nothing but the display name of its format."""
    reader = _READERS.get(facts["format"], "ipm")
    records = _version(facts["format"]).records if reader == "ipm" else _AT_MOST
    unit = "bytes" if reader == "matrix" else ""
    kept = {name: value for name, value in facts.items() if name != "lacks"}
    return kept | {"records": records - set(facts["lacks"]), "reader": reader, "unit": unit}


def run_today(run: Run) -> Run:
    """Regions were known by their labels, and IPM 2's memory and gflop were taken at face value."""
    run = replace(run, regions=run.regions.assign(label=run.regions["region"]))
    if run.facts.reader != "ipm":
        return run
    return replace(run, tasks=true_resources(_version(run.facts.format), run.tasks)[0])


def _version(display_name: str) -> Version:
    return Version(display_name.removeprefix("IPM").strip())

"""A file of accounting as a table of jobs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ipmviz.errors import InputError
from ipmviz.logs.accounting import documents, text
from ipmviz.logs.files.content import Content
from ipmviz.model.jobs import JOBS, NAMES
from ipmviz.model.text import visible

MOST_NAMED = 1000
LONGEST_NAME = 100


@dataclass(frozen=True)
class Accounting:
    """`jobs` has the columns of JOBS. `bad` counts the rows that could not be read, and `problems` names the first."""

    jobs: pa.Table
    bad: int
    problems: tuple[str, ...]


def recognises(content: Content) -> bool:
    return documents.recognises(content.head) or text.first_header(content.head) is not None


def read(content: Content) -> Accounting:
    if documents.recognises(content.head):
        (jobs, bad), noun = documents.read(content), "job"
    else:
        (jobs, bad), noun = _of_text(content), "line"
    problems = [f"{noun} {place}: {bad[place]}" for place in sorted(bad)[:MOST_NAMED]]
    if bad and not len(jobs):
        raise InputError(f"No job in this accounting can be read ({problems[0]}); save sacct's output as it is.")
    if content.cut:
        problems.append("the end: the compressed file is cut off")
    for name in NAMES:
        words = jobs[name].combine_chunks().dictionary_encode()
        clean = pa.array([visible(word)[:LONGEST_NAME] for word in words.dictionary.to_pylist()], pa.string())
        if not clean.equals(words.dictionary):
            jobs = jobs.set_column(JOBS.get_field_index(name), name, clean.take(words.indices))
    return Accounting(jobs, len(bad) + content.cut, tuple(problems))


def _of_text(content: Content) -> tuple[pa.Table, dict[int, str]]:
    if not (parts := text.read(content)):
        return JOBS.empty_table(), {}
    jobs = pa.concat_tables(part.jobs for part in parts)
    if (np.diff(jobs["line"].to_numpy()) < 0).any():
        jobs = jobs.sort_by("line")
    # A job's steps follow its own row.
    owner = np.searchsorted(jobs["line"].to_numpy(), np.concatenate([part.steps for part in parts]))
    if len(owner) and not len(jobs) and not any(part.bad for part in parts):
        raise InputError("Every id in this accounting is a step's, such as 17.0; save sacct's output with its jobs.")
    steps = np.bincount(owner, minlength=len(jobs) + 1)[1:].astype(np.int32)
    jobs = jobs.drop_columns("line").set_column(JOBS.get_field_index("steps"), "steps", pa.array(steps))
    return jobs, {line: why for part in parts for line, why in part.bad.items()}

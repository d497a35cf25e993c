"""Files from a browser wait beside the library, in numbered files, until their batch is added."""

import json
import re
import shutil
from pathlib import Path
from typing import IO

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.files.archives import Member, member_name
from ipmviz.parallel import Pool
from ipmviz.storage.files import private_folder
from ipmviz.workspace.library.adding import Report, add_sources, finding
from ipmviz.workspace.library.samples import restore_samples
from ipmviz.workspace.results import Keep, stored
from ipmviz.workspace.workspace import Workspace

_BATCH = re.compile(r"[0-9a-f]{32}")


def _folder(workspace: Workspace, batch: str) -> Path:
    if not _BATCH.fullmatch(batch):
        raise InputError("That upload is not known; drop the files again.")
    return workspace.library.incoming / f"upload-{batch}"


def receive(workspace: Workspace, batch: str, number: int, name: str, stream: IO[bytes]) -> None:
    """The name is written last, so a file that did not arrive whole is not part of the batch."""
    if not 0 <= number < limits.ARCHIVE_MEMBERS:
        raise InputError(
            f"That is more than {limits.ARCHIVE_MEMBERS:,} files at once; use `ipmviz add` on their folder."
        )
    path = private_folder(_folder(workspace, batch)) / str(number)
    try:
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file, 2**20)
        path.with_suffix(".name").write_text(json.dumps(name[:1000]))
    except BaseException:
        path.unlink(missing_ok=True)
        raise


@stored(Keep.MEMORY)
def add_batch(workspace: Workspace, batch: str, labelled: bool, pool: Pool) -> Report:
    """Logs that are to be identified are not `labelled` by a sheet that came with them."""
    folder, library = _folder(workspace, batch), workspace.library
    try:
        names = sorted(folder.glob("*.name"), key=lambda path: int(path.stem))
        with finding(library, {}, labelled, accounting=True) as finder:
            finder.add_uploads(
                [Member(member_name(json.loads(name.read_text())), name.with_suffix("")) for name in names]
            )
            return add_sources(workspace, finder, {}, pool, {}, analyse=True)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@stored(Keep.MEMORY)
def add_samples(workspace: Workspace, library_state: str, pool: Pool) -> Report:
    """Once for each state of the library."""
    return restore_samples(workspace)

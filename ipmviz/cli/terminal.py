"""Results go to standard output; warnings and progress to standard error."""

import json
import math
import sys
from typing import Any

from ipmviz.model.text import visible

BAD_INPUT, FLAGGED, INTERRUPTED = 2, 3, 130  # exit statuses


def show(text: str) -> None:
    write(text + "\n")


def write(text: str) -> None:
    """No text may move the cursor or retitle the terminal. A nightly job's locale may have no letters beyond ASCII."""
    if not text.replace("\n", "").isprintable():
        text = "\n".join(map(visible, text.split("\n")))
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(text.encode(encoding, "replace").decode(encoding))


def say(text: str) -> None:
    """One line."""
    print(visible(text), file=sys.stderr, flush=True)


def show_table(rows: Any) -> None:
    """A DataFrame of text."""
    rows = rows.map(visible)
    widths = [max([len(str(name)), *map(len, rows[name])]) for name in rows]
    for row in [rows.columns, *rows.itertuples(index=False)]:
        show("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def show_json(value: Any) -> None:
    print(json.dumps(_finite(value), indent=1))


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class ProgressBar:
    """A bar for each stage that takes more than a moment."""

    def __init__(self) -> None:
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if total < 2:
            return
        if done == 0 or self._bar is None or self._bar.desc != stage:
            from tqdm import tqdm

            # In a log file, a line now and then is enough.
            self._bar = tqdm(desc=stage, total=total, unit="", delay=0.5, mininterval=0.2 if sys.stderr.isatty() else 5)
        self._bar.update(done - self._bar.n)
        if done == total:
            self._bar.close()

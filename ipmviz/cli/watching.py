"""The options for folders of logs that `add` and `serve` share, and the loop behind --watch."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import say, show
from ipmviz.errors import RECOVERABLE, InputError, explain
from ipmviz.workers import Progress, Worker

if TYPE_CHECKING:
    from ipmviz.workspace.library.watching import News, Watch

SETTLE_SECONDS = 10
LOOK_SECONDS = 5
# A large folder on a slow file system is listed less often: the pause is this many times as long as the listing.
REST = 10


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--watch",
        action="append",
        default=[],
        type=Path,
        metavar="DIR",
        help="add this folder's logs, and go on adding them as jobs end (repeatable)",
    )
    parser.add_argument(
        "--settle",
        type=shared.between(1, 86400),
        metavar="SECONDS",
        help=f"how long a watched file must stay unchanged before it is read (default: {SETTLE_SECONDS})",
    )
    parser.add_argument(
        "--label-by-folder",
        action="store_true",
        help="take the name of each log's first sub-folder as its code, unless there is a labels.csv",
    )


def watches(arguments: Namespace) -> list["Watch"]:
    if not arguments.watch:
        if arguments.settle:
            raise InputError("--settle applies only to a watched folder; add --watch DIR, or leave it out.")
        return []
    from ipmviz.workspace.library.watching import Watch
    from ipmviz.workspace.workspace import Workspace

    workspace, settle = Workspace.at(arguments.workspace), arguments.settle or SETTLE_SECONDS
    # A folder inside another one is watched as part of it.
    folders = {folder.expanduser().resolve(): folder.expanduser() for folder in arguments.watch}
    return [
        Watch(workspace, folder, settle, shared.labels(arguments), shared.reading(arguments), arguments.label_by_folder)
        for real, folder in folders.items()
        if not folder.is_dir() or folders.keys().isdisjoint(real.parents)
    ]


def forever(arguments: Namespace, watched: list["Watch"]) -> NoReturn:
    try:
        _watch(arguments, watched)
    finally:
        for watch in watched:
            watch.report(watching=False)


def _watch(arguments: Namespace, watched: list["Watch"]) -> NoReturn:
    pause = min(LOOK_SECONDS, (arguments.settle or SETTLE_SECONDS) / 2)
    troubles: dict[Path, str] = {}
    for watch in watched:
        say(f"ipmviz is watching {watch.folder} (Ctrl+C stops it)")
    while True:
        looking = 0.0
        for watch in watched:
            start = time.monotonic()
            for sentence in watch.look():
                say(f"ipmviz: {sentence}")
            looking += time.monotonic() - start
            try:
                for news in watch.take(shared.pool(arguments), time.monotonic()):
                    troubles.pop(watch.folder, None)
                    _tell(news)
            except BrokenPipeError:
                raise
            except RECOVERABLE as error:
                if troubles.get(watch.folder) != explain(error):
                    say(f"ipmviz: {watch.folder}: {explain(error)}")
                troubles[watch.folder] = explain(error)
        time.sleep(max(pause, REST * looking))


@contextmanager
def in_background(arguments: Namespace, watched: list["Watch"]) -> Iterator[None]:
    """In a process of its own, so that a large log neither slows the pages nor takes the server down."""
    if not watched:
        yield
        return
    with closing(Worker()) as worker:
        worker.start(partial(_beside, arguments, watched))
        try:
            yield
        finally:
            for watch in watched:
                watch.report(watching=False)


def _beside(arguments: Namespace, watched: list["Watch"], _: Progress) -> None:
    forever(arguments, watched)


def _tell(news: "News") -> None:
    from ipmviz.views.library import adding as words
    from ipmviz.workspace.library.adding import Status

    shared.say_details(news.report)
    for title in news.left_out:
        say(f"note: {title}: {words.LEFT_OUT}")
    stamp = time.strftime("%Y-%m-%d %H:%M:%S")
    for booked in news.report.booked:
        show(f"{stamp} {words.booked_sentence(booked)}")
    for outcome in news.report.outcomes:
        if outcome.id in news.grown or outcome.status is Status.ADDED:
            show(f"{stamp} {words.watched_sentence(outcome, outcome.id in news.grown)}")
    sys.stdout.flush()

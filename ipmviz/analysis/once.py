"""What several analyses need of one run is worked out once, and forgotten with the run."""

import functools
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from ipmviz.model.run import Run

Result = TypeVar("Result")


def once_per_run(make: Callable[[Run], Result]) -> Callable[[Run], Result]:
    """The result is shared, so nobody may change it. It must not hold the run."""
    made: WeakKeyDictionary[Run, Result] = WeakKeyDictionary()

    @functools.wraps(make)
    def ask(run: Run) -> Result:
        if run not in made:
            made[run] = make(run)
        return made[run]

    return ask

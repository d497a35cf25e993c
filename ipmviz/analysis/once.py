"""What is needed of one run or one summary several times is worked out once, and forgotten with it."""

import functools
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

Subject = TypeVar("Subject")
Result = TypeVar("Result")


def once_for_each(make: Callable[[Subject], Result]) -> Callable[[Subject], Result]:
    """The result is shared, so nobody may change it. It must not hold its subject."""
    made: WeakKeyDictionary[Subject, Result] = WeakKeyDictionary()

    @functools.wraps(make)
    def ask(subject: Subject) -> Result:
        if subject not in made:
            made[subject] = make(subject)
        return made[subject]

    return ask

"""See, compare and identify MPI programs by the messages that their ranks exchange.

These names are the whole public interface; the modules inside the package are not part of it. They are
imported on first use, so that the command line starts quickly.
"""

from typing import TYPE_CHECKING, Any

from ipmviz.errors import InputError

if TYPE_CHECKING:
    from ipmviz.api import (
        compare,
        diagnose,
        evaluate,
        heatmap,
        identify,
        inspect,
        matrix,
        place,
        read,
        runs,
        scaling,
        som,
        workload,
    )

__all__ = [
    "InputError",
    "compare",
    "diagnose",
    "evaluate",
    "heatmap",
    "identify",
    "inspect",
    "matrix",
    "place",
    "read",
    "runs",
    "scaling",
    "som",
    "workload",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'ipmviz' has no attribute {name!r}")
    from ipmviz import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__

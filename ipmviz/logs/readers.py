"""The table of readers, in the order in which they are asked."""

import importlib

from ipmviz.logs.reader import Reader

_MODULES = (
    "ipmviz.logs.recorded",
    "ipmviz.logs.ipm",
    "ipmviz.logs.openmpi",
    "ipmviz.logs.openmpi_joined",
    "ipmviz.logs.otf2_traces",
    "ipmviz.logs.matrix_market",
    "ipmviz.logs.csv_tables",
    "ipmviz.logs.csv_matrix",
)
READERS: dict[str, Reader] = {reader.name: reader for reader in (importlib.import_module(m).READER for m in _MODULES)}

"""The table of readers, in the order in which they are asked."""

import importlib

from ipmviz.logs.reader import Reader

_MODULES = (
    "ipmviz.logs.recorded.reading",
    "ipmviz.logs.ipm.reading",
    "ipmviz.logs.openmpi.reading",
    "ipmviz.logs.openmpi.joined",
    "ipmviz.logs.otf2.reading",
    "ipmviz.logs.paraver.reading",
    "ipmviz.logs.tables.matrix_market",
    "ipmviz.logs.tables.csv_tables",
    "ipmviz.logs.tables.csv_matrix",
)
READERS: dict[str, Reader] = {reader.name: reader for reader in (importlib.import_module(m).READER for m in _MODULES)}

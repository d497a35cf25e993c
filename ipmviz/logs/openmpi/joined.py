"""Recognise the monitoring of all of a job's ranks in one file, which makes a run by itself."""

from ipmviz.logs.files.content import Content
from ipmviz.logs.openmpi import reading as openmpi
from ipmviz.logs.reader import Reader


def recognises(content: Content) -> bool:
    """This is asked only after the reader of one rank's file has declined."""
    return openmpi.START in content.head


READER = Reader("openmpi-joined", recognises, openmpi.read, anywhere=True)

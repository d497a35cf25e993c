"""Read the log of `ipmviz record`, in any of its formats."""

import re

from ipmviz.errors import InputError
from ipmviz.logs.files.content import Content
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.recorded.format_1 import reading as format_1
from ipmviz.logs.recorded.format_2 import reading as format_2
from ipmviz.logs.recorded.format_2.blocks import is_live
from ipmviz.model.run import Run

_FORMATS = {1: format_1.read, 2: format_2.read}
_START = re.compile(rb"ipmviz-record (\d{1,9})\s")


def recognises(content: Content) -> bool:
    return content.head.startswith(b"ipmviz-record ")


def read(log: OpenLog) -> Run:
    log.first.report_to(log.progress)
    version = int(start[1]) if (start := _START.match(log.first.head)) else 1
    if version not in _FORMATS:
        raise InputError(f"The log has format {version}, which this ipmviz does not know; install a newer one.")
    return _FORMATS[version](log)


READER = Reader("recorded", recognises, read, is_live=is_live)

"""Numbers as people type them."""

from urllib.parse import urlencode

import pytest

from ipmviz.dashboard.settings import Settings
from ipmviz.errors import InputError

KINDS = {
    "whole": lambda settings: settings.whole("x", "number", 0, 0, 10**6),
    "share": lambda settings: settings.share("x", "share", 0),
    "percentage": lambda settings: settings.percentage("x", "share", 0, 0.5),
    "size": lambda settings: settings.size("x", 0),
}


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("whole", "10,000", 10_000),
        ("whole", " 10 000 ", 10_000),
        ("whole", "1e4", 10_000),
        ("size", "1,024", 1024),
        ("size", "1,5 KiB", 1536),
        ("size", "4k", 4096),
        ("size", "8 bytes", 8),
        ("share", "5%", 0.05),
        ("share", "0,050", 0.05),
        ("percentage", "5 %", 0.05),
        ("percentage", "5", 0.05),
    ],
)
def test_accepted(kind, text, value):
    assert KINDS[kind](Settings(urlencode({"x": text}))) == value


@pytest.mark.parametrize(
    ("kind", "text"),
    [("whole", "10.000"), ("whole", "1,5"), ("size", "1.024"), ("size", "inf"), ("share", "5"), ("percentage", "60%")],
)
def test_refused(kind, text):
    with pytest.raises(InputError, match=text):
        KINDS[kind](Settings(urlencode({"x": text})))

"""Attributes and text of IPM's almost-XML.

IPM escapes nothing, so an XML parser refuses real logs. Nothing here reads a DTD or fetches anything: only the
five built-in entities and character numbers are replaced.
"""

import html
import math
import re

# The rest of a start tag after its name. Every repeat is bounded, so no input makes it slow.
TAG_REST = rb"""((?:\s+[\w:.-]{1,64}\s*=\s*(?:"[^"]{0,8192}"|'[^']{0,8192}')){0,64})\s*(/?)>"""

ATTRIBUTE = re.compile(rb"""([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_CDATA = re.compile(r"\s*<!\[CDATA\[(.*)\]\]>\s*", re.S)


def attributes(tag: bytes) -> dict[bytes, bytes]:
    return {name: double or single for name, double, single in ATTRIBUTE.findall(tag)}


def text(raw: bytes) -> str:
    """Entities count only in text that is valid XML; anything else reached the file as it was typed."""
    value = raw.decode(errors="replace")
    if "<" in value:
        section = _CDATA.fullmatch(value)
        return (section[1] if section else value).strip()
    if "&" in value and "&" not in _ENTITY.sub("", value):
        value = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
    return value.strip()


def real(raw: bytes | None) -> float:
    """A number, or NaN where it is missing or is not a number."""
    try:
        value = float(raw or b"")
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan

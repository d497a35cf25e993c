"""Text from a log, made fit to show: on one line, without control characters and without secrets."""

import re

MASK = "***"

# Controls, line separators, marks that reorder text, and code points that XML forbids.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# How the name of a secret ends. The recorder has the same rules in record/c/keeper/masking.c.
_NAME = (
    r"(?:(?:password|passwd|passphrase|secret|credential)[\w.-]{0,40}|token|(?:api|access|private)key"
    r"|(?<![a-z0-9])(?:key|pass|pwd|auth))"
)
# A mask may be followed by an escape of `visible`, which a second pass must leave alone.
_VALUE = r"""(?!\*\*\*\\)(?:"[^"]*"\S*|'[^']*'\S*|\S+)"""
_SECRETS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"(://[^\s/:@]{0,200}:)(?!\d+/)\S{1,1000}(?=@)",
        r"(://)[\w.~%-]{20,1000}(?=@)",  # a token in place of a user
        rf"""({_NAME}["']\s?:\s?["'])[^"']{{1,1000}}""",  # as in JSON
        r"""(authorization:\s?(?:bearer|basic|token)\s)[^\s"']{1,1000}""",
        rf"({_NAME}=){_VALUE}",
        rf"""((?<![^\s"'])-[\w.-]{{0,100}}?{_NAME}\s+)(?!--){_VALUE}""",
    )
]


def visible(text: str) -> str:
    r"""With escapes such as `\n`, `\x1b` and `\u202e` in place of the characters that act instead of showing."""
    return _UNSAFE.sub(lambda unsafe: unsafe[0].encode("unicode_escape").decode(), text)


def masked(command: str) -> str:
    """Without the passwords of URLs, and the values of options and variables that are named like secrets."""
    for secret in _SECRETS:
        command = secret.sub(rf"\1{MASK}", command)
    return command

"""Versions that follow from the code, so that no stored result outlives the code that made it.

The version of a function is a hash of its own source and of every function, class and constant of this package that it
names, however indirectly. Comments and docstrings do not count, nor does the module in which something stands.

A module that a table names in a string, such as a reader or a method, is not followed. Whoever picks one from the
table adds its version.
"""

import functools
import hashlib
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ipmviz.bundled import PACKAGE

# These carry data and results to and fro, and decide none.
_CARRIERS = (
    "ipmviz.codec.",
    "ipmviz.errors.",
    "ipmviz.logs.formats.",
    "ipmviz.parallel.",
    "ipmviz.storage.files.",
    "ipmviz.storage.library.",
    "ipmviz.versions.",
    "ipmviz.workers.",
    "ipmviz.workspace.results.",
)
# The libraries whose releases can give another result, by the name under which they are imported. NumPy, pandas and
# their kin only do arithmetic. METIS only proposes orders of the ranks, which our own code then measures.
_LIBRARIES = {"hmmlearn": "hmmlearn", "minisom": "minisom", "sklearn": "scikit-learn"}
# A class of this package offers many results, so only those of its methods count that the package's code names.
_BY_METHOD = "ipmviz.workspace."

_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|[^\n#]*)", re.M)
_STRING_OR_COMMENT = re.compile(
    r"""(?P<before>\A|:\n *)"{3}(?s:.*?)"{3}"""
    r"""|(?P<string>"{3}(?s:.*?)"{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|#.*"""
)
_STATEMENT = re.compile(r"^(?:@.*\n(?:[ )].*\n)*)*\S.*\n(?:[ )\]}].*\n)*", re.M)
_NAME = re.compile(r"(?<![\w.])([A-Za-z_]\w*)(?:\.(\w+))?")
_ATTRIBUTE = re.compile(r"(\w*)\.(?=(\w+))")


@dataclass(frozen=True)
class _Module:
    """`sources` has each top-level name, and methods as `Class.method`. Its other statements have no name."""

    sources: dict[str, str]
    imports: dict[str, str]


@functools.cache
def code_version(*names: str) -> str:
    """Of some modules, functions or methods, by their full names."""
    sources, libraries = _reached(names)
    parts = [*sorted(sources), *(f"{library} {library_version(library)}" for library in sorted(libraries))]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


@functools.cache
def library_version(library: str) -> str:
    """Its first two numbers, or nothing if it is not installed."""
    from importlib import metadata  # slow to import

    try:
        return ".".join(metadata.version(library).split(".")[:2])
    except metadata.PackageNotFoundError:
        return ""


def release(*names: str) -> str:
    """For people: the package's version, and enough of the code's to tell two builds apart."""
    from importlib.metadata import version  # slow to import

    return f"{version('ipmviz')}+{code_version(*names)[:7]}"


def _reached(names: tuple[str, ...]) -> tuple[list[str], set[str]]:
    """The sources and the libraries that these names lead to."""
    waiting = [f"{name}.{own}" for name in names if _file(name) for own in _module(name).sources] + list(names)
    seen, sources, libraries, methods, attributes = set(), [], set(), set(), set()
    while waiting:
        name = waiting.pop()
        if name not in seen and not name.startswith(_CARRIERS):
            seen.add(name)
            source, named, own_methods, own_attributes = _definition(name)
            sources.append(source)
            libraries.add(_LIBRARIES.get(name.partition(".")[0], ""))
            waiting += named
            methods |= own_methods
            attributes |= own_attributes
        if not waiting:
            waiting = [method for method in methods - seen if method.rpartition(".")[2] in attributes]
    return list(filter(None, sources)), libraries - {""}


@functools.cache
def _definition(name: str) -> tuple[str, list[str], set[str], set[str]]:
    """Its source, the full names that it uses, its methods that count only if named, and the attributes it names."""
    home = name
    while home and not _file(home):
        home = home.rpartition(".")[0]
    if not home or home == name:
        return "", [], set(), set()
    module, own = _module(home), name[len(home) + 1 :]
    if own not in module.sources:
        return "", [module.imports[own]] if own in module.imports else [], set(), set()
    source, named = module.sources[own], [f"{home}.", f"{home}.{own.partition('.')[0]}"]
    for head, tail in set(_NAME.findall(source)):
        if target := module.imports.get(head):
            named.append(f"{target}.{tail}" if tail and _file(target) else target)
        elif head in module.sources:
            named.append(f"{home}.{head}")
    methods = {f"{home}.{one}" for one in module.sources if one.startswith(f"{own}.")}
    if not name.startswith(_BY_METHOD):
        return source, named + list(methods), set(), set()
    attributes = {tail for head, tail in _ATTRIBUTE.findall(source) if not _file(module.imports.get(head, ""))}
    return source, named + [method for method in methods if method.endswith("__")], methods, attributes


@functools.cache
def _file(module: str) -> Path | None:
    parts = module.split(".")
    if parts[0] != "ipmviz" or not parts[-1]:
        return None
    path = PACKAGE.joinpath(*parts[1:])
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


@functools.cache
def _module(name: str) -> _Module:
    file = _file(name)
    assert file is not None
    text = _STRING_OR_COMMENT.sub(_code_only, file.read_text("utf-8"))
    sources: dict[str, str] = defaultdict(str)
    for names, statement in _statements("".join(line.rstrip() + "\n" for line in text.split("\n") if line.strip())):
        header, *body = re.split(r"(?<=:\n)", statement, maxsplit=1)
        if re.search(r"^class ", header, re.M):
            sources[names[0]] += header
            for members, source in _statements(textwrap.dedent("".join(body))):
                sources[f"{names[0]}.{members[0]}" if re.search(r"^def ", source, re.M) else names[0]] += source
        elif not _IMPORT.match(statement):
            for one in names:
                sources[one] += statement
    imports = {}
    for package, imported in _IMPORT.findall(text):
        for what, alias in re.findall(r"([\w.]+)(?: as (\w+))?", imported):
            imports[alias or what] = f"{package}.{what}" if package else what
    return _Module(dict(sources), imports)


def _code_only(match: re.Match[str]) -> str:
    """A docstring or a comment goes. Another string stays, on one line."""
    return match["string"].replace("\n", r"\n") if match["string"] else match["before"] or ""


def _statements(code: str) -> Iterator[tuple[list[str], str]]:
    """Each with the names that it defines. The code is formatted, so the indentation tells where one ends."""
    for statement in _STATEMENT.findall(code):
        defined = re.search(r"^(?:def|class) (\w+)|\A(\w+: |(?:\w+(?:, \w+)* = )+)", statement, re.M)
        yield re.findall(r"\w+", defined[1] or defined[2]) if defined else [""], statement

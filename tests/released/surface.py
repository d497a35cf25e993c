"""Everything that a program can see of ipmviz, as a set of lines.

It uses only the public interface, so it runs against any release. To record one, run this in a checkout of it:

    python surface.py REFERENCE_FOLDER > COMMIT.txt
"""

import contextlib
import inspect
import io
import json
import re
import sys
import warnings
from pathlib import Path

import pandas as pd

import ipmviz
from ipmviz.cli import main

ROOT = Path(ipmviz.__file__).parent.parent
NAMED_ROWS = ("quantity", "fact", "method")


def _case(name):
    return str(ROOT / "tests" / "cases" / f"{name}.ipm.xml")


def _sample(name):
    return str(ROOT / "sample_logs" / name.split("-")[0] / f"{name}.ipm.xml.xz")


def _command(*words):
    out = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()):
        try:
            status = main([*map(str, words)])
        except SystemExit as stop:
            status = stop.code
    return status, out.getvalue()


def _functions():
    for name in ipmviz.__all__:
        member = getattr(ipmviz, name)
        if inspect.isclass(member):
            yield f"class {name}({member.__base__.__name__})"
            continue
        for place, parameter in enumerate(inspect.signature(member).parameters.values()):
            where = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else f"{place} {parameter.kind.name}"
            default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
            yield f"function {name}: {parameter.name}{default} ({where})"


def _options():
    for command in re.findall(r"^    (\w+) ", _command("--help")[1], re.M):
        usage = _command(command, "--help")[1].split("\n\n")[0]
        for option, choices in re.findall(r"(?<![\w-])(--?[a-z][\w-]*)(?: \{(.*?)\})?", usage):
            yield from (f"command {command} {option} {choice}".strip() for choice in choices.split(","))


def _table(where, table):
    yield from (f"{where}: column {column}" for column in table)
    for column in NAMED_ROWS:
        if column in table:
            yield from (f"{where}: {column} {value}" for value in table[column])


def _panels(where, panels):
    for key, body in panels.items():
        # A sentence may give way to a figure or a table, but not the other way round.
        yield f"{where}[{key}]" + ("" if isinstance(body, str) else f" is a {type(body).__name__}")
        yield f"{where}[{key}]"
        if isinstance(body, pd.DataFrame):
            yield from _table(f"{where}[{key}]", body)


def _json(where, value):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{where}.{key}"
            if key in ("quantity", "verdict", "kind", "unit"):
                yield f"{where}.{key} = {item}"
            yield from _json(f"{where}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _json(f"{where}[]", item)


def _python(reference, scratch):
    two_hosts = scratch / "two-hosts.xml"
    counter = '<hpm api="PAPI" ><counter name="PAPI_FP_OPS" > 250 </counter></hpm>\n<func name="MPI_Init"'
    text = Path(_case("regions")).read_text().replace(">vm<", ">other<", 2).replace('<func name="MPI_Init"', counter)
    two_hosts.write_text(text.replace('gflop="0.00000e+00"', 'gflop="1.5"'))
    logs = {name: _case(name) for name in ("terse", "partial", "persistent", "collectives")}
    logs |= {"two hosts": two_hosts, "gromacs": _sample("gromacs-water_seppme-np8")}
    logs["monitored"] = ROOT / "tests" / "cases" / "openmpi" / "lulesh-s10-np8"
    for name, log in logs.items():
        yield from _panels(f"inspect({name})", ipmviz.inspect(log))
    for name in ("two hosts", "partial", "terse", "gromacs"):
        yield from _panels(f"compare({name})", ipmviz.compare(logs[name], _case("ring")))
    yield from _table("matrix", ipmviz.matrix(_case("ring")))
    for measure in ("bytes", "messages", "seconds", "mean size", "persistent requests"):
        log = _case("persistent" if measure == "persistent requests" else "ring")
        yield f"heatmap({measure}) is a {type(ipmviz.heatmap(log, measure=measure)).__name__}"
    yield from _panels("som", ipmviz.som(_case("ring"), grid=3, steps=100))
    yield from _panels("evaluate", ipmviz.evaluate(reference, method=["tan", "forest", "ks"]))
    yield from _panels("evaluate(dwarf)", ipmviz.evaluate(reference, method="ks", target="dwarf"))
    yield from _table("identify", ipmviz.identify(_sample("comd-lj-np32"), reference=reference))


def _commands(reference):
    asked = [_sample("comd-lj-np32"), _sample("lulesh-s16-np64"), _case("partial"), _case("terse")]
    identify = ["identify", *asked, "--reference", reference, "--authorised", "comd"]
    _command("add", _case("partial"))
    for words in (
        ["list"],
        ["info", _case("partial")],
        ["compare", _case("ring"), _case("proc-null")],
        ["evaluate", reference, "--method", "ks"],
        identify,
    ):
        status, out = _command(*words, "--json")
        yield f"{words[0]} exits with {status}"
        yield from _json(f"{words[0]} --json ", json.loads(out))
    for words in (["matrix", _case("ring")], [*identify, "--csv"]):
        yield f"{words[0]} prints {_command(*words)[1].splitlines()[0]}"


def surface(reference, scratch):
    with warnings.catch_warnings(action="ignore"):
        return {*_functions(), *_options(), *_python(reference, scratch), *_commands(reference)}


if __name__ == "__main__":
    import os
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        os.environ["IPMVIZ_WORKSPACE"] = folder
        print("\n".join(sorted(surface(sys.argv[1], Path(folder)))))

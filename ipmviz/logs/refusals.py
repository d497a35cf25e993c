"""Files of other profilers: what each one is, and how to get a log that ipmviz reads."""

import re

from ipmviz.logs.files.content import Content

_PAIRS = "save them as a CSV with the header sender,receiver,bytes"
_RECORD = "record the job with `ipmviz record`"
_CUBE = (
    "This is a Cube profile, as Score-P writes it, which ipmviz does not read; rerun with "
    "SCOREP_ENABLE_TRACING=true and supply the folder that holds traces.otf2."
)
_TAU = f"This is a TAU profile, which ipmviz does not read; {_RECORD}, or supply an OTF2 trace of it."
_APS = (
    f"This is a report of Intel APS, which ipmviz does not read; {_RECORD}, or, if `aps-report -x` lists the "
    f"transfers between ranks, {_PAIRS}."
)
# These may come anywhere in a job's output. Each pattern starts with plain text, which makes the search quick.
_REPORTS = {
    rb"##IPMv?[\d#]": "This holds IPM's text banner, which ipmviz does not read; supply the XML log that IPM writes "
    "with IPM_LOG=full.",
    rb"@ mpiP\s": f"This is an mpiP report, which ipmviz does not read; {_RECORD}, or, if the report lists bytes "
    f"between pairs of ranks, {_PAIRS}.",
    rb" templated_functions(?:_\w+)?\s+# Name Calls": _TAU,
    rb"<profile_xml>": _TAU,
    rb"%Time +Exclusive +Inclusive +#Call": _TAU,
    rb"\| Summary information\s+\|-{20}": _APS,
    rb"\| (?:Data Transfers per Rank|Function summary for all [Rr]anks)": _APS,
    rb"<title>[^<]{0,40}Application Performance Snapshot": _APS,
    rb"<cube version=": _CUBE,
    rb" bytes\t\d+ msgs sent": "This is Open MPI's monitoring without its headings, as early versions wrote it, so "
    f"ipmviz cannot tell the program's messages from MPI's own; monitor with Open MPI 4.1, or {_RECORD}.",
}
# A .cubex file is a tar archive with members of these names.
_CUBE_MEMBER = re.compile(rb"(?:anchor\.xml|remapping\.spec|\d+\.(?:data|index))\0")


def is_cube(content: Content) -> bool:
    return content.raw_head[257:262] == b"ustar" and _CUBE_MEMBER.match(content.raw_head) is not None


def advice(content: Content) -> str:
    """Empty unless the content's head comes from a profiler that is known here."""
    if is_cube(content):
        return _CUBE
    return next((message for pattern, message in _REPORTS.items() if re.search(pattern, content.head)), "")

"""Traffic between nodes."""

import math

from ipmviz import units
from ipmviz.analysis.reasons import Reason
from ipmviz.analysis.traffic.binning import FEWER_CELLS, WHOLE, bin_matrix
from ipmviz.analysis.traffic.hosts import NAME_LENGTH, HostTraffic, host_traffic
from ipmviz.analysis.traffic.matrix import MEASURES, REQUESTS, Matrix
from ipmviz.figures.heatmap import matrix_figure
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel, Table, about, empty
from ipmviz.views.run.traffic import MEANINGS, MatrixView, matrix_of
from ipmviz.workspace.open_run import OpenRun

TITLE = "Matrix by host"
MOST_HOSTS = 2048


def hosts_panels(run: OpenRun, view: MatrixView) -> list[Panel]:
    measure = view.measure_of(run)
    matrix = matrix_of(run, measure, view.filter)
    if isinstance(matrix, Reason):
        return [empty(Key.HOST_MATRIX, TITLE, matrix)]
    hosts = host_traffic(run.run, matrix)
    if isinstance(hosts, Reason):
        return [empty(Key.HOST_MATRIX, TITLE, hosts)]
    merged = f"IPM cuts names to {NAME_LENGTH} characters, which can merge nodes." if hosts.names_cut else ""
    if len(hosts.table) == 1:
        return [Panel(TITLE, units.sentences(_one_host(hosts, matrix), merged), wide=True, key=Key.HOST_MATRIX)]
    caption = units.sentences(
        _leaving(hosts, matrix),
        f"{MEANINGS[measure]} between hosts; the diagonal stays on a node.",
        wording.left_out(run.coverage(view.filter)),
        wording.shortfall(matrix.known.sum(), matrix.ranks),
        "Grey rows have no data." if not hosts.matrix.known.all() else "",
        merged,
    )
    grid = bin_matrix(hosts.matrix, measure, cells=FEWER_CELLS)
    picture = matrix_figure(grid, MEASURES[measure].unit, WHOLE, view.look, hosts.table["host"].tolist())
    formats = {"bytes sent": "bytes", "bytes leaving": "bytes", "share leaving": "share"}
    rows, below = hosts.table.head(MOST_HOSTS), ["What each node's ranks send, and how much of it goes to other nodes."]
    if measure == REQUESTS:
        rows = rows.assign(**dict.fromkeys(formats, math.nan))
        below.append("The log does not have the bytes of persistent requests.")
    elif not matrix.known.all():
        below.append(f"{wording.shortfall(matrix.known.sum(), matrix.ranks)} A dash is not known.")
    if len(rows) < len(hosts.table):
        below.append(f"These are the first {len(rows):,} of {len(hosts.table):,} hosts.")
    panels = [
        Panel(
            TITLE,
            picture.update_layout(height=480),
            caption,
            key=Key.HOST_MATRIX,
            settings=(MEANINGS[measure].lower(),),
        ),
        Panel("Hosts", Table(rows, formats), units.sentences(*below), key=Key.HOSTS),
    ]
    return about(panels, run.name, filter=view.filter)


def _one_host(hosts: HostTraffic, matrix: Matrix) -> str:
    name = hosts.table["host"][0]
    if hosts.placed == matrix.ranks:
        return f"All ranks ran on {name}, so no traffic leaves a node."
    return (
        f"The log names the host of {units.ranks_of(hosts.placed, matrix.ranks)}. Those ran on {name}, and how much "
        "traffic leaves that node is unknown."
    )


def _leaving(hosts: HostTraffic, matrix: Matrix) -> str:
    if hosts.placed < matrix.ranks:
        return (
            f"The log names the host of {units.ranks_of(hosts.placed, matrix.ranks)}. Traffic to the others is not "
            "drawn, and the share that leaves a node is unknown."
        )
    if math.isnan(hosts.leaving):
        return ""
    whose = "the bytes" if matrix.known.all() else "the bytes that the ranks with data sent"
    return f"{units.percent(hosts.leaving)} of {whose} leave their node."

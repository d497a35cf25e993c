"""What another order of the ranks would keep inside the nodes."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass, field

from ipmviz import units
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.analysis.traffic.binning import FEWER_CELLS, bin_matrix
from ipmviz.analysis.traffic.hosts import NAME_LENGTH, between_nodes, names_cut
from ipmviz.analysis.traffic.placement import Placement
from ipmviz.errors import InputError
from ipmviz.figures.heatmap import Look
from ipmviz.figures.placement import placement_figure
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel
from ipmviz.views.run.rank_orders import order_file
from ipmviz.workspace.open_run import OpenRun

TITLE = "Placement"
MOST_PER_NODE = 2**20


@dataclass(frozen=True)
class Order:
    """`before` and `after` are the shares of the bytes that leave a node, and `node` is each rank's new node."""

    before: float
    after: float
    ranks_per_node: int
    summary: str
    node: list[int] = field(repr=False)
    _placement: Placement = field(repr=False, compare=False)

    def file(self, format: str, hosts: str | Sequence[str] = ()) -> str:
        """The text of a `rankfile`, `slurm` or `cray` file. `hosts` names the new job's nodes."""
        return order_file(format, self._placement.node, self._placement.cores, hosts, self._placement.hosts)


def order_of(run: OpenRun, ranks_per_node: int | None) -> Order:
    if ranks_per_node is not None:
        if not isinstance(ranks_per_node, numbers.Integral) or not 1 <= ranks_per_node <= MOST_PER_NODE:
            raise InputError(
                f"A node cannot have {ranks_per_node!r} ranks; give a whole number from 1 to {MOST_PER_NODE:,}."
            )
        ranks_per_node = int(ranks_per_node)
    placement = run.placement(ranks_per_node)
    if isinstance(placement, Reason):
        raise InputError(_declined(run, placement))
    summary = _summary(run, placement)
    node = placement.node.tolist()
    return Order(placement.before, placement.after, placement.ranks_per_node, summary, node, placement)


def placement_panel(run: OpenRun, ranks_per_node: int | None = None, look: Look = Look()) -> Panel:  # noqa: B008
    placement = run.placement(ranks_per_node)
    if isinstance(placement, Reason):
        return Panel(TITLE, _declined(run, placement), wide=True, key=Key.PLACEMENT)
    if placement.nodes == 1:
        return Panel(TITLE, _summary(run, placement), wide=True, key=Key.PLACEMENT)
    orders = {f"{_present(placement).capitalize()}: {units.percent(placement.before)} leave": placement.present}
    if placement.after < placement.before:
        orders[f"The new order: {units.percent(placement.after)} leave"] = placement.node
    grids = {
        title: bin_matrix(between_nodes(run.matrix(), node), "bytes", cells=FEWER_CELLS)
        for title, node in orders.items()
    }
    caption = units.sentences(
        _summary(run, placement), "The diagonal stays on a node. The measure and the filters do not apply here."
    )
    settings = (f"{units.plural(placement.ranks_per_node, 'rank')} per node",)
    return Panel(TITLE, placement_figure(grids, look), caption, True, Key.PLACEMENT, (run.name,), settings)


def _declined(run: OpenRun, reason: Reason) -> str:
    if reason.why is Why.OUTWEIGHED:
        return units.sentences(wording.sentence(reason), wording.left_out(run.coverage()))
    if reason.why is not Why.RANKS_MISSING:
        return wording.sentence(reason)
    return (
        f"The log has the messages of {units.ranks_of(run.overview().ranks_with_entries, run.facts.ranks)}, and an "
        "order made from those could be worse than the present one; record all ranks."
    )


def _present(placement: Placement) -> str:
    return "the log's own order" if placement.hosts else "the plain order"


def _summary(run: OpenRun, placement: Placement) -> str:
    cut = placement.hosts and names_cut(run.facts, placement.hosts)
    merged = f"IPM cuts host names to {NAME_LENGTH} characters, which can merge nodes; check the ranks per node."
    if placement.nodes == 1:
        alone = (
            f"All {run.facts.ranks:,} ranks {'ran' if placement.hosts else 'fit'} on one node, so no bytes leave it. "
            "Give a smaller number of ranks per node to plan for several nodes."
        )
        return units.sentences(alone, merged if cut else "")
    pairs = run.matrix().pairs
    volume = pairs["bytes"][pairs["sender"] != pairs["receiver"]].astype(float).sum()
    most = "" if placement.nodes * placement.ranks_per_node == run.facts.ranks else "up to "
    return units.sentences(
        f"On {placement.nodes:,} nodes of {most}{units.plural(placement.ranks_per_node, 'rank')}, "
        f"{units.percent(placement.before)} of the {units.size(volume)} that the ranks send each other leave their "
        f"node in {_present(placement)}.",
        f"A new order brings that down to {units.percent(placement.after)}. That saves bytes on the network; only a "
        "trial shows whether it saves time."
        if placement.after < placement.before
        else "No better order was found for these bytes.",
        wording.left_out(run.coverage()),
        merged if cut else "",
    )

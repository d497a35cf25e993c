"""How much of a run's traffic its matrix holds, so that nothing is concluded from a small part of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.profile.calls import rank_calls
from ipmviz.analysis.traffic.matrix import Matrix
from ipmviz.analysis.traffic.volumes import calls_with_transfers
from ipmviz.model.calls import COLLECTIVES, EQUAL_BLOCKS, UNNAMED_COLLECTIVE, has_blocks, of_kind, plain_form
from ipmviz.model.run import Capability, Run, WarningKind

# With these, an unknown part of the messages is missing; with the second kind, it is between the wrong ranks.
_MISSING = (WarningKind.PERSISTENT, WarningKind.UNKNOWN_CALL)
MISDIRECTED = (WarningKind.LOCAL_RANKS, WarningKind.INTERCOMMUNICATOR)
NEARLY_ALL = 0.99


@dataclass(frozen=True)
class Coverage:
    """Bytes of the ranks with entries. The matrix holds `seen`, and leaves out from `least` to `most`.

    `most` is infinite where the log sets no bound. `blocks` is the part of `most` in all-to-all and neighbourhood
    collectives, which the matrix of another format would hold. `calls` are the collectives that are left out, the
    largest first, and `warnings` are the other causes.
    """

    seen: float = 0
    least: float = 0
    most: float = 0
    blocks: float = 0
    calls: tuple[str, ...] = ()
    warnings: tuple[WarningKind, ...] = ()

    @property
    def misdirected(self) -> bool:
        return any(kind in MISDIRECTED for kind in self.warnings)

    @property
    def shares(self) -> tuple[float, float]:
        """The least and the most of all traffic that the matrix can have between the right ranks."""
        least, most = (self.seen / (self.seen + rest) if rest else 1.0 for rest in (self.most, self.least))
        return 0.0 if self.misdirected else least, most

    @property
    def whole(self) -> bool:
        return self.shares[0] >= NEARLY_ALL

    @property
    def lacks_blocks(self) -> bool:
        """Whether another format's matrix of the same job could hold clearly more."""
        return self.blocks > (1 - NEARLY_ALL) * self.seen


def coverage(run: Run, matrix: Matrix, filter: Filter = EVERYTHING) -> Coverage:
    """`matrix` is of the same filter."""
    warned = {warning.kind for warning in run.warnings}
    # IPM drops the entries that do not fit its table. A log with exact sizes only merges them.
    dropping = () if Capability.RECEIVED_SIZES in run.facts.records else (WarningKind.TABLE_FULL,)
    missing = [kind for kind in (*_MISSING, *dropping) if kind in warned]
    if lacks_some_messages(run):
        missing.append(WarningKind.PARTIAL)
    left_out = dict(sorted(_left_out(run, filter), key=lambda call: call[1][::-1], reverse=True))
    return Coverage(
        float(matrix.pairs["bytes"].to_numpy(float).sum()),
        sum(least for least, _ in left_out.values()),
        math.inf if missing else sum(most for _, most in left_out.values()),
        sum(most for call, (_, most) in left_out.items() if has_blocks(call)),
        tuple(call for call, (_, most) in left_out.items() if most),
        (*missing, *(kind for kind in MISDIRECTED if kind in warned)),
    )


def lacks_some_messages(run: Run) -> bool:
    """Whether the log is partial although it has every rank. Where ranks are missing, `Matrix.known` says so."""
    return any(warning.kind is WarningKind.PARTIAL for warning in run.warnings) and bool(run.known.all())


def _left_out(run: Run, filter: Filter) -> Iterator[tuple[str, tuple[float, float]]]:
    """Each collective that is not in the matrix, with the least and the most bytes that it can have moved."""
    by_rank = rank_calls(replace(run, entries=run.entries[of_kind(run.entries["call"], *COLLECTIVES)]), filter)
    rows = by_rank.table[of_kind(by_rank.table["call"], *COLLECTIVES) & run.known[by_rank.table["rank"]]]
    in_matrix = calls_with_transfers(run)
    for call, volume, logged in rows.groupby("call")[["bytes", "logged"]].sum(skipna=False).itertuples():
        # Each of these blocks reaches all ranks of a communicator, whose size no entry gives.
        to_all = plain_form(call) in EQUAL_BLOCKS or "allgather" in call.lower()
        most = logged * run.facts.ranks if to_all else volume
        if call not in in_matrix:
            yield call, (0.0 if math.isnan(logged) else logged, math.inf if math.isnan(most) else most)
    if UNNAMED_COLLECTIVE in in_matrix and not filter.calls:
        volume = float((run.transfers["bytes"] * run.transfers["count"]).sum())
        yield UNNAMED_COLLECTIVE, (volume, volume)

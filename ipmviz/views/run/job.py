"""One run in words: its pattern, its facts, its regions and its counters."""

import math
from datetime import UTC, datetime

import pandas as pd

from ipmviz import units
from ipmviz.analysis.profile import calls, resources
from ipmviz.analysis.reasons import Reason, Why, terse
from ipmviz.analysis.traffic.matrix import INSIDE_COLLECTIVES, REQUESTS
from ipmviz.model.evidence import ThreadRole
from ipmviz.model.run import Capability, WarningKind
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel, Table, about
from ipmviz.workspace.open_run import OpenRun


def pattern_sentence(run: OpenRun) -> str:
    if terse(run.warnings):
        return ""
    glance, pattern = run.overview(), run.pattern()
    text = "collectives only: no messages between ranks" if glance.collectives_only else pattern.text
    if run.matrix(measure=glance.measures[0]).pairs.empty and Capability.CALLS not in run.facts.records:
        return wording.sentence(Reason(Why.NO_MESSAGES_RECORDED, run.facts.format))
    if glance.ranks_with_entries < run.facts.ranks:
        text = f"as far as the ranks with data show, {text}"
    covered, measure = run.coverage(), glance.measures[0]
    partial = not (covered.whole or covered.misdirected or glance.collectives_only or measure == INSIDE_COLLECTIVES)
    where = "in the matrix" if partial and measure != REQUESTS else "between ranks"
    return units.sentences(
        f"{text[0].upper()}{text[1:]}.",
        "" if math.isnan(pattern.share) else f"This explains {units.percent(pattern.share)} of the {measure} {where}.",
        f"The matrix of bytes leaves out {wording.omitted(covered)}." if partial else "",
    )


def groups_sentence(run: OpenRun) -> str:
    """About the largest group that makes other calls than most ranks do."""
    groups = run.groups().to_dict("records")
    if len(groups) < 2:
        return ""
    size, ranks, also, never = groups[1].values()
    who = f"Rank {ranks} differs from most" if size == 1 else f"{size:,} ranks ({ranks}) differ from most"
    how = ", but ".join(part for part in (also and f"also {also}", never and f"no {never}") if part)
    return units.sentences(f"{who}: {how}.", f"There are {len(groups)} groups in all." if len(groups) > 2 else "")


def headline(run: OpenRun) -> str:
    glance, ranks = run.overview(), run.facts.ranks
    parts = [units.plural(ranks, "rank") + (f" on {units.plural(glance.hosts, 'host')}" if glance.hosts else "")]
    if glance.wall > 0:
        whose = (
            "" if glance.ranks_in_log == ranks else f" (of the {units.plural(glance.ranks_in_log, 'rank')} in the log)"
        )
        parts.append(f"{units.duration(glance.wall)} wall time, {units.percent(glance.mpi_share)} in MPI{whose}")
    return " · ".join([*parts, run.facts.format])


def _resources(run: OpenRun) -> list[tuple[str, str, str]]:
    tasks, threads = run.run.tasks, run.run.threads
    rows = []
    if len(own := threads.loc[threads["role"] != ThreadRole.MPI, "rank"].value_counts()):
        count = f"{own.min():,}" if own.min() == own.max() else f"{own.min():,} to {own.max():,}"
        rows.append(("threads", f"{count} per rank", ""))
    if (read := tasks["bytes_read"].sum()) + (written := tasks["bytes_written"].sum()):
        amounts = f"{units.size(read)} read, {units.size(written)} written"
        rows.append(
            ("file I/O", f"{amounts}, {units.duration(tasks['io'].mean())} per rank on average", "without MPI-IO")
        )
    return rows


def job_facts(run: OpenRun) -> pd.DataFrame:
    """Columns: fact, value, note."""
    facts, glance, matrix = run.facts, run.overview(), run.matrix()

    def covering(count: int) -> str:
        return "" if count == facts.ranks else f"of {units.ranks_of(count, facts.ranks)}"

    rows = [
        ("command", facts.command, ""),
        ("ending", facts.ending, ""),
        ("executable", facts.executable, ""),
        ("build id", facts.build, ""),
        ("MPI", facts.mpi, ""),
        ("libraries", units.listing(filter(None, facts.libraries.split(",")), 8) if facts.libraries else "", ""),
        ("user", facts.user, ""),
        ("job", facts.job, f"step {facts.step}" if facts.step else ""),
        ("machine", facts.machine, ""),
        ("started", f"{datetime.fromtimestamp(facts.started, UTC):%Y-%m-%d %H:%M:%S} UTC" if facts.started else "", ""),
        ("format", facts.format, ""),
        ("ranks", f"{facts.ranks:,}", ""),
        ("hosts", f"{glance.hosts:,}" if glance.hosts else "", ""),
    ]
    if glance.wall > 0:
        mpi = f"{units.duration(glance.mpi)} per rank on average ({units.percent(glance.mpi_share)})"
        rows.append(("wall time", units.duration(glance.wall), covering(glance.ranks_in_log)))
        rows.append(("MPI time", mpi, covering(glance.ranks_in_log)))
    rows += _resources(run)
    known = glance.ranks_with_entries
    rows.append(("entries", f"{len(run.run.entries):,}", covering(known) if known else ""))
    lost = any(warning.kind is WarningKind.PERSISTENT for warning in run.warnings)

    def add_traffic(fact: str, amount: float, text: str, *notes: str) -> None:
        """Where all of it went by persistent requests, 0 would be false."""
        besides = "without persistent requests, whose volume the log lacks" if lost and amount else ""
        missing = "the log lacks the volume of persistent requests" if lost and not amount else ""
        rows.append((fact, "unknown" if missing else text, ", ".join(filter(None, [*notes, besides, missing]))))

    if known:
        add_traffic("pairs", len(matrix.pairs), f"{len(matrix.pairs):,}", covering(known))
    for fact, total, column, text in (
        ("messages", "messages", "count", units.number),
        ("bytes sent", "bytes", "bytes", units.size),
    ):
        sent = calls.sent(run.run, matrix.total(total), column)
        source = "from IPM's totals, which count sends to MPI_PROC_NULL too" if sent.from_totals else ""
        if sent.ranks:
            add_traffic(fact, sent.amount, text(sent.amount), covering(sent.ranks), source)
    if known and not (covered := run.coverage()).whole and not covered.misdirected:
        share = f"{units.share_range(*covered.shares)} of the traffic"
        rows.append(("in matrix", share, f"without {wording.omitted(covered)}"))
    return pd.DataFrame([row for row in rows if row[1]], columns=["fact", "value", "note"])


def job_panels(run: OpenRun) -> list[Panel]:
    facts, regions = job_facts(run), resources.region_table(run.run)
    shortfall = wording.shortfall(run.overview().ranks_in_log, run.facts.ranks)
    table = Table(facts if (facts["note"] != "").any() else facts.drop(columns="note"))
    caption = units.sentences("An entry counts a rank's calls with one name, size, peer and region.", run.facts.caption)
    panels = [Panel("Job", table, caption, wide=len(regions) < 2, key=Key.JOB)]
    if len(regions) > 1:
        caption = (
            "Of the ranks that entered a region, the wall time is the longest and the MPI time is the mean. A region "
            "includes those inside it."
        )
        table = Table(regions, {"wall time": "seconds", "MPI time": "seconds"})
        panels.append(Panel("Regions", table, units.sentences(caption, shortfall), key=Key.REGIONS))
    counters = resources.counter_table(run.run)
    body = (
        Table(counters) if len(counters) else "The log has no hardware counters; only IPM, built with PAPI, gives them."
    )
    caption = units.sentences("Totals and means over ranks.", shortfall)
    return about([*panels, Panel("Hardware counters", body, caption, wide=True, key=Key.COUNTERS)], run.name)

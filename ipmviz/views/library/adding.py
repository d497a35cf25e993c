"""What came of adding runs, in words."""

from collections.abc import Mapping

from ipmviz.storage.accounting import Ledger
from ipmviz.units import listing, plural, sentences
from ipmviz.workspace.library.adding import Outcome, Report, Status
from ipmviz.workspace.library.ledgers import Booked

_STATUSES = {Status.ADDED: "added", Status.KNOWN: "already in the library", Status.FAILED: "failed"}
MOST_ROWS_NAMED = 10
LEFT_OUT = "This log stays out because its run was deleted; `ipmviz add` brings it back."


def report_sentence(report: Report) -> str:
    parts = [
        f"{report.count(status)} {text}"
        for status, text in _STATUSES.items()
        if report.count(status) or (status is Status.ADDED and not report.booked)
    ]
    if report.skipped:
        parts.append(f"{plural(report.skipped, 'other file')} skipped")
    counts = ", ".join(parts) + "." if parts else ""
    if len(report.booked) > 1:
        rows = sum(one.ledger.jobs for one in report.booked if one.is_new)
        return sentences(counts, f"Took {plural(rows, 'row')} of jobs from {len(report.booked):,} files of accounting.")
    return sentences(counts, *map(booked_sentence, report.booked))


def booked_sentence(booked: Booked) -> str:
    if not booked.is_new:
        return f"The accounting in {booked.ledger.title} is already in the library."
    return f"Took the accounting of {plural(booked.ledger.jobs, 'job')} from {booked.ledger.title}."


def bad_rows(ledger: Ledger) -> str:
    more = f"; and {ledger.bad - MOST_ROWS_NAMED:,} more" if ledger.bad > MOST_ROWS_NAMED else ""
    rows = plural(ledger.bad, "bad row is", "bad rows are")
    return f"{ledger.title}: {rows} left out ({'; '.join(ledger.problems[:MOST_ROWS_NAMED])}{more})."


def report_notes(report: Report) -> list[str]:
    notes = [bad_rows(one.ledger) for one in report.booked if one.ledger.bad]
    if codes := report.new_codes:
        notes.append(f"{listing(codes)} {'is a new code' if len(codes) == 1 else 'are new codes'} in this library.")
    if relabelled := sum(bool(outcome.replaced) for outcome in report.outcomes):
        notes.append(f"Labels were replaced on {plural(relabelled, 'run')}.")
    if kept := sum(bool(outcome.ignored) for outcome in report.outcomes):
        notes.append(f"Your corrections were kept on {plural(kept, 'run')}.")
    return notes


def outcome_sentence(outcome: Outcome) -> str:
    if outcome.labels is None or outcome.problem:
        return outcome.problem
    label = f", as {outcome.labels.code}" if outcome.labels.code else ""
    return sentences(f"{_STATUSES[outcome.status]}{label}.", label_changes(outcome))


def watched_sentence(outcome: Outcome, grown: bool) -> str:
    assert outcome.labels is not None
    if grown:
        return f"Replaced {outcome.labels.name}, because its log has grown."
    return f"Added {outcome.labels.name}{f', as {outcome.labels.code}' if outcome.labels.code else ''}."


def label_changes(outcome: Outcome) -> str:
    now = vars(outcome.labels) if outcome.labels else {}
    return sentences(
        *(f"Its {field} changed from {old} to {now[field] or 'none'}." for field, old in outcome.replaced.items()),
        *(
            f"Its {field} stays {now[field] or 'empty'}, as you set it, although it came with {offered}."
            for field, offered in outcome.ignored.items()
        ),
    )


def folders_sentence(codes: Mapping[str, str]) -> str:
    """`codes` are the names of the runs' sub-folders, by id."""
    names = sorted(set(codes.values()))
    runs = f"{plural(len(codes), 'run')} with no code {'is' if len(codes) == 1 else 'are'}"
    return f"{runs} from the {'folder' if len(names) == 1 else 'folders'} {listing(names)}."

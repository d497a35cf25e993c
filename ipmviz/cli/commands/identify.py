from argparse import ArgumentParser, Namespace

from ipmviz.classify.methods.table import IDENTIFYING_METHOD, METHODS, check_method
from ipmviz.cli import options as shared
from ipmviz.cli.commands.authorise import codes_in
from ipmviz.cli.terminal import BAD_INPUT, FLAGGED, say, show_json, show_table, write
from ipmviz.errors import InputError

ABOUT = "say which code ran; the exit status is 3 if a run is unknown or not authorised"


def options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "logs", nargs="+", metavar="LOG", help=f"{shared.LOG}; a folder or an archive stands for its logs"
    )
    parser.add_argument(
        "--reference", metavar="DIR", help="a folder of labelled logs to compare with (default: the library)"
    )
    parser.add_argument(
        "--method", default=IDENTIFYING_METHOD, help=f"one of {', '.join(METHODS)} (default: %(default)s)"
    )
    parser.add_argument(
        "--authorised",
        action="append",
        default=[],
        metavar="CODES",
        help="the codes that may run, separated by commas (default: those of `ipmviz authorise`)",
    )
    parser.add_argument(
        "--false-alarms",
        type=float,
        default=0.075,
        metavar="RATE",
        help="the share of runs of known codes that may be flagged as unknown (default: %(default)s)",
    )
    output = parser.add_mutually_exclusive_group()
    for name in ("json", "csv"):
        output.add_argument(f"--{name}", action="store_true", help=f"print {name.upper()}")
    shared.add_reading(parser)
    shared.add_parallel(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.analysis.reasons import Reason
    from ipmviz.classify.identification.reference import Policy, Verdict
    from ipmviz.logs.tables.sheets import write_csv
    from ipmviz.views.classifying import identification as views
    from ipmviz.views.wording import sentence
    from ipmviz.workspace.classifying.identifying import identify_logs
    from ipmviz.workspace.workspace import Workspace

    policy = Policy(arguments.false_alarms, codes_in(arguments.authorised))
    if arguments.authorised and not policy.authorised:
        raise InputError("--authorised names no code; name some, or leave it out.")
    identification = identify_logs(
        Workspace.at(arguments.workspace),
        arguments.logs,
        arguments.reference,
        check_method(arguments.method),
        policy,
        shared.pool(arguments),
        shared.reading(arguments),
    )
    for note in views.notes(identification):
        say(f"note: {note}")
    for answer in identification.answers:
        if isinstance(answer.outcome, Reason):
            say(f"declined: {answer.file}: {sentence(answer.outcome)}")
            continue
        for warning in answer.warnings:
            say(f"warning: {answer.file}: {warning.kind}: {warning.message}")
    if arguments.json:
        show_json(views.as_json(identification))
    elif arguments.csv:
        write(write_csv(views.verdict_rows(identification)))
    else:
        show_table(views.verdicts_table(identification).as_text())
        if families := views.families_sentence(identification):
            say(f"note: {families}")
    verdicts = {answer.verdict for answer in identification.answers}
    if verdicts & {Verdict.UNKNOWN, Verdict.NOT_AUTHORISED}:
        return FLAGGED
    return BAD_INPUT if Verdict.DECLINED in verdicts else 0

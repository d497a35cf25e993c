from argparse import ArgumentParser, Namespace

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import say, show, show_json

ABOUT = "fit laws to the runs of one code at several rank counts, and predict a larger run"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("logs", nargs="+", metavar="LOG", help=shared.LOG)
    parser.add_argument("--predict", type=shared.between(2, 10**8), metavar="RANKS", help="the rank count to predict")
    shared.add_json(parser)
    shared.add_reading(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.analysis.measures import TIMED
    from ipmviz.units import sentences
    from ipmviz.views.scaling import laws
    from ipmviz.workspace.comparing.series import Member

    def member(log: str) -> Member:
        opened = shared.open_log(arguments, log)
        shared.warn(opened)
        return Member.of(opened)

    study = laws.Study.of(map(member, dict.fromkeys(arguments.logs)), arguments.predict)
    for note in laws.notes(study):
        say(f"note: {note}")
    if arguments.json:
        show_json(study.as_json())
        return 0
    show(f"P is the rank count: {', '.join(map(str, study.series.ranks))}.")
    if study.predict:
        show(laws.INTERVALS)
    show(f"\n{laws.summary(study)}\n")
    for measure in laws.QUANTITIES:
        if measure == TIMED[0] and study.shared_cores:
            show("\nThe ranks shared cores, so the rest means little.")
        show(sentences(laws.law_sentence(study, measure), laws.prediction_sentence(study, measure)))
    return 0

from argparse import ArgumentParser, Namespace

from ipmviz import units
from ipmviz.classify.methods.table import DEFAULT_METHODS, METHODS
from ipmviz.cli import options as shared
from ipmviz.cli.terminal import say, show, show_json, show_table

ABOUT = "measure how well the classifiers name labelled runs, by cross-validation"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="DIR", help="a folder of labelled logs (default: the library)")
    parser.add_argument(
        "--method",
        action="append",
        help=f"{', '.join(METHODS)} or all (repeatable; default: {units.listing(DEFAULT_METHODS)})",
    )
    parser.add_argument(
        "--protocol",
        choices=["held-out", "hard", "paper"],
        default="held-out",
        help="test whole runs on unseen inputs; on unseen kinds of input and unseen codes; or single entries, as the "
        "paper did (default: %(default)s)",
    )
    parser.add_argument(
        "--target", choices=["code", "dwarf"], default="code", help="what to predict (default: %(default)s)"
    )
    parser.add_argument(
        "--folds", type=int, choices=[5, 10], default=5, help="the number of folds (default: %(default)s)"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the folds and the samples (default: %(default)s)")
    by_entries = units.listing(name for name, method in METHODS.items() if method.judges_entries)
    parser.add_argument("--bias-variance", action="store_true", help=f"also give the bias and variance of {by_entries}")
    shared.add_json(parser)
    shared.add_parallel(parser)


def run(arguments: Namespace) -> int:
    import pandas as pd

    from ipmviz.classify.evaluation.results import PROTOCOLS, EvaluationSettings
    from ipmviz.views.classifying.evaluation import methods_table, unseen_table
    from ipmviz.workspace.classifying import evaluating, selection
    from ipmviz.workspace.workspace import Workspace

    asked = arguments.method or DEFAULT_METHODS
    methods = tuple(METHODS if "all" in asked else dict.fromkeys(asked))
    settings = EvaluationSettings(
        methods, arguments.protocol, arguments.target, arguments.folds, arguments.seed, arguments.bias_variance
    )
    pool = shared.pool(arguments)
    chosen = selection.to_evaluate(Workspace.at(arguments.workspace), arguments.folder, pool)
    evaluation = evaluating.evaluate(chosen, settings, pool)
    for note in evaluation.notes:
        say(f"note: {note}")
    if arguments.json:
        show_json(evaluation.as_json())
        return 0
    scores = {f"{method} F1": evaluation.per_class(method)["f1"] for method in methods}
    show_table(pd.DataFrame(scores).map(units.score).rename_axis(settings.target).reset_index())
    show(f"\n{units.plural(len(evaluation.runs), 'run')}, protocol {settings.protocol}. {PROTOCOLS[settings.protocol]}")
    show_table(methods_table(evaluation).as_text())
    if unseen := unseen_table(evaluation):
        show("")
        show_table(unseen.as_text())
    return 0

"""The results of a cross-validation."""

import pandas as pd

from ipmviz import units
from ipmviz.classify.results import Evaluation
from ipmviz.figures import evaluation as figures
from ipmviz.figures.graphs import tan_figure
from ipmviz.views.panels import Panel, Table


def methods_table(evaluation: Evaluation) -> Table:
    rows = [
        (
            method,
            evaluation.f1(method),
            result.unit,
            evaluation.within_dwarf(method),
            result.bias,
            result.variance,
            result.seconds,
        )
        for method, result in evaluation.results.items()
    ]
    table = pd.DataFrame(rows, columns=["method", "F1", "tested", "errors in dwarf", "bias²", "variance", "time"])
    table = table.astype({"bias²": float, "variance": float}).dropna(axis="columns", how="all")
    if (table["tested"] == "runs").all():
        table = table.drop(columns="tested")
    formats = dict.fromkeys(["F1", "bias²", "variance"], "score") | {"errors in dwarf": "share", "time": "seconds"}
    return Table(table, formats)


def methods_panel(evaluation: Evaluation) -> Panel:
    table = methods_table(evaluation)
    average = "Weighted" if evaluation.settings.protocol == "paper" else "Macro"
    caption = f"{average} F1 over {evaluation.settings.folds} folds. Time is for fitting and scoring all folds."
    if "errors in dwarf" in table.rows:
        caption += " Errors in dwarf is the share that name another code of the same dwarf."
    if "variance" in table.rows:
        caption += " Bias and variance are Kohavi and Wolpert's, over entries."
    return Panel("Methods", table, caption)


def confusion_panel(evaluation: Evaluation, method: str, shares: bool = False) -> Panel:
    what = f"Each row's {'shares' if shares else 'counts'} of {evaluation.results[method].unit}; the diagonal is right."
    caption = what + " Boxes enclose the codes of one dwarf." * (evaluation.settings.target == "code")
    return Panel(f"Confusion matrix of {method}", figures.confusion_figure(evaluation, method, shares), caption)


def cell_panel(evaluation: Evaluation, method: str, truth: int, predicted: int) -> Panel:
    names, unit = evaluation.classes["name"], evaluation.results[method].unit
    runs = evaluation.cell(method, truth, predicted)
    title = f"{names[truth]} named correctly" if truth == predicted else f"{names[truth]} taken for {names[predicted]}"
    columns = ["id", "name", "input", *(["count"] if unit == "entries" else [])]
    return Panel(
        title, Table(runs[columns].rename(columns={"count": unit})) if len(runs) else "No run is in this cell."
    )


def per_class_panel(evaluation: Evaluation) -> Panel:
    target, classes = evaluation.settings.target, evaluation.classes
    table = classes.set_index("name")[["dwarf"] if target == "code" else []]
    for score, title in (("f1", "F1"), ("precision", "precision"), ("recall", "recall")):
        for method in evaluation.results:
            table[f"{method} {title}"] = evaluation.per_class(method)[score]
    table = table.rename_axis(target).reset_index()
    caption = "Precision is how often a name given is right; recall, how often a class gets its own name."
    return Panel(f"Scores by {target}", Table(table, dict.fromkeys(table, "score")), caption, wide=True)


def mistakes_panel(evaluation: Evaluation, method: str) -> Panel:
    scores, title = evaluation.per_class(method), f"Mistakes of {method}"
    rows = [
        (
            name,
            recall,
            ", ".join(
                f"{other} {units.percent(share)}"
                for other, share in evaluation.mistaken_for(method, name).head(5).items()
            ),
        )
        for name, recall in scores["recall"][scores["recall"] < 1].sort_values(kind="stable").items()
    ]
    if not rows:
        return Panel(title, "There are none: every tested run got its own name.")
    table = pd.DataFrame(rows, columns=[evaluation.settings.target, "recall", "mistaken for"])
    return Panel(title, Table(table, {"recall": "score"}), "The hardest first.")


def detail_panels(evaluation: Evaluation, method: str) -> list[Panel]:
    target = evaluation.settings.target
    caption = (
        f"A curve a {target} against all others; its point is where the classifier stands, and the top left is ideal."
    )
    panels = [
        Panel(
            f"F1 by {target}",
            figures.f1_figure(evaluation),
            "The methods side by side, in the order of the confusion matrix.",
            wide=True,
        ),
        per_class_panel(evaluation),
        mistakes_panel(evaluation, method),
        Panel(f"ROC of {method}", figures.roc_figure(evaluation, method), caption),
    ]
    if result := evaluation.results.get("tan"):
        caption = (
            "The class is a parent of every feature; blue edges are the learned tree, with their "
            "conditional mutual information."
        )
        panels.append(Panel("TAN graph", tan_figure(result.learned), caption))
    if result := evaluation.results.get("forest"):
        panels.append(
            Panel(
                "Feature importances",
                figures.importance_figure(result.learned),
                "Of the forest, averaged over the folds.",
            )
        )
    return panels

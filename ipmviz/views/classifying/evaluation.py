"""The results of a cross-validation."""

from dataclasses import replace

import pandas as pd

from ipmviz import units
from ipmviz.classify.evaluation.results import Evaluation
from ipmviz.figures import evaluation as figures
from ipmviz.figures.graphs import network_figure, trees_figure
from ipmviz.views.keys import Key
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
    return Table(table, formats, {"tested": "tested on", "errors in dwarf": "errors within the dwarf"})


def _about(evaluation: Evaluation, panel: Panel) -> Panel:
    settings, runs = evaluation.settings, evaluation.runs
    subject = f"{units.plural(len(runs), 'run')} of {units.plural(runs['code'].nunique(), 'code')}"
    how = f"{settings.protocol} protocol", f"by {settings.target}", f"{settings.folds} folds", f"seed {settings.seed}"
    return replace(panel, subject=(subject,), settings=how)


def methods_panel(evaluation: Evaluation) -> Panel:
    table, settings = methods_table(evaluation), evaluation.settings
    mean = "weighted by their sizes" if settings.protocol == "paper" else "each counting the same"
    caption = [
        f"F1 runs from 0 to 1, which is perfect. It is the mean over the {settings.target}s, {mean}.",
        f"Time is for fitting and scoring all {settings.folds} folds.",
    ]
    if "errors in dwarf" in table.rows:
        caption.append("An error is within the dwarf if it names another code of the same class of algorithm.")
    if "variance" in table.rows:
        caption.append("Bias and variance are Kohavi and Wolpert's, over entries.")
    return _about(evaluation, Panel("Methods", table, units.sentences(*caption), key=Key.METHODS))


def unseen_table(evaluation: Evaluation) -> Table | None:
    """None unless the evaluation left out whole codes."""
    rows = [
        (method, unseen.named, unseen.accepted, unseen.flagged, unseen.dwarf_given, unseen.dwarf_right)
        for method, result in evaluation.results.items()
        if (unseen := result.unseen)
    ]
    headings = {
        "named": "known runs named",
        "accepted": "named and accepted",
        "flagged": "unknown runs flagged",
        "dwarf given": "runs given a dwarf",
        "dwarf right": "of those, right",
    }
    table = pd.DataFrame(rows, columns=["method", *headings])
    return Table(table, dict.fromkeys(headings, "share"), headings) if rows else None


def unseen_panels(evaluation: Evaluation) -> list[Panel]:
    table = unseen_table(evaluation)
    caption = (
        "A known run is tested with its kind of input left out of training, and an unknown run with its whole code "
        "left out. The threshold is set for the default share of false alarms, without the code that is tested."
    )
    return [_about(evaluation, Panel("What to expect of Identify", table, caption, True, Key.UNSEEN))] if table else []


def _dwarf_panels(evaluation: Evaluation, method: str) -> list[Panel]:
    if (unseen := evaluation.results[method].unseen) is None:
        return []
    rows, headings = unseen.dwarfs[["dwarf", "runs", "runs right", "codes", "codes right"]], {"dwarf": "dwarf given"}
    caption = "How often the dwarf that Identify would call likely, if the code were unknown, is the one in the label."
    body = Table(rows, headings=headings) if len(rows) else "No run with a dwarf label would be given one."
    return [Panel(f"Dwarfs of unknown codes, by {method}", body, caption, True, Key.UNSEEN_DWARFS_OF.format(method))]


def confusion_panel(evaluation: Evaluation, method: str, shares: bool = False) -> Panel:
    target, unit = evaluation.settings.target, evaluation.results[method].unit
    caption = units.sentences(
        f"A row shows which names the {unit} of one {target} were given, as {'shares' if shares else 'counts'}. The "
        "diagonal holds the correct ones.",
        "A box encloses the codes of one dwarf, which is a class of algorithm." if target == "code" else "",
    )
    counts = evaluation.confusion(method)
    values = counts.div(counts.sum(axis=1), axis=0) if shares else counts
    corner = f"true {target} \\ predicted {target} ({f'fraction of the row’s {unit}' if shares else unit})"
    panel = Panel(
        f"Confusion matrix of {method}",
        figures.confusion_figure(evaluation, method, shares),
        caption,
        key=Key.CONFUSION_OF.format(method),
        data=Table(values.rename_axis(corner).reset_index()),
    )
    return _about(evaluation, panel)


def cell_panel(evaluation: Evaluation, method: str, truth: int, predicted: int) -> Panel:
    names, unit = evaluation.classes["name"], evaluation.results[method].unit
    runs = evaluation.cell(method, truth, predicted)
    columns = ["id", "name", "input", *(["count"] if unit == "entries" else [])]
    body = Table(runs[columns], headings={"count": unit}) if len(runs) else "No run is in this cell."
    return _about(evaluation, Panel(figures.cell_name(names[truth], names[predicted]), body))


def per_class_panel(evaluation: Evaluation) -> Panel:
    target, classes = evaluation.settings.target, evaluation.classes
    table = classes.set_index("name")[["dwarf"] if target == "code" else []]
    for score, title in (("f1", "F1"), ("precision", "precision"), ("recall", "recall")):
        for method in evaluation.results:
            table[f"{method} {title}"] = evaluation.per_class(method)[score]
    table = table.rename_axis(target).reset_index()
    caption = (
        f"Precision is how often a name is right when it is given. Recall is how often a {target} gets its own name."
    )
    return Panel(
        f"Scores by {target}", Table(table, dict.fromkeys(table, "score")), caption, True, Key.SCORES_BY.format(target)
    )


def mistakes_panel(evaluation: Evaluation, method: str) -> Panel:
    scores, title = evaluation.per_class(method), f"Mistakes of {method}"
    key = Key.MISTAKES_OF.format(method)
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
        return Panel(title, "There are none: every tested run got its own name.", key=key)
    table = pd.DataFrame(rows, columns=[evaluation.settings.target, "recall", "mistaken for"])
    return Panel(title, Table(table, {"recall": "score"}), "The hardest to name come first.", key=key)


def detail_panels(evaluation: Evaluation, method: str) -> list[Panel]:
    target = evaluation.settings.target
    caption = f"One curve per {target}, against all the others. A point marks the classifier; the top left is ideal."
    panels = [
        *_dwarf_panels(evaluation, method),
        Panel(
            f"F1 by {target}",
            figures.f1_figure(evaluation),
            "The methods side by side, in the order of the confusion matrix.",
            wide=True,
            key=Key.F1_BY.format(target),
        ),
        per_class_panel(evaluation),
        mistakes_panel(evaluation, method),
        Panel(
            f"ROC curves of {method}", figures.roc_figure(evaluation, method), caption, key=Key.ROC_OF.format(method)
        ),
    ]
    for name in evaluation.results:
        panels += _learned_panels(evaluation, name)
    return [_about(evaluation, panel) for panel in panels]


def _learned_panels(evaluation: Evaluation, method: str) -> list[Panel]:
    """Importances, one network, or one tree per class: whichever the method has."""
    learned, target = evaluation.results[method].learned, evaluation.settings.target
    if learned.empty:
        return []
    if (learned["parent"] == "").all():
        caption = f"How much {method} relies on each feature, averaged over the folds."
        return [Panel("Feature importances", figures.importance_figure(learned), caption, key=Key.IMPORTANCES)]
    key = Key.GRAPH_OF.format(method.upper())
    if (learned["class"] < 0).all():
        caption = (
            "The class is a parent of every feature. The blue edges were learned, and each has the bits per entry "
            "by which it improves the method's measure of fit."
        )
        return [Panel(f"The network that {method} learned", network_figure(learned), caption, key=key)]
    first = learned[learned["fold"] == learned["fold"].min()]
    edges = (first["parent"] + " → " + first["feature"]).groupby(first["class"]).agg(", ".join)
    table = pd.DataFrame({target: evaluation.classes["name"][edges.index], "edges": edges})
    caption = f"Each {target} has a tree of its own. An edge says how many of the first fold's trees join two features."
    return [
        Panel(f"The trees that {method} learned", trees_figure(first), caption, key=key),
        Panel(f"The tree of each {target}", Table(table), "In the first fold.", key=Key.TREES_OF.format(method)),
    ]

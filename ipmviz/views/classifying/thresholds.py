"""The measured worth of the threshold behind the verdicts."""

import pandas as pd

from ipmviz import units
from ipmviz.classify.identification.calibration import RATES
from ipmviz.figures.evaluation import trade_off_figure
from ipmviz.views.panels import Panel, Table
from ipmviz.workspace.classifying.identifying import Identification


def threshold_panels(identification: Identification) -> list[Panel]:
    calibration, rate, codes = identification.calibration, identification.policy.false_alarms, identification.codes
    curve = pd.DataFrame([calibration.measured(one) for one in RATES], columns=["false alarms", "caught"])
    alarms, caught = calibration.measured(rate)
    unseen = "rank counts" if identification.doubts.single_input_codes == codes else "kinds of input"
    caption = (
        "The reference's codes were left out, a few at a time. At this setting, which is the red point, "
        f"{units.percent(caught)} of their runs were then flagged as unknown. So were {units.percent(alarms)} of the "
        f"runs of known codes on {unseen} that the reference had not seen."
    )
    slipped = calibration.by_code(rate).query("caught < runs")
    table = pd.DataFrame(
        {
            "code": [codes[code] for code in slipped["code"]],
            "runs": slipped["runs"],
            "not flagged": slipped["runs"] - slipped["caught"],
            "mistaken for": [codes[code] for code in slipped["taken for"]],
        }
    )
    body = (
        Table(table.sort_values("not flagged", ascending=False))
        if len(table)
        else "None: every code was flagged when it was left out."
    )
    subject = (f"a reference of {units.plural(len(calibration.labels), 'run')} of {units.plural(len(codes), 'code')}",)
    below = "With their code left out of the reference, these runs passed for another code."
    return [
        Panel(
            "False alarms against unknown runs caught",
            trade_off_figure(curve, (alarms, caught)),
            caption,
            subject=subject,
        ),
        Panel("Codes that slip through", body, below, subject=subject),
    ]

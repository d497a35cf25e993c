"""Whether the nearest code's dwarf says anything about a code that was never seen."""

import numpy as np
import pandas as pd

from ipmviz.classify.identification.calibration import Calibration

LEAST_RIGHT = 0.6
# With many dwarfs and few codes, one would reach that share by luck. So it must be reached with this certainty.
CERTAINTY = 0.9


def track_record(calibration: Calibration, dwarfs: list[str]) -> pd.DataFrame:
    """By the dwarf that was named for the runs of left-out codes. `dwarfs` are those of the codes, or empty.

    Columns: dwarf, runs, runs right, codes, codes right, trusted.
    """
    from scipy.special import betaincinv  # a saved reference is used without it

    names = np.array(dwarfs, object)
    runs = pd.DataFrame({"code": calibration.labels, "dwarf": names[calibration.left_out.argmax(axis=1)]})
    runs = runs.assign(right=runs["dwarf"] == names[calibration.labels])[names[calibration.labels] != ""]
    by_code = runs[runs["dwarf"] != ""].groupby(["dwarf", "code"])["right"].agg(["size", "sum", "any"]).astype(int)
    sums = {
        "runs": ("size", "sum"),
        "runs right": ("sum", "sum"),
        "codes": ("any", "size"),
        "codes right": ("any", "sum"),
    }
    table = by_code.groupby("dwarf").agg(**sums)
    # The runs of one code stand or fall together, so the certainty comes from the codes.
    at_least = betaincinv(table["codes right"] + 1, table["codes"] - table["codes right"] + 1, 1 - CERTAINTY)
    return table.assign(trusted=np.minimum(at_least, table["runs right"] / table["runs"]) >= LEAST_RIGHT).reset_index()

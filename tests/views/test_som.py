"""The calls of a map can be told apart."""

from scipy.spatial.distance import pdist

from ipmviz.analysis.learning.som import SomSettings
from ipmviz.figures.colours import call_colour, oklab
from ipmviz.model.calls import KINDS, plain_form
from ipmviz.parallel import Pool
from ipmviz.views.classifying.som import map_panel
from ipmviz.workspace import exploring
from ipmviz.workspace.open_run import OpenRun
from tests.support import sample


def test_no_two_calls_look_alike():
    just_noticeable = 0.02
    assert pdist(oklab([call_colour(call) for call in set(map(plain_form, KINDS))])).min() > 2.5 * just_noticeable


def test_each_call_of_the_key_has_its_number_on_a_unit_of_its_own(workspace):
    run = OpenRun.from_argument(workspace, sample("gromacs-water_seppme-np16"))
    som = exploring.som([run], SomSettings(10, 500, 0), Pool(1))
    calls, marks = som.layers["call"].astype(int), map_panel(som, ["run"]).body.layout.shapes
    assert len(marks) == len(set(calls.flat)) > 3
    for mark in marks:
        assert mark.name == f"{mark.label.text} {som.calls[calls[mark.y0, mark.x0]].removeprefix('MPI_')}"

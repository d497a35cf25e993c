"""The terms that the pages use. docs/glossary.md has the same definitions."""

from dash import html

TERMS = {
    "rank": "One process of an MPI job, known by its number.",
    "call": "An MPI function, such as MPI_Isend.",
    "entry": "One line of a log. It counts a rank's calls with one name, size, peer and region.",
    "region": "A part of a program that its author has marked with MPI_Pcontrol.",
    "site": "A call at one place in the code, with the calls that led there.",
    "stretch": "The program's own code between two sites.",
    "run": "One job, as its log records it.",
    "code": "The program that a run ran, such as LAMMPS.",
    "input": "The problem that a run solved. Runs of one input may differ in their number of ranks.",
    "dwarf": "A class of algorithm with a typical pattern of communication, such as Structured Grids.",
    "reference": "The labelled runs that a new run is compared with.",
    "fingerprint": "A run's calls, small message sizes and shape of traffic, as one list of numbers.",
    "U-matrix": "A picture of how much each unit of a self-organizing map differs from its neighbours.",
}


def words(*terms: str) -> html.Dl:
    """For the foot of a page's side bar."""
    return html.Dl([html.Div([html.Dt(term), html.Dd(TERMS[term])]) for term in terms], className="terms")

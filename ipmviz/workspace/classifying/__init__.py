"""Evaluations and verdicts, on the runs of a library or a folder."""

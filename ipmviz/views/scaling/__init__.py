"""The panels of a series of runs."""

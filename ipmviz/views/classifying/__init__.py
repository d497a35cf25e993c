"""Evaluations, verdicts and maps."""

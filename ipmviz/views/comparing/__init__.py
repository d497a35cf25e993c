"""The panels of two runs."""

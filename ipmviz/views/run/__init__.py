"""The panels of one run."""

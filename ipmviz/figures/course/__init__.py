"""Figures of where in the code and when."""

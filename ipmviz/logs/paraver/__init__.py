"""Extrae's traces for Paraver."""

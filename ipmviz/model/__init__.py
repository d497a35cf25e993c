"""A run in memory, whatever format it came from."""

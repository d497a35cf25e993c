"""IPM's XML log."""

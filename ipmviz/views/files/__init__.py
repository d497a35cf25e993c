"""Reports and pictures as files."""

"""The only importer of Dash."""

"""Which code a run was, or that it is none of the known ones."""

"""Several runs set against each other."""

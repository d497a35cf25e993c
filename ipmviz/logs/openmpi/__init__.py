"""Open MPI's monitoring."""

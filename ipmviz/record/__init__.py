"""Record an MPI job: build the recorder with the user's MPI, and run a command under it."""

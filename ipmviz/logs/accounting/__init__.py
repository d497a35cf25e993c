"""The output of Slurm's sacct. It describes many jobs, and is no run."""

"""The Workload page and its report: what ran on the machine, what was wasted, and what to fix first."""

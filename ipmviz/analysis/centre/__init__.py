"""Many jobs together: what the scheduler charged, and which run belongs to which job."""

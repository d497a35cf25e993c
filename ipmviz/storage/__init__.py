"""The library, which keeps the runs and labels, and the cache, which can be thrown away."""

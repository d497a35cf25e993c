"""The checks that need call sites and a time axis, and so can say where and when."""

"""The log of `ipmviz record`."""

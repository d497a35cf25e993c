"""The second format of `ipmviz record`: one block of tables per node. docs/log-format.md describes it."""

"""The first format of `ipmviz record`: one section per rank, written when the job had finished."""

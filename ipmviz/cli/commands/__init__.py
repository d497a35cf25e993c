"""One module per command, with `ABOUT`, `options(parser)` and `run(arguments)`.

`--help` imports them all, so each imports what is slow inside `run`.
"""

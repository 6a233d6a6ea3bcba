"""One module for each command, named after it.

A module has a `PURPOSE` and a `USAGE` for the help, `add_options(parser)`, and `run(options)`, which returns an
`Outcome`. The parser imports them all, so they import NumPy, pandas and the library only inside their functions.
"""

COMMANDS = [
    "rank",
    "classify",
    "regress",
    "tag",
    "predict",
    "suggest",
    "label",
    "evaluate",
    "graph",
]

"""The command line."""

import gc
from collections.abc import Sequence

from propagule.cli.options import make_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    parser = make_parser()
    options = parser.parse_args(arguments)
    if options.command is None:
        parser.print_help()
        return 0
    from propagule.cli.run import run

    if arguments is not None:
        return run(options)
    # The process is ours. Searching the imported libraries for garbage would take a quarter of a small job's time.
    gc.set_threshold(500_000)
    status = run(options)
    gc.freeze()
    return status

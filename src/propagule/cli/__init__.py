"""The command line."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from functools import partial

from propagule.cli.parser import make_parser


def script() -> int:
    """The installed command. After a success it skips freeing the imported libraries, a twentieth of a small job."""
    succeeded = False
    atexit.register(lambda: succeeded and os._exit(0))  # It comes first, so the libraries' own handlers run before it.
    status = main()
    sys.stdout.flush()
    succeeded = status == 0
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    parser = make_parser()
    options = parser.parse_args(arguments)
    if options.command is None:
        parser.print_help()
        return 0
    from propagule.cli.run import own_process, perform, run

    if arguments is None:
        own_process()

    def demonstrate() -> None:
        from propagule.cli.demo import demo

        demo(options.folder, options.threads)

    command = demonstrate if options.command == "demo" else partial(perform, options, on_screen=sys.stdout.isatty())
    if arguments is not None:
        return run(command)
    # The process is ours. Searching the imported libraries for garbage would take a quarter of a small job's time.
    gc.set_threshold(500_000)
    status = run(command)
    gc.freeze()
    return status

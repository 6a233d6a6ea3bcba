"""The command line."""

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

    return run(options)

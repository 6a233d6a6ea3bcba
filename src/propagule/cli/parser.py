"""The parser of the whole command line."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from propagule.cli.commands import COMMANDS
from propagule.cli.options import add_data, add_reading, add_threads, input_file, output_file, table_file

EXAMPLES = """examples:
  propagule demo
  propagule rank     --graph edges.csv --seeds seeds.txt -o ranking.csv
  propagule rank     --features accounts.csv --graph payments.csv --seeds fraud.csv --why
  propagule rank     --graph interactions.csv --scores deseq2.csv --significance
  propagule classify --graph edges.csv --labels labels.csv -o labels-out.csv
  propagule classify --features table.csv --label-column species -o labels-out.csv
  propagule regress  --features houses.csv --label-column price -o prices.csv
  propagule tag      --graph edges.csv --labels functions.csv -o tags.csv
  propagule predict  --model model.npz --features new.csv -o new-out.csv
  propagule label    --features messages.csv -o labels.csv
  propagule suggest  --features embeddings.npy --rows messages.csv --count 20 -o to-label.csv
  propagule evaluate --graph edges.csv --labels truth.csv
  propagule graph    --features table.csv -o graph.npz

Run propagule COMMAND --help for the options of a command."""


class _Once(argparse.Action):
    """Store a value, and refuse a second one, which would silently replace it."""

    def __call__(self, parser: argparse.ArgumentParser, options: Any, values: Any, flag: str | None = None) -> None:
        if self.dest in options.passed and getattr(options, self.dest) != values:
            parser.error(f"{'/'.join(self.option_strings)} is given twice, and takes one value. Keep one")
        options.passed |= {self.dest}
        setattr(options, self.dest, values)


class _OnceOrNot(argparse.BooleanOptionalAction):
    """An option and its negation, of which only one may be given."""

    def __call__(self, parser: argparse.ArgumentParser, options: Any, values: Any, flag: str | None = None) -> None:
        earlier = getattr(options, self.dest)
        super().__call__(parser, options, values, flag)
        if earlier is not None and earlier != getattr(options, self.dest):
            parser.error(f"{'/'.join(self.option_strings)} is given twice, both ways. Keep one")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self.register("action", None, _Once)
        self.register("action", argparse.BooleanOptionalAction, _OnceOrNot)
        self.set_defaults(passed=frozenset())

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {message}. See {self.prog} --help.\n")

    def options_of_type(self, *types: Any) -> list[str]:
        return [action.dest for action in self._actions if action.type in types]


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *ignored: Any, **others: Any) -> None:
        from importlib.metadata import version

        print(f"propagule {version('propagule')}")
        parser.exit()


def make_parser() -> argparse.ArgumentParser:
    """The parser of every command."""
    parser = _Parser(
        prog="propagule",
        description="Rank or label a network or a table from a few labels, some of them wrong.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"propagule.cli.commands.{name}")
        command = commands.add_parser(
            name,
            help=module.PURPOSE,
            description=f"{module.PURPOSE.capitalize()}. A COLUMN is a name, a position from 1, or 'last'.",
            usage=f"%(prog)s {module.USAGE} [options]",
            prog=f"propagule {name}",
        )
        if getattr(module, "OWN_DATA", False):
            module.add_options(command)
        else:
            add_data(command)
            module.add_options(command)
            add_reading(command)
        add_threads(command)
        command.set_defaults(
            job=module.run,
            input_options=["graph", *command.options_of_type(input_file)],
            output_options=command.options_of_type(output_file, table_file),
            table_options=command.options_of_type(table_file),
        )
    demo = commands.add_parser("demo", help="write example files and run on them", prog="propagule demo")
    demo.add_argument("folder", nargs="?", type=Path, default="propagule-demo", help="default: %(default)s")
    add_threads(demo)
    return parser

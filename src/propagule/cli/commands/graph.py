"""`propagule graph`."""

from argparse import ArgumentParser, Namespace

from propagule.cli.options import OUTPUT
from propagule.cli.outcome import Outcome
from propagule.errors import InputError

PURPOSE = "build a graph once and save it for the other commands"
USAGE = "(--graph FILE | --features FILE) -o FILE"


def add_options(command: ArgumentParser) -> None:
    """The options of this command alone."""
    command.add_argument_group("output").add_argument("-o", "--output", **OUTPUT, required=True, help="a .npz file")


def run(options: Namespace) -> Outcome:
    """Build a graph with its neighbours, ready to be saved."""
    from propagule.cli.inputs import load

    if options.output.suffix != ".npz":
        raise InputError(f"Cannot write {options.output}: a graph is saved as .npz.")
    data = load(options)
    graph = data.graph(data.labels(needed=False))
    if graph.features is not None:  # Search now, where Ctrl-C can abandon it.
        _ = graph.features.full.neighbours, graph.features.compact.neighbours
    return Outcome(files={"output": graph.save})

"""`propagule suggest`."""

from argparse import ArgumentParser, Namespace

import propagule
from propagule.cli.options import add_known, add_output, positive
from propagule.cli.outcome import GLIMPSE, Outcome
from propagule.progress import logger, stage

PURPOSE = "choose the nodes that are most worth labelling next"
USAGE = "(--graph FILE | --features FILE)"


def add_options(command: ArgumentParser) -> None:
    """The options of this command alone."""
    add_known(command, seeds=False, labels=True)
    add_output(command, report=False)("--count", type=positive, default=20, metavar="N", help="default: %(default)s")


def run(options: Namespace) -> Outcome:
    """Choose nodes to label, and lay them out for a spreadsheet."""
    import pandas as pd

    from propagule.cli.findings import own_columns, with_names
    from propagule.cli.inputs import load
    from propagule.ids import TEXT, locate
    from propagule.io.rounds import name_beside_results

    data = load(options)
    labels = data.labels(needed=False)
    graph = data.graph(labels)
    if len(labels.passed):
        logger.info(f"Left blank before, so not suggested again: {len(labels.passed):,}.")
    with stage("Choosing"):
        chosen = propagule.suggest(graph, labels.by_id(graph.nodes), options.count, skip=graph.nodes[labels.passed])
    rows = locate(graph.nodes, chosen)
    table = pd.DataFrame({"node": graph.nodes[rows], "label": pd.array([None] * len(rows), dtype=TEXT)})
    table = with_names(table, data.directory)
    for name, values in own_columns(data, rows).items():
        table[name_beside_results(name, table.columns)] = values
    logger.info(f"Fill in the column 'label' for these {len(rows):,} nodes, and pass the file back with --labels.")
    return Outcome(table, table.drop(columns="label").iloc[: 5 * GLIMPSE, :6])

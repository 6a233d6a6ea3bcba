"""`propagule suggest`."""

from argparse import ArgumentParser, Namespace

import propagule
from propagule.cli.options import add_known, add_output, positive
from propagule.cli.outcome import GLIMPSE, Outcome
from propagule.cli.tasks import add_task, load_labels
from propagule.progress import logger, quietly, stage

PURPOSE = "choose the nodes that are most worth labelling next"
USAGE = "(--graph FILE | --features FILE)"


def add_options(command: ArgumentParser) -> None:
    """The options of this command alone."""
    add_task(add_known(command, seeds=False, labels=True))
    add_output(command, report=False)("--count", type=positive, default=20, metavar="N", help="default: %(default)s")


def run(options: Namespace) -> Outcome:
    """Choose nodes to label, and lay them out for a spreadsheet."""
    import pandas as pd

    from propagule.cli.findings import with_names, with_own_columns
    from propagule.cli.inputs import load
    from propagule.ids import TEXT, locate
    from propagule.io.inputs.rounds import PROPOSED
    from propagule.io.outputs.table import write_table

    data = load(options)
    labels = load_labels(options, data, needed=False)
    graph = data.graph(labels)
    known = labels.by_id(graph.nodes)
    if len(labels.passed):
        logger.info(f"Left blank before, so not suggested again: {len(labels.passed):,}.")
    with stage("Choosing"):
        chosen = propagule.suggest(graph, known, options.count, skip=graph.nodes[labels.passed], task=options.task)
    rows = locate(graph.nodes, chosen)
    table = pd.DataFrame({"node": graph.nodes[rows], "label": pd.array([None] * len(rows), dtype=TEXT)})
    table = with_names(table, data.directory)
    files = {}
    if options.output is not None and options.output.suffix.lower() == ".xlsx" and options.task in (None, "classes"):
        classes = sorted(labels.values.unique().to_pylist())
        if len(classes) > 1:  # In a column of its own, so that only what a person chose is read back.
            with stage("Proposing labels"), quietly():
                table[PROPOSED] = pd.array(propagule.classify(graph, known).labels[rows], dtype=TEXT)
        files["output"] = lambda path: write_table(table, path, choices={"label": classes})
    table = with_own_columns(table, data, options.output, rows)
    logger.info(f"Fill in the column 'label' for these {len(rows):,} nodes, and pass the file back with --labels.")
    return Outcome(table, table.drop(columns="label").iloc[: 5 * GLIMPSE, :6], files)

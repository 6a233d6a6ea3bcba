"""`propagule regress`."""

from argparse import ArgumentParser, Namespace

import propagule
from propagule.cli.options import add_known, add_output
from propagule.cli.outcome import GLIMPSE, Outcome
from propagule.cli.saving import add_saving, check_saving, model_file
from propagule.progress import logger, stage

PURPOSE = "predict a number for every node from a few values"
USAGE = "(--graph FILE | --features FILE) (--labels FILE | --label-column COLUMN)"


def add_options(command: ArgumentParser) -> None:
    """The options of this command alone."""
    add_known(command, seeds=False, labels=True)
    add = add_output(command)
    add_saving(add)
    add("--keep-columns", action="store_true", help="add the columns of the features or rows")


def run(options: Namespace) -> Outcome:
    """Predict every node's value."""
    import numpy as np

    from propagule.cli.findings import NAMED, describe_evidence, report_file, titles, with_names, with_own_columns
    from propagule.cli.inputs import load
    from propagule.ids import locate

    data = load(options)
    labels = data.labels(needed=True, as_classes=False)
    graph = data.graph(labels)
    check_saving(options, graph)
    with stage("Predicting"):
        result = propagule.regress(graph, labels.by_id(graph.nodes))
    blank = np.isnan(result.values)
    unanswered = f" Unanswered, having no path to a value: {blank.sum():,}." * bool(blank.any())
    logger.info(
        f"Values predicted: {(~blank & ~result.given).sum():,}.{unanswered} R² on hidden values: {result.r2:.2f}."
    )
    if doubted := result.doubted:
        pairs = zip(titles(doubted[:NAMED], data.directory), locate(graph.nodes, doubted[:NAMED]), strict=True)
        worst = ", ".join(f"{name} ({result.values[at]:.7g}, expected {result.expected[at]:.7g})" for name, at in pairs)
        logger.info(f"Doubtful values: {len(doubted):,} of {len(result.trust):,}. Least trusted: {worst}.")
    describe_evidence(result)
    table = with_names(result.to_frame(), data.directory)
    glimpse = table.iloc[np.argsort(result.given, kind="stable")[:GLIMPSE]].drop(columns=["given", "trust", "expected"])
    if options.keep_columns:
        table = with_own_columns(table, data, options.output)
    return Outcome(table, glimpse, model_file(options, result) | report_file(options, graph, result, data))

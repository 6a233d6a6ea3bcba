"""`propagule tag`."""

from argparse import ArgumentParser, Namespace

import propagule
from propagule.cli.options import add_known, add_output
from propagule.cli.outcome import GLIMPSE, Outcome
from propagule.cli.saving import add_saving, check_saving, model_file
from propagule.progress import logger, stage

PURPOSE = "give every node any number of tags, from the tags of a few"
USAGE = "(--graph FILE | --features FILE) --labels FILE"


def add_options(command: ArgumentParser) -> None:
    """The options of this command alone."""
    add_known(command, seeds=False, labels=True)
    add = add_output(command)
    add_saving(add)
    add("--probabilities", action="store_true", help="add a column for each tag")
    add("--keep-columns", action="store_true", help="add the columns of the features or rows")


def run(options: Namespace) -> Outcome:
    """Tag every node."""
    import numpy as np
    import pandas as pd

    from propagule.cli.findings import NAMED, describe_evidence, report_file, titles, with_names, with_own_columns
    from propagule.cli.inputs import load

    data = load(options)
    labels = data.labels(needed=True, several=True)
    graph = data.graph(labels)
    check_saving(options, graph)
    with stage("Tagging"):
        result = propagule.tag(graph, labels.by_id(graph.nodes))
    others, blank = ~result.given, ~result.probabilities.any(axis=1)
    unanswered = f" Unanswered, having no path to a listed node: {blank.sum():,}." if blank.any() else ""
    logger.info(
        f"Tags: {len(result.classes):,}. Unlisted nodes with a tag that is likelier than not: "
        f"{result.marks[others].any(axis=1).sum():,} of {others.sum():,}.{unanswered}"
    )
    if doubted := result.doubted:
        worst = ", ".join(titles(doubted[:NAMED], data.directory))
        logger.info(f"Doubtful lists: {len(doubted):,} of {len(result.trust):,}. Least trusted: {worst}.")
    describe_evidence(result)
    table = with_names(result.to_frame(), data.directory)
    surest = np.lexsort((-table["confidence"], result.given))[:GLIMPSE]
    glimpse = table.iloc[surest].drop(columns=["given", "trust", "missing"])
    if options.probabilities:
        table = table.join(pd.DataFrame(result.probabilities, columns=[f"p_{name}" for name in result.classes]))
    if options.keep_columns:
        table = with_own_columns(table, data, options.output)
    return Outcome(table, glimpse, model_file(options, result) | report_file(options, graph, result, data))

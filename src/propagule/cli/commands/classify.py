"""`propagule classify`."""

import argparse
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import propagule
from propagule.cli.exports import obs_file
from propagule.cli.options import SEVERAL, add_known, add_output, given, positive
from propagule.cli.outcome import GLIMPSE, Outcome
from propagule.cli.saving import add_saving, check_saving, model_file
from propagule.errors import InputError
from propagule.options import chosen_options
from propagule.progress import advise, logger, stage

if TYPE_CHECKING:
    from propagule import Labelling
    from propagule.io.inputs.names import Directory

PURPOSE = "label every node from a few labels"
USAGE = "(--graph FILE | --features FILE) --labels FILE"


def add_options(command: ArgumentParser) -> None:
    """The options of this command alone."""
    add_known(command, seeds=False, labels=True)
    add = command.add_argument_group("method").add_argument
    add("--method", default="auto", metavar="NAME", help="auto (default), laplacian, sharpened, ensemble or poisson")
    add("--min-confidence", type=float, metavar="X", help="leave less certain nodes unanswered")
    add("--class-prior", type=share, metavar="CLASS=SHARE", **SEVERAL, help="auto: the classes' true shares")
    add("--n-neighbors", type=positive, metavar="K", **SEVERAL, help="published methods: neighbours of a row")
    add("--mu", type=float, metavar="X", **SEVERAL, help="published methods: the weight of smoothness")
    add("--sharpen", action=argparse.BooleanOptionalAction, help="ensemble: whether its members are sharpened")
    add = add_output(command, cluster=True)
    add_saving(add)
    add("--probabilities", action="store_true", help="add a column for each class, and the chance of none")
    add("--keep-columns", action="store_true", help="add the columns of the features or rows")


def run(options: Namespace) -> Outcome:
    """Label every node."""
    import numpy as np
    import pandas as pd

    from propagule.api.classify import METHODS
    from propagule.cli.findings import describe_evidence, report_file, with_names, with_own_columns
    from propagule.cli.inputs import load

    settings = given(options, "class_prior", "n_neighbors", "mu", "sharpen")
    chosen_options(options.method, METHODS, **settings)
    if options.class_prior:
        settings["class_prior"] = dict(options.class_prior)
        if len(set(options.class_prior)) > len(settings["class_prior"]):
            raise InputError("--class-prior gives one class two shares. Keep one.")
    settings |= {name: values[0] for name, values in given(options, "n_neighbors", "mu").items() if len(values) == 1}
    data = load(options)
    labels = data.labels(needed=True)
    graph = data.graph(labels)
    check_saving(options, graph)
    with stage("Labelling"):
        known = labels.by_id(graph.nodes)
        result = propagule.classify(graph, known, options.method, min_confidence=options.min_confidence, **settings)
    describe_labelling(result, data.directory)
    describe_evidence(result)
    table = with_names(result.to_frame(), data.directory)
    if options.probabilities:
        table = table.join(pd.DataFrame(result.probabilities, columns=[f"p_{name}" for name in result.classes]))
        table = table if result.novelty is None else table.assign(novelty=result.novelty)
    shown = np.argsort(result.given, kind="stable")[:GLIMPSE]
    columns = table.columns.intersection(["node", "name", "label", "confidence"], sort=False)
    files = obs_file(options, data, table) | model_file(options, result)
    if options.keep_columns:
        table = with_own_columns(table, data, options.output)
    return Outcome(table, table.iloc[shown][columns], files | report_file(options, graph, result, data))


def share(text: str) -> tuple[str, float]:
    """A class and its share, from CLASS=SHARE."""
    name, _, value = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form CLASS=SHARE")
    return name, float(value)


def describe_labelling(result: "Labelling", directory: "Directory") -> None:
    """Say how many nodes were labelled and how well, what may be new, and which labels are doubted."""
    import pandas as pd

    from propagule.cli.findings import NAMED, titles

    blank = pd.isna(result.labels)
    unreached = blank & ~result.probabilities.any(axis=1)
    lines = [f"Nodes labelled: {(~blank & ~result.given).sum():,}, in {len(result.classes):,} classes."]
    if unreached.any():
        lines.append(f"Unanswered, having no path to a label: {unreached.sum():,}.")
    if unsure := (blank & ~unreached).sum():
        lines.append(f"Unanswered, being too uncertain: {unsure:,}.")
    if result.accuracy is not None:
        lines.append(f"Estimated accuracy: {result.accuracy}.")
    logger.info(" ".join(lines))
    if result.caution:  # A warning that the library has given already is not shown again.
        advise(f"The accuracy is not estimated. {result.caution}")
    if clusters := result.novel_clusters:
        groups = "; ".join(f"{len(ids):,} like {', '.join(titles(ids[:3], directory))}" for ids in clusters[:NAMED])
        logger.info(f"Clusters that may be in none of the classes: {len(clusters):,}. Label a node of each: {groups}.")
    if doubted := result.doubted:
        pairs = zip(titles(doubted[:NAMED], directory), doubted, strict=False)
        worst = ", ".join(f"{title} (likelier {result.likelier[node]})" for title, node in pairs)
        logger.info(f"Doubtful labels: {len(doubted):,} of {result.given.sum():,}. Least trusted: {worst}.")

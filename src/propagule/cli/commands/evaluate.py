"""`propagule evaluate`."""

from argparse import ArgumentParser, Namespace

import propagule
from propagule.cli.options import SEVERAL, add_known, add_output, given, positive
from propagule.cli.outcome import Outcome
from propagule.cli.tasks import add_task, load_labels
from propagule.errors import InputError
from propagule.progress import advise, logger

PURPOSE = "compare the methods by hiding what is known"
USAGE = "(--graph FILE | --features FILE) (--labels FILE | --seeds FILE)"


def add_options(command: ArgumentParser) -> None:
    """The options of this command alone."""
    add_task(add_known(command, seeds=True, labels=True))
    add = command.add_argument_group("experiment").add_argument
    add("--method", metavar="NAME", **SEVERAL, help="the methods to compare (default: all)")
    add("--positive", metavar="CLASS", help="compare the rankers at finding this class")
    add("--known", type=float, metavar="N", **SEVERAL, help="labels shown (of each class), or their share if under 1")
    add("--wrong", type=float, metavar="X", **SEVERAL, help="the share of shown labels to make wrong")
    add("--draws", type=positive, metavar="N", help="repeats of each setting (default: 10)")
    add("--random-state", type=int, metavar="N", help="seed of the draws (default: 0)")
    add_output(command)


def run(options: Namespace) -> Outcome:
    """Compare methods on hidden labels or seeds."""
    from propagule.cli.findings import report_file
    from propagule.cli.inputs import load, load_seeds

    if options.seeds and options.labels:
        raise InputError("Pass --labels or --seeds, not both.")
    data = load(options)
    labels = None if options.seeds else load_labels(options, data, needed=True)
    settings = given(options, "task", "positive", "known", "wrong", "draws", "random_state")
    if labels is None:
        sets, negatives = load_seeds(options, data)
        first, *others = sets.values()
        if others:
            raise InputError(f"One list of seeds is needed here, and there are {len(others) + 1:,} sets.")
        if negatives or len(set(first.values())) > 1:
            advise("An evaluation uses neither the seeds' weights nor the negatives.")
        settings["seeds"] = list(first)
    else:
        settings["labels"] = labels.by_id(data.nodes)
    graph = data.graph(labels)
    evaluation = propagule.evaluate(graph, methods=options.method, **settings)
    logger.info(evaluation.summary)
    table = evaluation.to_frame()
    swept = [name for name in ("known", "wrong") if table[name].nunique() > 1]
    glimpse = table[["method", *swept, *evaluation.measures[:3], "p_value"]]
    return Outcome(table, glimpse, report_file(options, graph, evaluation, data))

"""`propagule label`."""

import sys
import threading
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from propagule.cli.options import INPUT, OUTPUT, add_known, positive
from propagule.cli.outcome import Outcome
from propagule.cli.terminal import say
from propagule.errors import InputError
from propagule.progress import advise, logger, stage

if TYPE_CHECKING:
    from propagule.io.inputs.dataset import Dataset
    from propagule.page.session import Session

PURPOSE = "label nodes, or review a ranking's leads, in the browser"
USAGE = "(--graph FILE | --features FILE) [--seeds FILE] -o FILE"
# A request hands the interpreter over to the learner dozens of times, and by default waits 5 ms to get it back.
SWITCH_SECONDS = 0.0002


def add_options(command: ArgumentParser) -> None:
    """The options of this command alone."""
    add_known(command, seeds=True, labels=True)("--negatives", **INPUT, help="ids known not to belong")
    add = command.add_argument_group("the page").add_argument
    add("-o", "--output", **OUTPUT, required=True, help="a .csv or .tsv file of answers, to start or to go on with")
    add("--no-browser", action="store_true", help="only print the address")
    add("--port", type=positive, default=0, metavar="N", help="default: any free one")


def run(options: Namespace) -> Outcome:
    """Serve the page until the user stops the command."""
    import webbrowser

    from propagule.cli.inputs import load
    from propagule.page.answers import sole_use
    from propagule.page.server import listen, make_server

    path = options.output
    if path.suffix.lower() not in (".csv", ".tsv") or (path.exists() and not path.is_file()):
        raise InputError(f"Cannot write {path}: answers are saved in a .csv or .tsv file.")
    if options.seeds and options.labels:
        raise InputError("Pass --labels to label classes or --seeds to review leads, not both.")
    if options.negatives and not options.seeds:
        raise InputError("--negatives is for reviewing leads, so it needs --seeds.")

    options.cleanup.enter_context(sole_use(path))
    with listen(options.port) as listener:
        data = load(options)
        server, address, ticket = make_server(open_session(options, data), data.title, listener)
        say(f"Each answer is saved in {path} at once. Press Ctrl-C to stop. The page is at:")
        print(address, flush=True)
        if not options.no_browser:
            threading.Thread(target=webbrowser.open, args=[ticket], daemon=True).start()
        sys.setswitchinterval(SWITCH_SECONDS)
        server.run([listener])
    return Outcome()


def open_session(options: Namespace, data: "Dataset") -> "Session":
    """Read what is known and the earlier answers, and work out what to show first."""
    from propagule.cli.findings import own_columns
    from propagule.cli.inputs import load_seeds
    from propagule.io.inputs.rounds import LABEL_COLUMNS
    from propagule.page.answers import AnswerFile
    from propagule.page.items import Items
    from propagule.page.session import Session
    from propagule.page.tasks import LabellingTask, ReviewTask, Task
    from propagule.tables.naming import first_named

    task: Task
    if options.seeds:
        sets, negatives = load_seeds(options, data)
        if None not in sets:
            raise InputError("The page reviews one ranking, and these seeds form many sets. Pass one list.")
        task = ReviewTask(data.graph(), sets[None], negatives, data.directory.names)
    else:
        labels = data.labels(needed=False)
        if data.label_column is None and (unused := first_named(list(data.columns), LABEL_COLUMNS)) is not None:
            advise(f"Column {unused!r} is not used. To start from its labels, pass --label-column.")
        given = dict(zip(labels.rows.tolist(), labels.values.to_pylist(), strict=True))
        task = LabellingTask(data.graph(labels), given, labels.passed.tolist())
    table = options.rows or options.features
    items = Items(task.graph, data.directory, own_columns(data), table.parent if table else Path())
    if task.graph.edges is None and items.columns.empty:
        advise("The page can show only each row's id. Pass --rows with a table of their text or pictures.")
    file = AnswerFile(options.output, items, task.verdicts)
    if file.answers:
        logger.info(f"Going on from {file.path.name}: answers: {sum(map(bool, file.answers.values())):,}.")
    with stage("Choosing the first items"):
        return Session(task, items, file)

"""The option of the commands whose labels may be classes, numbers or tags."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from propagule.progress import logger, quietly

if TYPE_CHECKING:
    from propagule.io.inputs.dataset import Dataset
    from propagule.io.inputs.labels import Labels


def add_task(add: Any) -> None:
    """Add the option with `add`."""
    add("--task", choices=["classes", "numbers", "tags"], help="what the labels are (default: told from their form)")


def load_labels(options: Namespace, data: "Dataset", *, needed: bool) -> "Labels":
    """The labels as their task needs them. If that is told from their form, `options.task` is set to it."""
    from propagule.api.known.labels import OtherTargetError, given_labels

    labels = data.labels(needed=needed, several=options.task == "tags", as_classes=options.task != "numbers")
    if options.task is None:
        try:
            with quietly():
                given_labels(data.nodes, labels.by_id(data.nodes), complete=True)
        except OtherTargetError as error:
            options.task = error.task
            logger.info(f"The labels are taken for {error.task}.")
            if error.task == "numbers" and all(path.is_file() for path in options.labels):  # A pipe is read once.
                with quietly():  # Now with each file's decimal mark.
                    return data.labels(needed=needed, as_classes=False)
    return labels

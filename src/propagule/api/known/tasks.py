"""Read labels as classes, numbers or tags, for the jobs that take any of the three."""

from typing import Any

import pandas as pd

from propagule.api.known.labels import OtherTargetError, given_labels
from propagule.api.known.tags import GivenTags, given_tags
from propagule.api.known.values import GivenValues, given_values
from propagule.errors import InputError
from propagule.model.targets.classes.given import Given


def given_for(
    nodes: pd.Index, labels: Any, task: str | None, *, complete: bool = False
) -> Given | GivenValues | GivenTags:
    """With no `task`, labels are classes unless `classify` would refuse them as numbers or as tags."""
    if task not in (None, "classes", "numbers", "tags"):
        raise InputError(f"task must be 'classes', 'numbers' or 'tags', not {task!r}.")
    if task in (None, "classes"):
        try:
            return given_labels(nodes, labels, complete=complete)
        except OtherTargetError as error:
            if task:
                raise
            task = error.task
    return given_values(nodes, labels) if task == "numbers" else given_tags(nodes, labels)

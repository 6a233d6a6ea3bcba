"""The public function for labelling."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from propagule.errors import InputError
from propagule.graph.graph import Graph, checked
from propagule.labelling.given import given_labels
from propagule.labelling.published import PUBLISHED, published
from propagule.labelling.result import Labelling
from propagule.options import chosen_options

# The options that each method takes.
METHODS = {"auto": (), **PUBLISHED}


def classify(
    graph: Graph,
    labels: Any,
    method: str = "auto",
    *,
    n_neighbors: int | Sequence[int] | None = None,
    mu: float | Sequence[float] | None = None,
    sharpen: bool | None = None,
) -> Labelling:
    """Label every node. `labels` maps ids to labels, or lists them in node order with None for the unknown."""
    options = chosen_options(method, METHODS, n_neighbors=n_neighbors, mu=mu, sharpen=sharpen)
    given = given_labels(checked(graph).nodes, labels)
    if len(given.classes) < 2:
        raise InputError("Labelling needs labels of at least two classes. To find more nodes of one class, use rank.")
    scores, probabilities = published(graph, given, "poisson" if method == "auto" else method, **options)
    codes = probabilities.argmax(axis=1)
    codes[given.rows] = given.codes
    confidence = probabilities[np.arange(len(codes)), codes]
    is_given = np.zeros(len(codes), bool)
    is_given[given.rows] = True
    answers = given.classes.astype(object)[codes]
    answers[~(probabilities.any(axis=1) | is_given)] = None
    return Labelling(graph.nodes, answers, given.classes, probabilities, confidence, scores, is_given, method)

"""The public function for labelling."""

import os
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from propagule.api.given import given_labels
from propagule.api.labelling import Labelling
from propagule.api.published import PUBLISHED, published
from propagule.errors import InputError
from propagule.graph.graph import Graph, checked
from propagule.labelling.auto import auto
from propagule.labelling.shares import checked_shares
from propagule.options import chosen_options

# The options that each method takes.
METHODS = {
    "auto": ("class_prior", "min_confidence"),
    **{method: (*options, "min_confidence") for method, options in PUBLISHED.items()},
}
# The least memory that any method needs for each node and class.
BYTES_A_SCORE = 24


def classify(
    graph: Graph,
    labels: Any,
    method: str = "auto",
    *,
    class_prior: Any = None,
    min_confidence: float | None = None,
    n_neighbors: int | Sequence[int] | None = None,
    mu: float | Sequence[float] | None = None,
    sharpen: bool | None = None,
) -> Labelling:
    """Label every node from a few labelled ones, some of which may be wrong.

    Parameters
    ----------
    labels
        A mapping or a Series from id to label, or a sequence in node order with None or NaN for the unknown.
    method
        "auto" has nothing to tune. It alone calibrates its confidence, judges the labels and estimates its accuracy.
        "laplacian", "sharpened", "ensemble" and "poisson" are as published.
    class_prior
        For "auto": each class's share of all nodes, as a mapping or in the order of the sorted classes.
    min_confidence
        Nodes with a lower confidence get no answer. Given labels always stay.
    n_neighbors, mu, sharpen
        The settings of the published methods.

    Examples
    --------
    >>> graph = Graph.from_edges([("a", "b"), ("c", "d"), ("e", "f")])
    >>> classify(graph, {"a": "x", "c": "y"}).labels.tolist()
    ['x', 'x', 'y', 'y', None, None]
    """
    settings = {"n_neighbors": n_neighbors, "mu": mu, "sharpen": sharpen}
    options = chosen_options(method, METHODS, class_prior=class_prior, **settings)
    if min_confidence is not None and not (isinstance(min_confidence, Real) and 0 <= float(min_confidence) <= 1):
        raise InputError(f"min_confidence must be a number from 0 to 1, not {min_confidence!r}.")
    given = given_labels(checked(graph).nodes, labels)
    _check_classes(len(given.classes), len(graph))
    if method == "auto":
        verdict = auto(graph, given, None if class_prior is None else checked_shares(class_prior, given.classes))
        scores, probabilities, accuracy = verdict.scores, verdict.probabilities, verdict.accuracy
    else:
        (scores, probabilities), accuracy = published(graph, given, method, **options), None

    names = given.classes.astype(object)
    codes = probabilities.argmax(axis=1)
    favoured = codes[given.rows]
    codes[given.rows] = given.codes
    confidence = probabilities[np.arange(len(codes)), codes]
    is_given = np.zeros(len(codes), bool)
    is_given[given.rows] = True
    answers = names[codes]
    answers[~is_given & ((confidence == 0) | (confidence < (min_confidence or 0)))] = None
    trust, likelier = {}, {}
    if method == "auto":
        ids, beaten = graph.nodes[given.rows], favoured != given.codes
        trust = dict(zip(ids.tolist(), confidence[given.rows].tolist(), strict=True))
        likelier = dict(zip(ids[beaten].tolist(), names[favoured[beaten]], strict=True))
    return Labelling(
        graph.nodes,
        answers,
        given.classes,
        probabilities,
        confidence,
        scores,
        is_given,
        method,
        trust,
        likelier,
        accuracy,
    )


def machine_memory() -> float:
    """In bytes. Windows has no such call, but refuses an allocation that it cannot honour."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else np.inf


def _check_classes(classes: int, size: int) -> None:
    if classes < 2:
        raise InputError("Labelling needs labels of at least two classes. To find more nodes of one class, use rank.")
    if (needed := BYTES_A_SCORE * size * classes) > machine_memory():
        raise InputError(
            f"{classes:,} classes on {size:,} nodes need over {needed / 1e9:,.0f} GB, more than this machine has. "
            "Check that the labels are classes and not ids or measurements, or merge the rare ones."
        )

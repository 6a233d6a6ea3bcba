"""The public function for labelling."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from propagule.api.known.labels import given_labels
from propagule.api.known.leaks import without_leaks
from propagule.api.known.spelling import misspelt_classes
from propagule.api.labelling import Labelling
from propagule.api.published import PUBLISHED, published
from propagule.errors import InputError
from propagule.graph.checks import checked
from propagule.graph.graph import Graph
from propagule.model.targets.classes.answers import Answers, learn_classes
from propagule.model.targets.classes.given import Given
from propagule.model.targets.classes.shares import checked_shares
from propagule.model.targets.classes.slips import learn_without_slips
from propagule.options import check_confidence, chosen_options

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
    graph
        The nodes, with their edges or their columns or both.
    labels
        A mapping or a Series from id to label, or a sequence in node order with None or NaN for the unknown.
    method
        "auto" has nothing to tune. It alone calibrates its confidence, judges the labels and estimates its accuracy.
        "laplacian", "sharpened", "ensemble" and "poisson" are as published.
    class_prior
        For "auto": each class's share of all nodes, as a mapping or in the order of the sorted classes. Shares
        that the labels contradict are set aside, with a warning.
    min_confidence
        Nodes with a lower confidence get no answer. Given labels always stay.
    n_neighbors, mu, sharpen
        The settings of the published methods.

    Returns
    -------
    A `Labelling`: each node's label, confidence and novelty, the trust in each given label, and the likely accuracy.

    Examples
    --------
    >>> graph = Graph.from_edges([("a", "b"), ("c", "d"), ("e", "f")])
    >>> classify(graph, {"a": "x", "c": "y"}).labels.tolist()
    ['x', 'x', 'y', 'y', None, None]
    """
    settings = {"n_neighbors": n_neighbors, "mu": mu, "sharpen": sharpen}
    options = chosen_options(method, METHODS, class_prior=class_prior, **settings)
    check_confidence(min_confidence)
    given = given_labels(checked(graph, keyed=[labels]).nodes, labels)
    if len(given.classes) < 2:
        raise InputError("Labelling needs labels of at least two classes. To find more nodes of one class, use rank.")
    remedy = "Check that the labels are classes and not ids or measurements, or merge the rare ones."
    check_memory(len(graph), len(given.classes), "classes", remedy)
    graph = without_leaks(graph, given.rows, given.codes, given.classes)
    if method != "auto":
        return _labelling(graph, given, method, *published(graph, given, method, **options), min_confidence)
    shares = None if class_prior is None else checked_shares(class_prior, given.classes)

    def learn(labels: Given, codes: np.ndarray) -> Answers:
        return learn_classes(graph, labels, None if shares is None else shares[codes] / shares[codes].sum())

    answers = learn_without_slips(given, misspelt_classes(given.classes, given.codes), learn)
    result = _labelling(graph, given, method, answers.scores, answers.probabilities, min_confidence)
    ids, favoured = graph.nodes[given.rows], answers.probabilities[given.rows].argmax(axis=1)
    beaten = favoured != given.codes
    return replace(
        result,
        trust=dict(zip(ids.tolist(), result.confidence[given.rows].tolist(), strict=True)),
        likelier=dict(zip(ids[beaten].tolist(), given.classes.astype(object)[favoured[beaten]], strict=True)),
        accuracy=answers.accuracy,
        caution=answers.caution,
        novelty=answers.novelty,
        model=answers.model,
    )


def _labelling(
    graph: Graph, given: Given, method: str, scores: np.ndarray, probabilities: np.ndarray, least: float | None
) -> Labelling:
    """Each node gets its given label, or else its likeliest class if that has a probability of at `least`."""
    codes = probabilities.argmax(axis=1)
    codes[given.rows] = given.codes
    confidence = probabilities[np.arange(len(codes)), codes]
    is_given = np.zeros(len(codes), bool)
    is_given[given.rows] = True
    labels = given.classes.astype(object)[codes]
    labels[~is_given & ((confidence == 0) | (confidence < (least or 0)))] = None
    return Labelling(graph.nodes, labels, given.classes, probabilities, confidence, scores, is_given, method)


def machine_memory() -> float:
    """In bytes. Windows has no such call, but refuses an allocation that it cannot honour."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else np.inf


def check_memory(size: int, columns: int, noun: str, remedy: str) -> None:
    """Refuse a job whose scores alone would not fit. `noun` is what its columns are."""
    if (needed := BYTES_A_SCORE * size * columns) > machine_memory():
        raise InputError(
            f"{columns:,} {noun} on {size:,} nodes need over {needed / 1e9:,.0f} GB, more than this machine has. "
            + remedy
        )

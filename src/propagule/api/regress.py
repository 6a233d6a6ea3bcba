"""The public function for predicting numbers, and its result."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from propagule.api.known.values import given_values
from propagule.api.result import Result
from propagule.engine.threads import serial_blas
from propagule.errors import InputError
from propagule.graph.checks import checked
from propagule.graph.graph import Graph
from propagule.model.fit import Model
from propagule.model.reach import answerable, beyond
from propagule.model.targets.numbers.target import NumberBlend, fit_numbers
from propagule.progress import advise, quietly

# With fewer values, none can be checked against the rest.
FEWEST_VALUES = 3
# An R² that is of no use, and what luck seldom adds to it, times the number of values.
SLIGHT, LUCK = 0.03, 4.0


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Result):
    """The answers of `regress`. Arrays are in the order of `nodes`, with NaN for a node with no path to a value.

    Attributes
    ----------
    nodes
        The graph's ids.
    values
        Each node's number. A given value is kept as it is.
    low, high
        A 90% interval. That of a given value is widened to hold it.
    given
        True for the nodes that came with a value.
    trust
        By id, the chance that each given value is not grossly wrong.
    expected
        As `values`, but for a given one what was predicted when it was hidden.
    r2
        The share of the trusted values' variance that was predicted when they were hidden.
    model
        The fitted members and their weights. Its layout may change between releases.
    """

    nodes: pd.Index
    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    given: np.ndarray
    trust: Mapping[Hashable, float]
    expected: np.ndarray
    r2: float
    model: Model[NumberBlend]

    @property
    def evidence(self) -> pd.DataFrame:
        """The columns `view` and `share`: how much of the answer rests on each view."""
        return self.model.evidence

    def to_frame(self) -> pd.DataFrame:
        """Every node in input order: node, value, low, high and given, and for the given ones trust and expected."""
        trust = self._trust_column(self.given)
        columns = {"node": self.nodes, "value": self.values, "low": self.low, "high": self.high, "given": self.given}
        return pd.DataFrame(columns | {"trust": trust, "expected": np.where(self.given, self.expected, np.nan)})

    def _summary(self) -> str:
        return f"{len(self.nodes):,} nodes, {len(self.trust):,} given, {len(self.doubted):,} doubted, R² {self.r2:.2f}"


def regress(graph: Graph, values: Any) -> Regression:
    """Predict a number for every node from a few known values, some of which may be grossly wrong.

    Parameters
    ----------
    graph
        The nodes, with their edges or their columns or both.
    values
        A mapping or a Series from id to number, or a sequence in node order with None or NaN for the unknown.

    Returns
    -------
    A `Regression`: each node's value with a 90% interval, and the trust in each given value.

    Examples
    --------
    >>> graph = Graph.from_features(np.arange(100.0)[:, None])
    >>> known = {row: 2.0 * row for row in range(0, 100, 5)} | {40: 8000.0}
    >>> result = regress(graph, known)
    >>> result.doubted, round(float(result.values[41]), -1)
    ([40], 80.0)
    """
    rows, numbers = given = given_values(checked(graph, keyed=[values]).nodes, values)
    if len(rows) < FEWEST_VALUES:
        raise InputError(f"Predicting a number needs {FEWEST_VALUES} values or more, not {len(rows)}. Add some.")
    if not np.ptp(numbers):
        raise InputError(f"Every given value is {numbers[0]:g}, which leaves nothing to learn. Add others.")
    graph = given.guarded(graph)
    model = fit_numbers(graph, rows, numbers)
    blend, scores = model.blend, model.scores[:, 0].copy()
    scores[rows] = blend.held
    with serial_blas(), quietly():
        far = beyond(graph, rows, model.folds)
    far[rows] = 0
    expected, low, high = np.where(answerable(graph, rows), blend.answers(scores, far), np.nan)
    answers, is_given = expected.copy(), np.zeros(len(graph), bool)
    answers[rows], is_given[rows] = numbers, True
    if blend.r2 < SLIGHT + LUCK / len(rows):
        advise("The values say next to nothing about each other, so expect little better than their mean. Add more.")
    trust = dict(zip(graph.nodes[rows].tolist(), blend.errors.trust.tolist(), strict=True))
    low, high = np.minimum(low, answers), np.maximum(high, answers)
    return Regression(graph.nodes, answers, low, high, is_given, trust, expected, blend.r2, model)

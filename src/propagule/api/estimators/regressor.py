"""`regress` as a scikit-learn estimator."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from propagule.api.estimators.base import GraphEstimator, table_of
from propagule.api.predictor import predictor_of
from propagule.api.regress import FEWEST_VALUES, regress
from propagule.errors import InputError


class GraphRegressor(RegressorMixin, GraphEstimator):
    """Semi-supervised regressor with nothing to tune. A row whose y is None or NaN has no value.

    Parameters
    ----------
    metric, affinity
        As in `GraphClassifier`.

    Attributes
    ----------
    transduction_
        Each fitted row's value. A given one is kept, and a node with no path to one has NaN.
    graph_
        The graph that X became.
    regression_
        The result of `regress`, with the intervals and the trust in each value.

    Examples
    --------
    >>> X = np.arange(100.0)[:, None]
    >>> model = GraphRegressor().fit(X, np.where(X[:, 0] % 5, np.nan, 2 * X[:, 0]))
    >>> model.predict([[40.5]]).round(-1).tolist()
    [80.0]
    """

    def __init__(self, *, metric: str = "auto", affinity: str = "nearest_neighbors") -> None:
        self.metric = metric
        self.affinity = affinity

    def fit(self, X: Any, y: Any) -> "GraphRegressor":
        """Give a value to every row of `X` from the values in `y`, and return the estimator.

        `X` is a table, a list of texts, precomputed edge weights, or a `Graph`.
        """
        graph = self._graph(X)
        y, known = self._values(y)
        check_consistent_length(graph.nodes, y)
        if known.sum() < FEWEST_VALUES:
            raise InputError(f"y has a value for {known.sum()} sample(s), and needs {FEWEST_VALUES}. Add some.")
        self.graph_ = graph
        self.regression_ = result = regress(graph, pd.Series(y[known], graph.nodes[known]))
        self.transduction_ = result.values
        table = table_of(result.model.graph)
        self._predictor = predictor_of(result, table) if table else None
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The value of each new row of `X`, as a saved model gives it. A row that is joined to none gets the mean."""
        check_is_fitted(self)
        expected = self.regression_.expected
        mean = np.nanmean(expected)
        if self._predictor:
            return np.nan_to_num(self._answers(X)[:, 0], nan=mean)
        sums, totals = (self._edges(X) @ np.c_[np.nan_to_num(expected - mean), np.isfinite(expected)]).T
        return mean + sums / np.where(totals > 0, totals, 1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on those rows of `X` that have a value in `y`, each counted by its `sample_weight`."""
        (y, known), predicted = self._values(y), self.predict(X)
        check_consistent_length(predicted, y, sample_weight)
        if not known.any():
            raise InputError("No row of y has a value to score against. Use shuffled folds, or fewer of them.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(y[known], predicted[known], sample_weight=weights))

    def _values(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """y as floats, and which of its rows have a value."""
        if y is None:
            raise InputError("GraphRegressor requires y to be passed, but the target y is None.")
        masked = np.ma.getmaskarray(y).ravel() if isinstance(y, np.ma.MaskedArray) else False
        y = column_or_1d(np.asarray(y), warn=True)
        known = ~(pd.isna(y) | masked)
        return np.where(known, y, np.nan).astype(np.float64), known

"""The scikit-learn estimators: `classify` behind the conventions of `LabelSpreading`, and `regress` likewise."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from propagule.api.classify import classify
from propagule.api.leaks import without_leaks
from propagule.api.predictor import Predictor
from propagule.api.regress import FEWEST_VALUES, regress
from propagule.errors import InputError
from propagule.graph.features import Features
from propagule.graph.graph import Graph
from propagule.ids import as_index, locate
from propagule.progress import quietly


class _GraphEstimator(BaseEstimator):
    """Reads X as a table or as edge weights, and hands new rows to the `Predictor` that a saved model uses."""

    metric: str
    affinity: str
    graph_: Graph
    _predictor: Predictor | None  # None where new rows come as edge weights.

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        accepted, precomputed = tags.input_tags, self.affinity == "precomputed"
        accepted.sparse = True
        accepted.pairwise = accepted.positive_only = precomputed
        accepted.allow_nan = accepted.string = not precomputed
        return tags

    def _graph(self, X: Any) -> Graph:
        if self.affinity not in ("nearest_neighbors", "precomputed"):
            raise InputError(f"affinity must be 'nearest_neighbors' or 'precomputed', not {self.affinity!r}.")
        if self.metric == "precomputed":
            raise InputError("For a matrix of edge weights, pass affinity='precomputed' instead of metric.")
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if isinstance(X, Graph):
            return X
        edges = self.affinity == "precomputed"
        X = self._checked(X, edges=edges, reset=True)
        return Graph(X) if edges else Graph.from_features(X, range(X.shape[0]), self.metric)

    def _checked(self, X: Any, edges: bool, reset: bool) -> Any:
        """X as edge weights or as a table, after scikit-learn's checks of its shape and its column names."""
        if edges:
            X = check_array(X, accept_sparse="csr", ensure_non_negative=True, input_name="X", estimator=self)
        elif not hasattr(X, "columns"):
            cells = X if sparse.issparse(X) else np.asarray(X, object if isinstance(X, list) else None)
            if cells.ndim == 1 and any(isinstance(cell, str) for cell in cells):
                X = cells[:, None]
            X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, estimator=self)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _answers(self, X: Any) -> np.ndarray:
        """The predictor's answers for new rows. Where a row has none, they are NaN."""
        assert self._predictor is not None
        if self.graph_.table is not None and self.graph_.table.encoder is None:
            raise InputError("A saved graph cannot encode new rows. Read transduction_, or fit on the table itself.")
        return self._predictor.answers(self._checked(X, edges=False, reset=False))[0]

    def _edges(self, X: Any) -> Any:
        """The weights from each new node to the fitted ones."""
        X = self._checked(X, edges=True, reset=False)
        if X.shape[1] != len(self.graph_):
            raise InputError(f"X needs a column of edge weights for each of the {len(self.graph_):,} fitted nodes.")
        return X


def _table_of(graph: Graph) -> Features | None:
    """The table that new rows will be rows of. Links alone do not take the place of given edges."""
    return graph.features if graph.given_layers else graph.table


class GraphClassifier(ClassifierMixin, _GraphEstimator):
    """Semi-supervised classifier with nothing to tune, in place of `LabelSpreading` and `LabelPropagation`.

    Parameters
    ----------
    method : "auto", "laplacian", "sharpened", "ensemble" or "poisson"
        As in `classify`.
    metric : "auto", "euclidean" or "cosine"
        As in `Graph.from_features`.
    affinity : "nearest_neighbors" or "precomputed"
        With "precomputed", X holds edge weights: square in `fit`, and from new rows to fitted ones in `predict`.
    unlabeled : any value
        Marks the rows of y that have no label, as None and NaN always do.
    class_prior : mapping from class to share, optional
        As in `classify`.

    Attributes
    ----------
    classes_, transduction_, label_distributions_
        The classes, and each fitted row's label and probabilities. A node with no path to a label keeps the
        `unlabeled` mark and has equal probabilities.
    labelling_
        The result of `classify`, with the trust in each label and the estimated accuracy.

    Examples
    --------
    >>> model = GraphClassifier().fit([[0], [10], [100], [110]], [0, -1, 1, -1])
    >>> model.transduction_.tolist(), model.predict([[90]]).tolist()
    ([0, 0, 1, 1], [1])
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        metric: str = "auto",
        affinity: str = "nearest_neighbors",
        unlabeled: Any = -1,
        class_prior: Any = None,
    ) -> None:
        self.method = method
        self.metric = metric
        self.affinity = affinity
        self.unlabeled = unlabeled
        self.class_prior = class_prior

    def fit(self, X: Any, y: Any) -> "GraphClassifier":
        """Label every row of X: a table, a list of texts, precomputed edge weights, or a `Graph`."""
        graph = self._graph(X)
        y, known = self._labels(y)
        check_consistent_length(graph.nodes, y)
        labels = pd.Series(y[known]).infer_objects().set_axis(graph.nodes[known])
        if labels.dtype.kind == "f":
            check_classification_targets(labels.unique())
        if labels.nunique() < 2:
            raise InputError(
                f"y has {labels.nunique()} class(es) besides the mark {self.unlabeled!r}, and needs two. If the mark "
                "is a class, set unlabeled= to another value. To find more rows of one class, use rank."
            )
        options = {} if self.class_prior is None else {"class_prior": self.class_prior}
        self.graph_ = graph
        self.labelling_ = result = classify(graph, labels, self.method, **options)
        self.classes_ = result.classes.astype(labels.to_numpy().dtype if y.dtype == object else y.dtype)
        codes = pd.Index(result.classes).get_indexer(result.labels)
        self.transduction_ = self.classes_[codes]
        if (codes < 0).any():
            numeric = self.classes_.dtype.kind in "if" and isinstance(self.unlabeled, int)
            self.transduction_ = self.transduction_.astype(self.classes_.dtype if numeric else object)
            self.transduction_[codes < 0] = self.unlabeled
        self.label_distributions_ = _distributions(result.probabilities)
        with quietly():
            rows = np.flatnonzero(result.given)
            table = _table_of(
                result.model.graph if result.model else without_leaks(graph, rows, codes[rows], result.classes)
            )
        self._predictor = Predictor.of_classes(result, table) if table else None
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each new row's probabilities, as a saved model gives them. They approach equal ones far from the rest."""
        check_is_fitted(self)
        shares = np.nan_to_num(self._answers(X)) if self._predictor else self._edges(X) @ self.label_distributions_
        return _distributions(shares)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each new row, without fitting again."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on those rows of X that have a label in y."""
        y, known = self._labels(y)
        predicted = self.predict(X)
        check_consistent_length(predicted, y, sample_weight)
        if not known.any():
            raise InputError("No row of y has a label to score against. Use stratified folds, or fewer of them.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        # Labels are matched as in fitting, where letter case and surrounding spaces make no new class.
        truth = locate(as_index(self.classes_), y[known])
        return float(
            accuracy_score(truth, pd.Index(self.classes_).get_indexer(predicted[known]), sample_weight=weights)
        )

    def _labels(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """y as an array, and which of its rows have a label."""
        if y is None:
            raise InputError("GraphClassifier requires y to be passed, but the target y is None.")
        if isinstance(y, list | tuple) and np.asarray(y).dtype.kind == "U" and not all(isinstance(v, str) for v in y):
            y = np.array(y, object)
        masked = y.mask.ravel() if isinstance(y, np.ma.MaskedArray) else False
        y = column_or_1d(np.asarray(y), warn=True)
        # An array of text holds the mark as text.
        blank = pd.Series(y).isin([self.unlabeled, str(self.unlabeled), ""]).to_numpy()
        return y, ~(blank | masked | pd.isna(y))


class GraphRegressor(RegressorMixin, _GraphEstimator):
    """Semi-supervised regressor with nothing to tune. A row whose y is None or NaN has no value.

    Parameters
    ----------
    metric, affinity
        As in `GraphClassifier`.

    Attributes
    ----------
    transduction_
        Each fitted row's value. A given one is kept, and a node with no path to one has NaN.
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
        """Give a value to every row of X: a table, a list of texts, precomputed edge weights, or a `Graph`."""
        graph = self._graph(X)
        y, known = self._values(y)
        check_consistent_length(graph.nodes, y)
        if known.sum() < FEWEST_VALUES:
            raise InputError(f"y has a value for {known.sum()} sample(s), and needs {FEWEST_VALUES}. Add some.")
        self.graph_ = graph
        self.regression_ = result = regress(graph, pd.Series(y[known], graph.nodes[known]))
        self.transduction_ = result.values
        table = _table_of(result.model.graph)
        self._predictor = Predictor.of_numbers(result, table) if table else None
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each new row's value, as a saved model gives it. A row that is joined to none gets the mean."""
        check_is_fitted(self)
        expected = self.regression_.expected
        mean = np.nanmean(expected)
        if self._predictor:
            return np.nan_to_num(self._answers(X)[:, 0], nan=mean)
        sums, totals = (self._edges(X) @ np.c_[np.nan_to_num(expected - mean), np.isfinite(expected)]).T
        return mean + sums / np.where(totals > 0, totals, 1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on those rows of X that have a value in y."""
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


def _distributions(weights: np.ndarray) -> np.ndarray:
    """Rows that sum to 1. An empty one is spread evenly."""
    shares = np.array(weights, np.float64)
    shares[~shares.any(axis=1)] = 1
    return shares / shares.sum(axis=1, keepdims=True)

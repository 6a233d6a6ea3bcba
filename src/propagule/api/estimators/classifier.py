"""`classify` behind the conventions of scikit-learn's `LabelSpreading`."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from propagule.api.classify import classify
from propagule.api.estimators.base import GraphEstimator, table_of
from propagule.api.known.leaks import without_leaks
from propagule.api.predictor import predictor_of
from propagule.errors import InputError
from propagule.ids import as_index, locate
from propagule.progress import quietly


class GraphClassifier(ClassifierMixin, GraphEstimator):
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
    graph_
        The graph that X became.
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
        """Label every row of `X` from the labels in `y`, and return the estimator.

        `X` is a table, a list of texts, precomputed edge weights, or a `Graph`.
        """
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
            table = table_of(
                result.model.graph if result.model else without_leaks(graph, rows, codes[rows], result.classes)
            )
        self._predictor = predictor_of(result, table) if table else None
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities of each new row of `X`, as a saved model gives them. They even out far from the rest."""
        check_is_fitted(self)
        shares = np.nan_to_num(self._answers(X)) if self._predictor else self._edges(X) @ self.label_distributions_
        return _distributions(shares)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each new row of `X`, without fitting again."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on those rows of `X` that have a label in `y`, each counted by its `sample_weight`."""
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


def _distributions(weights: np.ndarray) -> np.ndarray:
    """Rows that sum to 1. An empty one is spread evenly."""
    shares = np.array(weights, np.float64)
    shares[~shares.any(axis=1)] = 1
    return shares / shares.sum(axis=1, keepdims=True)

"""What the estimators share: reading X, and answering for new rows."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import validate_data

from propagule.api.predictor import Predictor
from propagule.errors import InputError
from propagule.graph.features import Features
from propagule.graph.graph import Graph


class GraphEstimator(BaseEstimator):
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


def table_of(graph: Graph) -> Features | None:
    """The table that new rows will be rows of. Links alone do not take the place of given edges."""
    return graph.features if graph.given_layers else graph.table

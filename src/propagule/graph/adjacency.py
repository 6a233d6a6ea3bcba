"""Check a user's edges and hand them to an engine.

Engines hold weights divided by the largest one, the `unit`. Sums then neither overflow nor underflow in float32,
whatever the user measures in, and a graph whose weights are all equal stores none.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from propagule.engine.assembly import both_ways, directed_entries, is_undirected
from propagule.engine.local import LocalEngine, LocalOperator
from propagule.engine.rows import SparseRows
from propagule.errors import InputError
from propagule.graph.edge_table import SIGNED_WEIGHTS, EdgeList
from propagule.graph.layers import SOLE_NAME, Layer, check_layer_count
from propagule.ids import as_index, few, locate, make_index

MOST_NODES = 2**31 - 1


def from_matrices(adjacency: Any, nodes: Any, directed: bool) -> tuple[pd.Index, list[Layer]]:
    """The ids and the layers of a square matrix, or of a mapping from names to such matrices."""
    matrices = adjacency if isinstance(adjacency, Mapping) else {SOLE_NAME: adjacency}
    if len({str(name) for name in matrices}) < max(len(matrices), 1):
        raise InputError("A mapping of layers needs at least one matrix, and a different name for each.")
    check_layer_count(len(matrices))
    frames = [matrix for matrix in matrices.values() if isinstance(matrix, pd.DataFrame)]
    ids = make_index(frames[0].index, len(frames[0])) if frames else None
    layers = []
    for name, matrix in matrices.items():
        try:
            ordered = _in_order(matrix, ids) if ids is not None and isinstance(matrix, pd.DataFrame) else matrix
            layers.append(_from_matrix(str(name), ordered, directed))
        except InputError as error:
            raise InputError(f"In the layer {name!r}: {error}") if matrices is adjacency else error from None
    if len({layer.edges.size for layer in layers}) > 1:
        sizes = ", ".join(f"{layer.name!r} has {layer.edges.size:,}" for layer in layers)
        raise InputError(f"Every layer needs a row for each node, but {sizes}. Use Graph.from_edges with layer=.")
    return make_index(ids if nodes is None else nodes, layers[0].edges.size), layers


def from_edge_list(edges: EdgeList) -> list[Layer]:
    """The layers of edges between row numbers."""
    layers = []
    for code, name in enumerate(edges.layer_names):
        own = edges.in_layer(code)
        weights = None if edges.weights is None else edges.weights[own]
        ends = edges.sources[own], edges.targets[own]
        layers.append(_from_ends(name, *ends, weights, len(edges.nodes), edges.directed))
    return layers


def _in_order(frame: pd.DataFrame, ids: pd.Index) -> np.ndarray:
    """A square frame's values, with rows and columns in the order of `ids`. An axis with no names is left as it is."""
    values = frame.infer_objects()
    if all(pd.api.types.is_numeric_dtype(kind) for kind in set(values.dtypes)):
        values = values.to_numpy(np.float64, na_value=np.nan)
    values = np.asarray(values)
    if values.shape != (len(ids), len(ids)):
        return values
    count = pd.RangeIndex(len(ids))
    if ids.equals(count) and frame.index.equals(count) and not (locate(ids, frame.columns) >= 0).any():
        return values  # Only the columns are named.
    for axis, names in enumerate(frame.axes):
        places = locate(ids, names)
        if len(np.unique(places[places >= 0])) == len(ids):
            values = values if (places == count).all() else values.take(np.argsort(places), axis)
        elif not names.equals(count):
            odd = as_index(names)[(places < 0) | pd.Index(places).duplicated()]
            raise InputError(
                f"The rows and columns of an adjacency frame must name the same nodes once each, but {few(odd)} "
                "did not match. Correct the names, or pass frame.to_numpy() to match by position."
            )
    return values


def _from_matrix(name: str, adjacency: Any, directed: bool) -> Layer:
    """The layer of a square matrix, which is left as it is."""
    if not sparse.issparse(adjacency):
        adjacency = np.asarray(adjacency)
    shape = adjacency.shape
    if len(shape) != 2 or shape[0] != shape[1] or adjacency.dtype.kind not in "biuf":
        raise InputError(
            f"An adjacency matrix is square and numeric, but this has shape {shape} and type {adjacency.dtype}. "
            "Use Graph.from_edges for a list of edges, or Graph.from_features for a table."
        )
    if not 0 < shape[0] <= MOST_NODES:
        raise InputError(f"A graph has from 1 to {MOST_NODES:,} nodes, but this matrix has {shape[0]:,} rows.")
    matrix = sparse.csr_array(adjacency if sparse.issparse(adjacency) else adjacency.astype(np.float64, copy=False))
    lowest, highest = _weight_range(matrix)
    if lowest > 0 and not directed:
        rows = _scaled(matrix, matrix.indices.astype(np.int32), lowest, highest)
        if is_undirected(rows):
            return Layer(name, LocalEngine(rows), highest)
    entries = matrix.tocoo()
    return _from_ends(name, entries.row, entries.col, entries.data.astype(np.float64), shape[0], directed)


def _from_ends(
    name: str, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, size: int, directed: bool
) -> Layer:
    forward, backward = both_ways(directed_entries(sources, targets, weights), size)
    matrices = [forward.maximum(backward), *([forward, backward] if directed else [])]
    lowest, highest = _weight_range(matrices[directed])
    rows, *arrows = (_scaled(each, each.indices.astype(np.int32, copy=False), lowest, highest) for each in matrices)
    outgoing, incoming = map(LocalOperator, arrows) if directed else (None, None)
    return Layer(name, LocalEngine(rows), highest, outgoing, incoming)


def _weight_range(matrix: sparse.csr_array) -> tuple[float, float]:
    if not matrix.nnz:
        return 1.0, 1.0
    lowest, highest = float(matrix.data.min()), float(matrix.data.max())
    if not 0 <= lowest <= highest < np.inf:
        entry = np.argmin(np.isfinite(matrix.data) & (matrix.data >= 0))
        row = np.searchsorted(matrix.indptr, entry, side="right") - 1
        raise InputError(
            f"The weight in row {row}, column {matrix.indices[entry]} is {matrix.data[entry]}, but weights must be "
            "finite and not negative. Correct it, or ignore the weights by passing `adjacency != 0`."
            + SIGNED_WEIGHTS
            * bool(matrix.data[entry] < 0)
        )
    return lowest, highest


def _scaled(matrix: sparse.csr_array, indices: np.ndarray, lowest: float, highest: float) -> SparseRows:
    weights = np.empty(0) if lowest == highest else np.divide(matrix.data, highest, dtype=np.float64)
    return SparseRows(matrix.indptr.astype(np.int64), indices, weights)

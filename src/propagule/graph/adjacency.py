"""Check a user's edges and hand them to an engine.

Engines hold weights divided by the largest one, the `unit`. Sums then neither overflow nor underflow in float32,
whatever the user measures in, and a graph whose weights are all equal stores none.
"""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy import sparse

from propagule.dtypes import usual_dtype
from propagule.engine.assembly import Entries, assemble
from propagule.engine.local import LocalEngine, LocalOperator
from propagule.engine.rows import GRAIN, SparseRows, extremes
from propagule.engine.threads import parallel_map, spans
from propagule.errors import InputError
from propagule.graph.edges.edge_list import SIGNED_WEIGHTS, EdgeList
from propagule.graph.layers import SOLE_NAME, Layer, check_layer_count
from propagule.ids import as_index, few, locate, make_index

MOST_NODES = 2**31 - 1
# The least share of a layer's largest weight that an edge can have.
FAINTEST = 1e-300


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
        weights, unit = _unless_equal(np.zeros(0) if edges.weights is None else edges.weights[own])
        entries = edges.sources[own], edges.targets[own], weights
        layers.append(_layer(name, assemble(entries, len(edges.nodes), edges.directed), unit))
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
    if not sparse.issparse(adjacency):
        adjacency = sparse.csr_array(adjacency.astype(usual_dtype(adjacency.dtype), copy=False))
    # Repeats of a truth value do not add up, and SciPy knows how to keep them so.
    as_it_is = adjacency.format in ("csr", "csc") or (adjacency.format == "coo" and adjacency.dtype != bool)
    matrix = adjacency if as_it_is else adjacency.tocsr()
    weights, unit = _unless_equal(matrix.data)
    if np.isnan(unit):
        _refuse_weight(matrix.tocoo())
    given: Entries | SparseRows
    if matrix.format == "coo":
        given = matrix.row, matrix.col, weights
    else:
        given = SparseRows(matrix.indptr.astype(np.int64), np.require(matrix.indices, np.int32, ["C", "W"]), weights)
    rows, *arrows = assemble(given, shape[0], directed)
    return _layer(name, [rows, *(arrows[::-1] if matrix.format == "csc" else arrows)], unit)


def _unless_equal(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights as float64 and the unit 1, or no weights and their common value. A bad weight makes the unit NaN."""
    lowest, highest = extremes(weights)
    if not 0 <= lowest <= highest < np.inf:
        return weights, np.nan
    return (np.zeros(0), highest) if 0 < lowest == highest else (np.require(weights, np.float64, ["C", "W"]), 1.0)


def _refuse_weight(entries: sparse.coo_array) -> NoReturn:
    bad = np.argmin(np.isfinite(entries.data) & (entries.data >= 0))
    raise InputError(
        f"The weight in row {entries.row[bad]}, column {entries.col[bad]} is {entries.data[bad]}, but weights must be "
        "finite and not negative. Correct it, or ignore the weights by passing `adjacency != 0`."
        + SIGNED_WEIGHTS
        * bool(entries.data[bad] < 0)
    )


def _layer(name: str, matrices: list[SparseRows], unit: float) -> Layer:
    """From what `assemble` gave, whose weights are in this `unit`."""
    lowest, highest = matrices[-1].weight_range
    if highest * unit == np.inf:
        raise InputError("Repeated edges add up to an infinite weight. Divide the weights by a large number.")
    rows, *arrows = (_divided(matrix, highest) if lowest < highest else matrix.raised(0) for matrix in matrices)
    outgoing, incoming = map(LocalOperator, arrows) if arrows else (None, None)
    return Layer(name, LocalEngine(rows), highest * unit, outgoing, incoming)


def _divided(rows: SparseRows, unit: float) -> SparseRows:
    weights = rows.weights.astype(np.float64, copy=False)
    # A weight too faint for float64 must stay an edge.
    parallel_map(lambda span: np.maximum(weights[span] / unit, FAINTEST, out=weights[span]), spans(len(weights), GRAIN))
    return SparseRows(rows.indptr, rows.indices, weights)

"""A graph as plain arrays, with no pickle, as a saved graph holds it.

Format 2 holds `propagule_format`, and:

- the ids: `nodes` if they are numbers, or else `nodes_json`, the UTF-8 bytes of a JSON list; `sides` if bipartite;
- `layers_json`, the names of the layers. Layer k has `layer_k_unit`, and under the prefix `layer_k_` the arrays
  `indptr`, `indices` and `weights` (empty if all equal). A directed one has them again under `layer_k_outgoing_` and
  `layer_k_incoming_`. A link layer from an earlier table has only `layer_k_codes` and `layer_k_values_json`;
- with a table: what `Features.to_arrays` gives, from which its own link layers follow;
- with its neighbours: what `Features.neighbour_arrays` gives.

Format 1 has no `layers_json`. Its one layer has no prefix, and its table is only the points.
"""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from propagule.engine.links import LinkEngine
from propagule.engine.local import LocalEngine, LocalOperator
from propagule.engine.protocol import Operator
from propagule.engine.rows import SparseRows
from propagule.errors import InputError
from propagule.graph.layers import SOLE_NAME, Layer, link_layer
from propagule.ids import as_index, make_index

if TYPE_CHECKING:
    from propagule.graph.features import Features

MARK = "propagule_format"
VERSION = 2

Arrays = Mapping[str, np.ndarray]


def graph_arrays(
    nodes: pd.Index, layers: Sequence[Layer], sides: np.ndarray | None, table: "Features | None"
) -> dict[str, Any]:
    """The arrays of the newest format. Any neighbour search that is still due runs now."""
    arrays = {MARK: np.array(VERSION), **_id_arrays(nodes), **_layer_arrays(layers)}
    if sides is not None:
        arrays["sides"] = sides
    if table is not None:
        arrays |= table.to_arrays() | (table.neighbour_arrays() if table.points.shape[1] else {})
    return arrays


def _id_arrays(nodes: pd.Index) -> dict[str, np.ndarray]:
    if isinstance(nodes.dtype, np.dtype) and nodes.dtype.kind in "biufMm":
        return {"nodes": nodes.to_numpy()}
    return {"nodes_json": _as_json(nodes.tolist())}


def read_ids(arrays: Arrays) -> pd.Index:
    ids = arrays["nodes"] if "nodes" in arrays else _tuples(json.loads(arrays["nodes_json"].tobytes()))
    return make_index(ids, len(ids))


def _layer_arrays(layers: Sequence[Layer]) -> dict[str, np.ndarray]:
    arrays = {"layers_json": _as_json([layer.name for layer in layers])}
    for number, layer in enumerate(layers):
        if isinstance(layer.edges, LinkEngine) and layer.values is not None:
            codes = np.full(layer.edges.size, -1, np.int32)
            codes[layer.edges.held.owners()] = layer.edges.held.indices
            arrays |= {f"layer_{number}_codes": codes, f"layer_{number}_values_json": _as_json(layer.values.tolist())}
            continue
        arrays[f"layer_{number}_unit"] = np.array(layer.unit)
        for way, operator in ("", layer.edges), ("outgoing_", layer.outgoing), ("incoming_", layer.incoming):
            arrays |= {} if operator is None else _row_arrays(f"layer_{number}_{way}", operator)
    return arrays


def read_layers(arrays: Arrays, size: int) -> list[Layer]:
    if int(arrays[MARK]) == 1:
        return [_read_layer(arrays, SOLE_NAME, "", size)] if "indptr" in arrays else []
    names = json.loads(arrays["layers_json"].tobytes())
    return [_read_layer(arrays, str(name), f"layer_{number}_", size) for number, name in enumerate(names)]


def read_table(arrays: Arrays, size: int) -> "Features | None":
    """The encoded table, with its neighbours if they were stored."""
    if "points" not in arrays and "points_data" not in arrays:
        return None
    from propagule.graph.features import Features  # Imported here because a graph of edges alone needs none of it.

    features = Features.from_arrays(arrays)
    if features.size != size:
        raise ValueError("its features do not fit its nodes")
    return features


def _as_json(values: list[Any]) -> np.ndarray:
    def plain(value: Any) -> Any:
        if not isinstance(value, np.generic):
            raise InputError(f"An id of type {type(value).__name__} cannot be saved. Use text, numbers or tuples.")
        return value.item()

    return np.frombuffer(json.dumps(values, default=plain).encode(), np.uint8)


def _tuples(values: list[Any]) -> list[Any]:
    """JSON has no tuples, and an id is never a list."""
    return [tuple(_tuples(value)) if isinstance(value, list) else value for value in values]


def _row_arrays(prefix: str, operator: Operator) -> dict[str, np.ndarray]:
    if not isinstance(operator, LocalOperator):
        raise InputError("A graph on a cluster cannot be saved to one file. Keep its edges as Parquet parts.")
    return {prefix + part: getattr(operator.rows, part) for part in ("indptr", "indices", "weights")}


def _read_layer(arrays: Arrays, name: str, prefix: str, size: int) -> Layer:
    if f"{prefix}codes" in arrays:
        values = as_index(json.loads(arrays[f"{prefix}values_json"].tobytes()))
        return link_layer(name, _row_numbers(arrays[f"{prefix}codes"].reshape(size) + 1, len(values) + 1) - 1, values)
    outgoing, incoming = (
        LocalOperator(_read_rows(arrays, prefix + way, size)) if f"{prefix}outgoing_indptr" in arrays else None
        for way in ("outgoing_", "incoming_")
    )
    return Layer(
        name, LocalEngine(_read_rows(arrays, prefix, size)), float(arrays[f"{prefix}unit"]), outgoing, incoming
    )


def _read_rows(arrays: Arrays, prefix: str, size: int) -> SparseRows:
    """The row numbers are checked, because the kernels trust them."""
    indptr, indices, weights = (arrays[prefix + part] for part in ("indptr", "indices", "weights"))
    rows = SparseRows(indptr.astype(np.int64), _row_numbers(indices, size), weights)
    ends = rows.count == size and rows.indptr[0] == 0 and rows.indptr[-1] == len(rows.indices)
    if not ends or (np.diff(rows.indptr) < 0).any() or len(rows.weights) not in (0, len(rows.indices)):
        raise ValueError("its edges do not fit its nodes")
    return rows


def _row_numbers(values: np.ndarray, size: int) -> np.ndarray:
    if values.size and not 0 <= values.min() <= values.max() < size:
        raise ValueError("it names a node that it does not hold")
    return values.astype(np.int32, copy=False)

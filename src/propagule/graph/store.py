"""The saved graph: an uncompressed `.npz` of plain arrays, with no pickle.

Version 1 holds `propagule_format`, and:

- the ids: `nodes` if they are numbers, or else `nodes_json`, the UTF-8 bytes of a JSON list;
- with edges: `indptr`, `indices`, `weights` (empty if all equal) and `unit`, and `sides` if bipartite;
- with features: `points`, or `points_data`, `points_indices`, `points_indptr` and `points_shape` if sparse, and for
  each of the spaces `full` and `compact`, its `<space>_rows` and `<space>_distances`. `compact_points` is there unless
  the two spaces are one.
"""

import json
import zipfile
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from propagule.atomic import replacing
from propagule.engine.local import LocalEngine
from propagule.engine.rows import SparseRows
from propagule.errors import InputError
from propagule.graph.features import Features
from propagule.graph.graph import Graph
from propagule.graph.layers import SOLE_NAME, Layer
from propagule.ids import make_index
from propagule.neighbours.nearest import Neighbours
from propagule.neighbours.space import Space

MARK = "propagule_format"
VERSION = 1


def save(graph: Graph, path: str | PathLike[str]) -> None:
    """Write `graph`, whole or not at all. Any neighbour search that has not run yet runs now."""
    if not isinstance(graph.edges, LocalEngine | None):
        raise InputError("A graph on a cluster cannot be saved to one file. Keep its edges as Parquet parts.")
    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        arrays: dict[str, Any] = {MARK: VERSION, **_id_arrays(graph.nodes)}
        if graph.edges is not None:
            rows = graph.edges.rows
            arrays |= {"indptr": rows.indptr, "indices": rows.indices, "weights": rows.weights, "unit": graph.unit}
        if graph.sides is not None:
            arrays["sides"] = graph.sides
        if graph.features is not None:
            arrays |= _feature_arrays(graph.features)
        np.savez(file, **arrays)


def is_saved_graph(path: str | PathLike[str]) -> bool:
    """Whether `path` was written by `save`, of any version."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return f"{MARK}.npy" in archive.namelist()


def load(path: str | PathLike[str]) -> Graph:
    """Open a saved graph. Its row numbers are checked, because the kernels trust them."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            if (version := int(arrays[MARK])) > VERSION:
                raise InputError(
                    f"{path} is a saved graph of format {version}, from a later release. Upgrade propagule."
                )
            ids = arrays["nodes"] if "nodes" in arrays else _tuples(json.loads(arrays["nodes_json"].tobytes()))
            nodes = make_index(ids, len(ids))
            return Graph.assemble(
                nodes,
                [Layer(SOLE_NAME, _edges(arrays, len(nodes)), float(arrays["unit"]))] if "indptr" in arrays else [],
                _features(arrays, len(nodes)) if "full_rows" in arrays else None,
                arrays.get("sides"),
            )
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"The saved graph {path} is damaged ({error}). Build it again from its source.") from error


def _id_arrays(nodes: pd.Index) -> dict[str, np.ndarray]:
    if isinstance(nodes.dtype, np.dtype) and nodes.dtype.kind in "biufMm":
        return {"nodes": nodes.to_numpy()}

    def plain(value: Any) -> Any:
        if not isinstance(value, np.generic):
            raise InputError(f"An id of type {type(value).__name__} cannot be saved. Use text, numbers or tuples.")
        return value.item()

    return {"nodes_json": np.frombuffer(json.dumps(nodes.tolist(), default=plain).encode(), np.uint8)}


def _tuples(values: list[Any]) -> list[Any]:
    """JSON has no tuples, and an id is never a list."""
    return [tuple(_tuples(value)) if isinstance(value, list) else value for value in values]


def _feature_arrays(features: Features) -> dict[str, Any]:
    arrays = {"points": features.points}
    if sparse.issparse(features.points):
        arrays = {f"points_{part}": getattr(features.points, part) for part in ("data", "indices", "indptr", "shape")}
    if features.compact is not features.full:
        arrays["compact_points"] = features.compact.points
    for name, space in ("full", features.full), ("compact", features.compact):
        arrays[f"{name}_rows"], arrays[f"{name}_distances"] = space.neighbours
    return arrays


def _edges(arrays: Mapping[str, np.ndarray], size: int) -> LocalEngine:
    rows = SparseRows(arrays["indptr"].astype(np.int64), _row_numbers(arrays["indices"], size), arrays["weights"])
    ends = rows.count == size and rows.indptr[0] == 0 and rows.indptr[-1] == len(rows.indices)
    if not ends or (np.diff(rows.indptr) < 0).any() or len(rows.weights) not in (0, len(rows.indices)):
        raise ValueError("its edges do not fit its nodes")
    return LocalEngine(rows)


def _features(arrays: Mapping[str, np.ndarray], size: int) -> Features:
    if "points" in arrays:
        points = arrays["points"]
    else:
        parts = arrays["points_data"], arrays["points_indices"], arrays["points_indptr"]
        points = sparse.csr_array(parts, shape=tuple(arrays["points_shape"]))
        points.check_format()
    features = Features(None, points)
    features.compact = Space(arrays["compact_points"]) if "compact_points" in arrays else features.full
    for name, space in ("full", features.full), ("compact", features.compact):
        space.neighbours = Neighbours(_row_numbers(arrays[f"{name}_rows"], size), arrays[f"{name}_distances"])
        if not size == space.points.shape[0] == len(space.neighbours.rows):
            raise ValueError("its features do not fit its nodes")
    return features


def _row_numbers(values: np.ndarray, size: int) -> np.ndarray:
    if values.size and not 0 <= values.min() <= values.max() < size:
        raise ValueError("it names a node that it does not hold")
    return values.astype(np.int32, copy=False)

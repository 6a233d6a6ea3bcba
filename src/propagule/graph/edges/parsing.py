"""Turn edges, in whatever form the user has them, into arrays of row numbers."""

import sys
import warnings
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.dtypes import usual_dtype
from propagule.errors import InputError, PropaguleWarning
from propagule.graph.edges.columns import SAMPLE_ROWS, EdgeColumns, check_one_kind, choose_columns, names_one_kind
from propagule.graph.edges.edge_list import EdgeList, keep_sound_edges
from propagule.graph.edges.numbering import number_ids
from propagule.graph.layers import check_layer_count
from propagule.ids import TEXT, as_index, as_text, few
from propagule.progress import advise
from propagule.tables.cells import to_numbers


def parse_edges(
    edges: Any,
    *,
    source: Hashable = None,
    target: Hashable = None,
    weight: Hashable = None,
    bipartite: bool | None = None,
    min_weight: float | None = None,
    layer: Hashable = None,
    directed: bool = False,
) -> EdgeList:
    """Read a pandas, Polars or Arrow table, an array, tuples or a NetworkX graph.

    Columns that are not named are chosen by `choose_columns`; `weight=False` ignores weights. Edges lighter than
    `min_weight` are dropped and their nodes kept. With `bipartite`, each column has its own ids; if the two clash,
    the target's become "column:id". Integer ids come out sorted, and others in order of first appearance.
    `layer` names the column, or NetworkX's edge attribute, that says which layer each edge is in.
    """
    networkx = sys.modules.get("networkx")
    if networkx and isinstance(edges, networkx.Graph):
        if source is not None or target is not None:
            raise InputError("The source and target options name columns, and this graph is not a table.")
        listed = _from_networkx(edges, weight, bool(bipartite))
        kinds = None if layer is None else pd.Series([kind for *_, kind in edges.edges(data=layer)], dtype=object)
        if directed and not edges.is_directed():
            raise InputError("This graph's edges have no direction. Leave out directed (--directed).")
    else:
        frame = _as_frame(edges)
        columns = choose_columns(frame.head(SAMPLE_ROWS), source=source, target=target, weight=weight, layer=layer)
        listed = _from_frame(frame, columns, bipartite)
        _check_ids(listed)
        kinds = None if columns.layer is None else frame[columns.layer]
    if kinds is not None:
        listed = _in_layers(listed, kinds, layer)
    return keep_sound_edges(replace(listed, directed=bool(directed)), min_weight)


def _in_layers(edges: EdgeList, kinds: pd.Series, column: Hashable) -> EdgeList:
    """The layers are in the order of their names, so that the order of the rows does not matter."""
    (codes,), found = number_ids([kinds])
    check_layer_count(len(found))
    if (blank := (codes < 0) & (edges.sources >= 0) & (edges.targets >= 0)).any():
        raise InputError(f"Edge row {blank.argmax() + 1} has nothing under {column!r}. Give every edge a layer.")
    names, places = np.unique(as_text(found).to_pylist(), return_inverse=True)
    return replace(edges, layers=np.append(places, 0).astype(np.uint8)[codes], layer_names=tuple(names.tolist()))


def _as_frame(edges: Any) -> pd.DataFrame:
    if isinstance(edges, pd.DataFrame):
        frame = edges
    elif hasattr(edges, "__arrow_c_stream__"):
        table = edges.to_arrow() if hasattr(edges, "to_arrow") else pa.table(edges)  # Polars then gives plain text.
        frame = table.to_pandas(types_mapper=pd.ArrowDtype)  # NumPy's types would round integers beside a gap.
    elif isinstance(edges, np.ndarray):
        if edges.ndim != 2 or edges.shape[1] > 4:
            raise InputError(f"An array of edges needs a row for each edge and 2 or 3 columns, not {edges.shape}.")
        frame = pd.DataFrame(edges)
    elif isinstance(edges, dict):
        frame = _from_python(edges)
    elif isinstance(edges, str) or not hasattr(edges, "__iter__") or hasattr(edges, "tocsr"):
        raise InputError("Edges must be a table, tuples or a NetworkX graph. For a file use read_graph.")
    else:
        frame = _from_python(list(edges))
        if 2 in frame and isinstance(frame[2].iloc[0], dict):  # As NetworkX's edges(data=True) gives them.
            frame[2] = [attributes.get("weight", 1.0) for attributes in frame[2]]
    if not len(frame):
        raise InputError("There are no edges.")
    odd = {name: usual_dtype(kind) for name, kind in frame.dtypes.items() if usual_dtype(kind) != kind}
    return frame.astype(odd) if odd else frame


def _from_python(values: Any) -> pd.DataFrame:
    """Left to pandas, a None would turn the integers beside it into floats."""
    frame = pd.DataFrame(values)
    if len(with_gaps := frame.select_dtypes(float).isna().any().loc[lambda found: found].index):
        cells = pd.DataFrame(values, dtype=object)
        for name in with_gaps:
            frame[name] = pd.arrays.ArrowExtensionArray(pa.array(cells[name], from_pandas=True))
    return frame


def _as_weights(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "OU" and (text := as_index(column)).dtype == TEXT:
        return to_numbers(pa.chunked_array([as_text(text)]), column.name, ".")[0].to_numpy()
    return pd.to_numeric(column, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)


def _from_networkx(graph: Any, weight: Hashable, bipartite: bool) -> EdgeList:
    row_of = {node: row for row, node in enumerate(graph)}
    triples = list(graph.edges(data=weight or "weight", default=None))
    sources, targets = (np.array([row_of[edge[end]] for edge in triples], dtype=np.int32) for end in (0, 1))
    weights = None
    if weight is not False and any(edge[2] is not None for edge in triples):
        weights = _as_weights(pd.Series([1.0 if edge[2] is None else edge[2] for edge in triples]))
    elif weight:
        raise InputError(f"No edge has the attribute {weight!r}.")
    sides = None
    if bipartite:
        marks = [mark for _, mark in graph.nodes(data="bipartite")]
        if not set(marks) <= {0, 1}:
            raise InputError("With two kinds of node, every node needs the attribute 'bipartite', of 0 or 1.")
        sides = np.array(marks, dtype=np.int8)
    return EdgeList(as_index(row_of), sources, targets, weights, sides)


def _from_frame(frame: pd.DataFrame, columns: EdgeColumns, bipartite: bool | None) -> EdgeList:
    ends = [frame[columns.source], frame[columns.target]]
    weights = None if columns.weight is None else _as_weights(frame[columns.weight])
    if bipartite:
        ((sources,), first), ((targets,), second) = (number_ids([end]) for end in ends)
        clash = pc.is_in(as_text(second), as_text(first)).true_count
        if clash or first.dtype != second.dtype:
            first, second = as_index(as_text(first)), as_index(as_text(second))
            second = f"{columns.target}:" + second if clash else second
        sides = np.repeat(np.array([0, 1], dtype=np.int8), [len(first), len(second)])
        return EdgeList(first.append(second), sources, np.where(targets < 0, -1, targets + len(first)), weights, sides)
    (sources, targets), nodes = number_ids(ends)
    if bipartite is None and not names_one_kind(columns):
        present = np.zeros((2, len(nodes) + 1), dtype=bool)
        present[0, sources] = present[1, targets] = True
        if len(shared := nodes[(present[0] & present[1])[:-1]]):
            check_one_kind(columns, shared[:1].tolist()[0])
    if nodes.dtype == TEXT:
        _warn_of_case_twins(as_text(nodes))
    return EdgeList(nodes, sources, targets, weights)


def _warn_of_case_twins(ids: pa.Array) -> None:
    """Ids that differ in letter case stay apart, because in many kinds of id the case counts."""
    lower = pc.utf8_lower(ids)
    if lower.equals(ids) or pc.utf8_upper(ids).equals(ids) or len(lower.unique()) == len(ids):
        return
    twins = as_index(ids)[as_index(lower).duplicated(keep=False)]
    shown = few(twins[twins.str.lower() == twins[:1].str.lower()[0]])
    message = f"{len(twins):,} ids differ from another only in letter case, and are separate nodes: {shown}."
    warnings.warn(message, PropaguleWarning, stacklevel=2)


def _check_ids(edges: EdgeList) -> None:
    """Object to ids that would join unrelated rows: long numbers that were rounded, and words for a missing value."""
    if edges.nodes.dtype != TEXT:
        return
    ids = as_text(edges.nodes)
    rounded = ids.filter(pc.match_substring(ids, "E+"))
    if 10 * pc.match_substring_regex(rounded, r"\d[.,]\d+E\+\d\d$").true_count > len(ids):
        raise InputError(
            f"Ids such as {few(rounded.to_pylist(), 1)} have lost their last digits in a spreadsheet, so different "
            "nodes would merge. Export them again as text."
        )
    for row in np.flatnonzero(pc.is_in(ids, pa.array(["NULL", "null", "None", "NaN", "nan", "NA", "N/A", "n/a", "-"]))):
        if (count := np.count_nonzero(edges.sources == row) + np.count_nonzero(edges.targets == row)) > 2:
            advise(f"{ids[row].as_py()!r} is read as a node, with {count:,} edges. If it marks a gap, leave it blank.")

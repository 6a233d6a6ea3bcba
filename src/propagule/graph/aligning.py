"""Give a graph the rows of a table in Python, matched to its nodes by the rule in `joins.py`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from propagule.errors import InputError
from propagule.graph.features import Features
from propagule.graph.graph import Graph
from propagule.graph.joins import (
    SEARCHED_COLUMNS,
    counts_rows,
    find_key,
    first_number,
    match_rows,
    transposed,
    with_spare_rows,
    without_rows,
)
from propagule.graph.layers import Layer
from propagule.ids import as_index, as_text, few, make_index, texts
from propagule.progress import advise, logger
from propagule.tables.inference import typed_table
from propagule.tables.naming import names_ids
from propagule.tables.table import Table, as_table


def from_table(table: Any, nodes: Any, metric: str, **options: Any) -> Graph:
    """What `Graph.from_features` gives."""
    features = Features.from_table(table, metric, **options)
    graph = Graph.assemble(make_index(own_nodes(table, nodes), features.size)).with_encoded(features)
    graph.__dict__["rival_ids"] = _rival_ids(table, features) if nodes is None else None
    return graph


def with_table(
    graph: Graph, table: Any, metric: str = "auto", *, grow: bool, embedding: str | None = None, **options: Any
) -> Graph:
    """What `graph.with_features` gives. With `grow`, rows that are no node become nodes."""
    table, nodes, sides = aligned(
        table,
        graph.nodes,
        graph.sides,
        graph.given_layers,
        schema=options.get("schema"),
        embedding=embedding,
        grow=grow,
    )
    features = Features.from_table(table, metric, **options)
    columns = {str(name) for name in table.schema.names}
    kept = [layer for layer in graph.layers if not layer.link or layer.name not in columns]
    if len(nodes) > len(graph):
        kept = [layer.padded(len(nodes) - len(graph)) for layer in kept]
    return Graph.assemble(nodes, kept, sides=sides).with_encoded(features)


def aligned(
    source: Any,
    nodes: pd.Index,
    sides: np.ndarray | None,
    layers: Sequence[Layer],
    *,
    schema: Any = None,
    embedding: str | None = None,
    grow: bool = False,
) -> tuple[Table, pd.Index, np.ndarray | None]:
    """The rows of `source` in node order, the nodes, and their two kinds if the rows describe only one of them.

    With `grow`, rows that are no node become the last nodes. Otherwise they are left out.
    """
    table = as_table(source, embedding)
    size = len(table)
    ids, name, column = _ids_in(source, table, nodes, sides, schema if isinstance(schema, Mapping) else {})
    if ids is None:
        if size != len(nodes):
            raise InputError(
                f"There are {len(nodes):,} nodes but {size:,} rows of features. Give one row for each node, or a "
                "data frame with the nodes' ids." + transposed(table.shape, len(nodes))
            )
        if table is not source and first_number(nodes, size) is not None and not counts_rows(nodes):
            advise(
                f"The features have no ids, so their rows are taken in the order of graph.nodes: {few(nodes)}. If "
                "they are in the order of the nodes' numbers, pass a data frame with those as its index."
            )
        return table, nodes, sides
    ids = make_index(ids, size)
    places = match_rows(nodes, sides, ids, name)
    if sides is None and (places < 0).any():
        sides = _kinds(layers, places >= 0)
    if len(lacking := without_rows(places, sides)):
        raise InputError(
            f"The features have no row for node {few(nodes[lacking], 3)}. Index them by node id, or drop their ids "
            "and call reset_index(drop=True) if they are in node order."
        )
    nodes, sides, places = with_spare_rows(nodes, sides, places, ids, name, grow=grow)
    logger.info(f"Features are matched to the nodes by {'their index' if column is None else f'column {column!r}'}.")
    if column is not None or (places < 0).any():  # The roles are inferred before rows of gaps are added.
        roles: dict[Hashable, str] = {} if column is None else {column: "id"}
        table = typed_table(table, roles | dict(schema) if isinstance(schema, Mapping) else schema or roles)
    return table if np.array_equal(places, np.arange(size)) else table.take(places), nodes, sides


def own_nodes(source: Any, nodes: Any) -> Any:
    """The ids of a graph that is made of the table `source` alone: `nodes`, or else its index, or else None."""
    index = _index_of(source)
    is_plain = index is None or index.equals(pd.RangeIndex(len(index)))
    if nodes is not None and not is_plain and len(nodes := as_index(nodes)) == len(index):
        ours, theirs = texts(nodes), texts(index)
        if not ours.equals(theirs) and ours.sort().equals(theirs.sort()) and not counts_rows(nodes):
            raise InputError(
                "The nodes are the table's index in another order, so its rows would get each other's ids. Leave "
                "out nodes, or pass table.loc[nodes]."
            )
    return index if nodes is None else nodes


def _rival_ids(source: Any, features: Features) -> pd.Index | None:
    """A table's column of ids, under its name, if some of them are the numbers by which other rows go as nodes."""
    key, index = features.schema and features.schema.key, _index_of(source)
    if not names_ids(key) or (index is not None and (names_ids(index.name) or index.dtype.kind not in "iu")):
        return None
    table = as_table(source[[key]] if isinstance(source, pd.DataFrame) and key in source else source)
    ids = texts(table.column(table.schema.position(key)))
    numbers = ids.filter(pc.utf8_is_digit(ids))
    nodes = as_text(pd.RangeIndex(features.size) if index is None else index)
    if not len(numbers) or ids.equals(nodes) or not pc.is_in(nodes, numbers).true_count:
        return None
    advise(f"The nodes are the row numbers, not the column {key!r}. To use that, pass nodes=table[{key!r}].")
    return as_index(ids).rename(key)


def _kinds(layers: Sequence[Layer], has_row: np.ndarray) -> np.ndarray | None:
    """1 for the nodes of another kind, such as devices: those of a layer whose every edge joins one to a row."""
    kinds, other = np.c_[has_row, ~has_row], np.zeros(len(has_row), np.int8)
    for layer in layers:
        if not layer.edges.product(kinds.astype(np.float32))[kinds].any():
            other[~has_row & (layer.edges.degrees > 0)] = 1
    return other if other.any() else None


def _ids_in(
    source: Any, table: Table, nodes: pd.Index, sides: np.ndarray | None, roles: Mapping[Hashable, str]
) -> tuple[Any, Hashable, Hashable | None]:
    """The ids of a table's rows or None, the name that they go by, and their column unless they are its index."""
    index, size = _index_of(source), len(table)
    # AnnData spells its row numbers as text.
    is_plain = index is not None and counts_rows(index) and str(index[0]) == "0"
    may_be_ids = index is not None and (not is_plain or first_number(nodes, size) == 0)
    if may_be_ids and (names_ids(index.name) or (index.dtype.kind not in "iu" and not is_plain)):
        return index, index.name, None
    columns: dict[Hashable, Any] = {}
    if table is not source and not isinstance(table.schema.names, range) and not sparse.issparse(table.cells):
        for place, name in enumerate(table.schema.names):
            if roles.get(name, "id") == "id" and (place < SEARCHED_COLUMNS or names_ids(name) or name in roles):
                columns[name] = table.column(place)
    for name, cells in columns.items():
        if name in roles and find_key(nodes, sides, {"id": cells}):
            return as_index(texts(cells)), name, name
    if key := find_key(nodes, sides, columns | ({} if index is None or is_plain else {"": index})):
        ids = as_index(texts(columns[key]))
        # The nodes of a bare matrix are only its row numbers, which a table's own ids need not be.
        is_bare = isinstance(nodes, pd.RangeIndex) and nodes.equals(pd.RangeIndex(size))
        if not is_bare or first_number(ids, size) == 0:
            return ids, key, key
    return (index, index.name, None) if may_be_ids else (None, None, None)


def _index_of(source: Any) -> Any:
    return source.index if isinstance(source, pd.DataFrame | pd.Series) else getattr(source, "obs_names", None)

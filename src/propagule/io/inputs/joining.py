"""Match the rows of files to each other and to the nodes of a network, by the rule in `graph/joins.py`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from propagule.errors import InputError
from propagule.graph.edges.edge_list import EdgeList
from propagule.graph.graph import Graph
from propagule.graph.joins import (
    first_number,
    match_rows,
    spare_rows,
    transposed,
    with_spare_rows,
    without_rows,
)
from propagule.ids import as_index, as_text, few
from propagule.io.inputs.graphs import Network
from propagule.io.inputs.node_table import NodeTable
from propagule.progress import advise, logger


def join(network: Network, rows: NodeTable, path: Path) -> tuple[Network, NodeTable]:
    """The network with the columns of `rows` among its attributes, and the rows in node order.

    Rows of features that have no edge become nodes too.
    """
    content, attributes = network.content, network.attributes
    ids = _implied_ids(content, rows, path) if rows.numbered else rows.ids
    assert ids is not None
    places = match_rows(content.nodes, content.sides, ids, rows.key)
    if (places < 0).all():
        raise InputError(
            f"{path} has ids such as {few(ids[:3])}, and the graph {few(content.nodes[:3])}. None match. "
            "Name the column of ids with --id-column, or pass --id-column none if the nodes are its row numbers."
        )
    if rows.values is not None:
        if isinstance(content, EdgeList) and content.sides is None:
            content = replace(content, sides=_kinds(content, places >= 0))
        if len(lost := content.nodes[without_rows(places, content.sides)]):
            advise(f"{path} has no row for {len(lost):,} nodes, so their features count as missing: {few(lost)}.")
    grow = rows.values is not None and isinstance(content, EdgeList)
    nodes, sides, places = with_spare_rows(content.nodes, content.sides, places, ids, rows.key, grow=grow)
    if isinstance(content, EdgeList) and (added := len(nodes) - len(content.nodes)):
        content = replace(content, nodes=nodes, sides=sides)
        attributes = {
            name: pa.chunked_array([*cells.chunks, pa.nulls(added, cells.type)]) for name, cells in attributes.items()
        }
    rows = rows.take(places)
    return replace(network, content=content, attributes=attributes | rows.columns), rows


def side_by_side(features: NodeTable, beside: NodeTable, features_path: Path, path: Path) -> NodeTable:
    """Features with the table that goes with them: by id if the two share ids, and otherwise by position."""
    ids, key = (features.ids, features.key) if beside.ids is None else (beside.ids, beside.key)
    places = np.zeros(0, np.int64)
    if features.ids is not None and beside.ids is not None and not features.numbered and not beside.numbered:
        places = match_rows(features.ids, None, beside.ids)
    if features.ids is not None and ids is not None and 2 * (places >= 0).sum() > min(len(features), len(beside)):
        if len(lost := features.ids[places < 0]):
            advise(f"{path} has no row for {len(lost):,} rows of {features_path.name}: {few(lost)}.")
        if len(spare := ids[spare_rows(places, len(beside))]):
            advise(f"Left out {len(spare):,} rows of {path.name} that have no features: {few(spare)}.")
        beside, ids, key = beside.take(places), features.ids, features.key
    elif len(features) != len(beside):
        assert features.values is not None
        hint = transposed(features.values.shape, len(beside)) or " They are matched by position, so must be as long."
        raise InputError(f"{features_path} has {len(features):,} rows but {path} has {len(beside):,}.{hint}")
    both = {name: getattr(features, name) | getattr(beside, name) for name in ("columns", "named", "marks")}
    return replace(features, ids=ids, key=key, **both)


def _kinds(edges: EdgeList, has_row: np.ndarray) -> np.ndarray | None:
    """1 for the nodes of another kind, such as devices: those in a layer's column of which none has a row."""
    if has_row.all():
        return None
    other = np.zeros(len(has_row), np.int8)
    for layer in range(len(edges.layer_names)):
        own = slice(None) if edges.layers is None else edges.layers == layer
        for end, opposite in (edges.sources[own], edges.targets[own]), (edges.targets[own], edges.sources[own]):
            if not has_row[end].any() and has_row[opposite].any() and not np.isin(end, opposite).any():
                other[end] = 1
    if other.any():
        logger.info(f"Nodes of another kind than the rows, such as {few(edges.nodes[other == 1], 1)}: {other.sum():,}.")
    return other if other.any() else None


def _implied_ids(content: EdgeList | Graph, rows: NodeTable, path: Path) -> pd.Index:
    """Ids for rows that have none: only a saved graph, or nodes that are row numbers, say which row is which."""
    size = len(rows)
    if isinstance(content, Graph) and content.table is not None and len(content) == size:
        return content.nodes
    first = first_number(content.nodes, size)
    if rows.ids is not None and (first is None or (first == 0 and "0" not in as_index(as_text(content.nodes)))):
        return rows.ids  # R's row labels start at 1.
    if first is None:
        raise InputError(
            f"{path} has no ids, so its {len(rows):,} rows cannot be matched to the graph's nodes, such as "
            f"{few(content.nodes[:3])}. Name a column of ids with --id-column, or give the ids in a table with --rows."
            + transposed(getattr(rows.values, "shape", ()), len(content.nodes))
        )
    logger.info(f"The first row of {path.name} is node {first}, and so on.")
    return pd.RangeIndex(first, first + size)

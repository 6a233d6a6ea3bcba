"""Match the rows of a table to the nodes of a network."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from propagule.errors import InputError
from propagule.graph.edge_table import EdgeList
from propagule.graph.graph import Graph
from propagule.ids import as_index, as_text, few, locate
from propagule.io.features import Rows
from propagule.io.graphs import Network
from propagule.progress import advise, logger


def join(network: Network, rows: Rows, path: Path) -> tuple[Network, Any]:
    """The network with the columns of `rows` among its attributes, and their features, all in node order.

    Rows of features that have no edge become nodes too.
    """
    content = network.content
    ids = rows.ids if rows.ids is not None else _implied_ids(content, rows.size, path)
    places = locate(ids, content.nodes)
    if (places < 0).all():
        raise InputError(
            f"{path} has ids such as {few(ids[:3])}, and the graph {few(content.nodes[:3])}. None match. "
            "Name the column of ids with --id-column."
        )
    attributes, values = network.attributes, None
    if rows.values is not None:
        if len(lost := content.nodes[places < 0]):
            advise(f"{path} has no row for {len(lost):,} nodes, so their features count as missing: {few(lost)}.")
        if isinstance(content, EdgeList) and len(spare := np.setdiff1d(np.arange(rows.size), places)):
            logger.info(f"Rows of features with no edge, kept as nodes: {len(spare):,}.")
            content, places = _with_nodes(content, ids[spare]), np.concatenate([places, spare])
            attributes = {
                name: pa.chunked_array([*cells.chunks, pa.nulls(len(spare), cells.type)])
                for name, cells in attributes.items()
            }
        values = _take(rows.values, places)
    columns = {name: cells.take(pa.array(places, mask=places < 0)) for name, cells in rows.columns.items()}
    return replace(network, content=content, attributes=attributes | columns), values


def _with_nodes(edges: EdgeList, ids: pd.Index) -> EdgeList:
    nodes = edges.nodes
    if nodes.dtype != ids.dtype:
        nodes, ids = as_index(as_text(nodes)), as_index(as_text(ids))
    sides = None if edges.sides is None else np.pad(edges.sides, (0, len(ids)))
    return replace(edges, nodes=nodes.append(ids), sides=sides)


def _implied_ids(content: EdgeList | Graph, size: int, path: Path) -> pd.Index:
    """Ids for rows that have none: only a saved graph, or nodes that are row numbers, say which row is which."""
    if isinstance(content, Graph) and content.features is not None and len(content) == size:
        return content.nodes
    for first in 0, 1:
        numbers = pd.RangeIndex(first, first + size)
        all_there = not pc.is_in(as_text(content.nodes), as_text(numbers)).false_count
        if all_there and (not first or size == len(content.nodes)):
            logger.info(f"The first row of {path.name} is node {first}, and so on.")
            return numbers
    raise InputError(
        f"{path} has no ids, so its {size:,} rows cannot be matched to the graph's nodes, such as "
        f"{few(content.nodes[:3])}. Name a column of ids with --id-column, or give the ids in a table with --rows."
    )


def _take(values: Any, places: np.ndarray) -> Any:
    """The rows at `places`, and a row of gaps for -1."""
    if isinstance(values, pd.DataFrame):
        return values.reindex(places).reset_index(drop=True)
    if sparse.issparse(values):
        return sparse.csr_array(sparse.csr_array(values)[places].multiply((places >= 0)[:, None]))
    taken = np.asarray(values)[places]
    return taken if (places >= 0).all() else np.where((places >= 0)[:, None], taken, np.nan)

"""Check the graph that a public function is given, and that the nodes named beside it can be read only one way."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from propagule.errors import InputError
from propagule.graph.graph import Graph
from propagule.ids import as_text, few, texts


def checked(graph: Any, *, keyed: Collection[Any] = (), listed: Collection[Any] = ()) -> Graph:
    """The first argument of a public function, which must be a Graph.

    Labels, values and scores are `keyed` by node, unless they are in node order. Seeds may also be `listed`.
    """
    if not isinstance(graph, Graph):
        raise InputError(
            f"Expected a Graph, not {type(graph).__name__}. Build one with Graph(adjacency), Graph.from_edges(edges), "
            "Graph.from_features(table) or read_graph(path)."
        )
    if graph.rival_ids is None:
        return graph
    named = [_keys(each, graph.nodes) for each in [*keyed, *listed] if isinstance(each, Mapping | pd.Series)]
    for ids in [*named, *filter(_may_be_ids, listed)]:
        _refuse_rival_ids(graph.nodes, graph.rival_ids, ids)
    settled = Graph.assemble(graph.nodes)  # So that the functions that this one calls do not ask again.
    settled.__dict__.update(graph.__dict__, rival_ids=None)
    return settled


def _keys(given: Mapping | pd.Series, nodes: pd.Index) -> Any:
    """The keys, unless they plainly come from the table's index, as those of one of its columns do."""
    if isinstance(given, Mapping):
        return list(given)
    is_column = given.index.name == nodes.name and (given.name is not None or given.index.equals(nodes))
    return [] if is_column else given.index


def _may_be_ids(listed: Any) -> bool:
    """Whether this lists nodes, and is neither a mask, nor weights, nor a part of the table's index."""
    if isinstance(listed, pd.Index):
        return listed.name is not None
    if isinstance(listed, pd.Series):
        return listed.dtype.kind in "iuO"
    return isinstance(listed, Collection) and not isinstance(listed, str | Mapping)


def _refuse_rival_ids(nodes: pd.Index, ids: pd.Index, named: Any) -> None:
    """Numbers are row numbers only if they fit those better than they fit the column of ids."""
    wanted = texts(named)
    as_rows, as_ids = (pc.index_in(wanted, as_text(among)) for among in (nodes, ids))
    if as_ids.null_count <= as_rows.null_count and not as_ids.equals(as_rows):
        raise InputError(
            f"{few(named)} may be ids from the table's column {ids.name!r}, but the nodes are its row numbers. Say "
            f"which you mean: Graph.from_features(table, nodes=table[{ids.name!r}]), or nodes=range(len(table))."
        )

"""Write the top of a ranking with its edges as GraphML, for Cytoscape or Gephi."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from propagule.atomic import replacing
from propagule.graph.graph import Graph
from propagule.graph.views import default_edges
from propagule.ids import locate
from propagule.io.outputs.controls import visible


def write_module(table: pd.DataFrame, graph: Graph, path: Path) -> None:
    """A node for each row of `table`, with its columns as attributes, and the edges of `graph` among them."""
    kinds = [[nx.Graph, nx.MultiGraph], [nx.DiGraph, nx.MultiDiGraph]]
    module = kinds[graph.directed][len(graph.layers) > 1]()
    ids = [visible(str(node)) for node in table["node"]]
    for node, row in zip(ids, table.drop(columns="node").to_dict("records"), strict=True):
        values = {
            key: visible(value) if isinstance(value, str) else value for key, value in row.items() if pd.notna(value)
        }
        title = values.pop("name", node)
        module.add_node(node, name=title, label=title, **values)  # Cytoscape shows the one, and Gephi the other.
    for number, (source, target, values) in enumerate(_edges(graph, locate(graph.nodes, table["node"]))):
        # NetworkX writes the key of a parallel edge as its id, which must be unique in the file.
        module.add_edge(ids[source], ids[target], *[number] * module.is_multigraph(), **values)
    with replacing(path) as draft:
        nx.write_graphml(module, draft, named_key_ids=True)


def _edges(graph: Graph, rows: np.ndarray) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """The ends, as positions in `rows`, and the attributes. A plain table has the edges between its nearest rows."""
    layers = [(layer.name, layer.outgoing or layer.edges, layer.unit, bool(layer.outgoing)) for layer in graph.layers]
    for name, edges, unit, directed in layers or [("nearest rows", default_edges(graph), 1.0, False)]:
        among = edges.adjacent(rows)[:, rows].tocoo()
        for source, target, weight in zip(among.row.tolist(), among.col.tolist(), among.data.tolist(), strict=True):
            if directed or source < target:
                # Weights are held in single precision, whose last digits are not the user's.
                yield source, target, {"weight": float(f"{weight * unit:.6g}"), "layer": visible(name)}

"""The graph: ids, with edges or features or both."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from propagule.atomic import replacing
from propagule.engine.protocol import Engine, Operator
from propagule.graph.adjacency import from_edge_list, from_matrices
from propagule.graph.arrays import graph_arrays
from propagule.graph.edges.edge_list import EdgeList, stack_layers, without_spaced_twins
from propagule.graph.edges.parsing import parse_edges
from propagule.graph.layers import Layer, largest_unit, link_layer, summed_arrows, summed_edges
from propagule.ids import as_index, few

if TYPE_CHECKING:
    from propagule.graph.features import Features

Value = TypeVar("Value")


class Graph:
    """Nodes under the user's own ids, joined by layers of edges, by their features, or by both.

    A graph never changes, and keeps what it works out, so build it once and use it for many sets of labels.

    Parameters
    ----------
    adjacency
        A square SciPy or NumPy matrix or data frame, or a mapping from each layer's name to one.
    nodes
        The ids. They default to a data frame's index, or else to 0 to n − 1.
    features
        A table with one row a node, matched as in `with_features`. Rows that are no node are left out.
    directed
        Whether an entry is an arrow from its row to its column.

    Attributes
    ----------
    nodes
        The ids, as a pandas Index. Results are in this order.
    layers
        The sets of edges, each with a `name`: those that were given, and one for each column of shared identifiers.
    table
        The encoded table, or None. Its `schema` says what each column was taken for.
    sides
        In a bipartite graph, 0 or 1 for each node. Otherwise None.
    rival_ids
        Where the nodes are a frame's row numbers, its column of ids that could be mistaken for them. Otherwise None.
    """

    nodes: pd.Index
    layers: tuple[Layer, ...]
    table: "Features | None"
    sides: np.ndarray | None
    rival_ids: pd.Index | None = None
    _derived: dict[Hashable, Any]

    def __init__(self, adjacency: Any, nodes: Any = None, features: Any = None, directed: bool = False) -> None:
        graph = self.assemble(*from_matrices(adjacency, nodes, bool(directed)))
        if features is not None:
            from propagule.graph.aligning import with_table  # Imported here because an edge list needs none of it.

            graph = with_table(graph, features, grow=False)
        self.__dict__.update(graph.__dict__)

    @classmethod
    def from_edges(cls, edges: Any, **columns: Any) -> "Graph":
        """Build a graph from a list of edges.

        Parameters
        ----------
        edges
            A data frame, pairs or triples, or a NetworkX graph. A mapping from names to data frames makes each a layer.
            A Dask data frame's edges stay on its cluster.
        **columns
            `source`, `target`, `weight` and `layer` name columns, which are otherwise recognised. `min_weight` drops
            lighter edges. `directed` makes each edge an arrow from source to target. `bipartite` gives each of the two
            columns ids of its own.

        Returns
        -------
        The graph, with the edges' ends as its nodes.
        """
        tables = list(edges.values()) if isinstance(edges, Mapping) else []
        several = bool(tables) and all(hasattr(table, "columns") for table in tables)
        if type(tables[0] if several else edges).__module__.startswith("dask"):
            from propagule.graph.cluster import load_edges

            return cls.assemble(*load_edges(edges, **columns))
        if several:
            edges = stack_layers({name: parse_edges(table, **columns) for name, table in edges.items()})
        parsed = edges if isinstance(edges, EdgeList) else parse_edges(edges, **columns)
        if hasattr(edges, "is_multigraph"):  # NetworkX brings its own list of nodes.
            parsed = without_spaced_twins(parsed)
        return cls.assemble(parsed.nodes, from_edge_list(parsed), sides=parsed.sides)

    @classmethod
    def from_features(
        cls,
        table: Any,
        nodes: Any = None,
        metric: str = "auto",
        *,
        links: Iterable[Hashable] | None = None,
        schema: Any = None,
        text_model: str | None = None,
        embedding: str | None = None,
    ) -> "Graph":
        """From a table, whose rows are joined to their nearest neighbours, and to the rows that share an identifier.

        Parameters
        ----------
        table
            An array, a sparse matrix, a data frame or an AnnData.
        nodes
            The ids. They default to a pandas frame's index or an AnnData's `obs_names`, or else to 0 to n − 1.
            To go by a column, pass it, as in `nodes=table["id"]`.
        metric
            "euclidean" or "cosine" keeps the geometry of an array of numbers.
        links
            The columns of shared identifiers, each of which becomes a layer. By default they are recognised.
        schema
            A mapping from column names to roles, which overrides what they are taken for.
        text_model
            A sentence model with which to encode columns of text.
        embedding
            The matrix of an AnnData to use.

        Returns
        -------
        The graph, with a node for each row.
        """
        from propagule.graph.aligning import from_table

        return from_table(table, nodes, metric, links=links, schema=schema, text_model=text_model, embedding=embedding)

    @classmethod
    def assemble(
        cls,
        nodes: pd.Index,
        layers: Sequence[Layer] = (),
        features: "Features | None" = None,
        sides: np.ndarray | None = None,
    ) -> "Graph":
        """For use inside the package: from `nodes`, `layers`, `features` and `sides` that are checked already."""
        graph = object.__new__(cls)
        graph.__dict__.update(nodes=nodes, layers=tuple(layers), table=features, sides=sides, _derived={})
        return graph

    @property
    def features(self) -> "Features | None":
        """The encoded table, if it has columns by which rows can be compared."""
        return self.table if self.table is not None and self.table.points.shape[1] else None

    @property
    def edges(self) -> Engine | None:
        """The sum of the layers, undirected, with the user's weights divided by `unit`. None for a plain table."""
        return self.derived(summed_edges, lambda: summed_edges(self.layers)) if self.layers else None

    @property
    def arrows(self) -> tuple[Operator, Operator] | None:
        """As `edges`, the outgoing and the incoming edges. None unless the graph is `directed`."""
        return self.derived(summed_arrows, lambda: summed_arrows(self.layers)) if self.directed else None

    @property
    def unit(self) -> float:
        """What a weight of 1 in `edges` is in the user's units."""
        return largest_unit(self.layers)

    @property
    def directed(self) -> bool:
        """Whether the edges have directions."""
        return any(layer.outgoing is not None for layer in self.layers)

    @property
    def given_layers(self) -> list[Layer]:
        """The layers that came as edges, and not from the columns of a table."""
        return [layer for layer in self.layers if not layer.link]

    @property
    def edge_count(self) -> int:
        """The number of edges, or of arrows, in the `given_layers`."""
        return sum(layer.edge_count for layer in self.given_layers)

    def with_features(
        self,
        table: Any,
        metric: str = "auto",
        *,
        links: Iterable[Hashable] | None = None,
        schema: Any = None,
        text_model: str | None = None,
        embedding: str | None = None,
    ) -> "Graph":
        """Add a table to the edges.

        Parameters
        ----------
        table
            Its rows are matched to the nodes by id, or else by position. Rows with other ids, such as accounts that
            have no edge, become the last nodes, except on a cluster.
        metric, links, schema, text_model, embedding
            As in `from_features`.

        Returns
        -------
        A new graph. An earlier table's features are replaced. Its link layers stay, unless a column has their name.
        """
        from propagule.graph.aligning import with_table

        options = {"links": links, "schema": schema, "text_model": text_model, "embedding": embedding}
        return with_table(self, table, metric, grow=all(layer.local for layer in self.layers), **options)

    def with_encoded(self, features: "Features | None") -> "Graph":
        """For use inside the package: this graph with the encoded `features` in place of its own table."""
        links = [
            link_layer(str(name), codes, as_index(values))
            for name, codes, values in (features.links if features else [])
        ]
        return self.assemble(self.nodes, [*self._layers_beside_table(), *links], features, self.sides)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the graph with its neighbours to a `.npz` file at `path`, whole or not at all, for `read_graph`."""
        with replacing(Path(path)) as temporary, temporary.open("wb") as file:
            np.savez(file, **graph_arrays(self.nodes, self._layers_beside_table(), self.sides, self.table))

    def derived(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """For use inside the package: the result of `build`, worked out once and kept under `key`."""
        if key not in self._derived:
            self._derived[key] = build()
        return self._derived[key]

    def has_derived(self, key: Hashable) -> bool:
        """Whether `derived` has a value for `key` already."""
        return key in self._derived

    def _layers_beside_table(self) -> list[Layer]:
        """Those that do not follow from `table`."""
        own = {str(link.name) for link in self.table.links} if self.table else set()
        return [layer for layer in self.layers if not layer.link or layer.name not in own]

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        parts = [f"{len(self):,} nodes"]
        if self.given_layers:
            parts.append(f"{self.edge_count:,} {'directed ' * self.directed}edges")
        if self.features is not None:
            parts.append(f"{self.features.points.shape[1]:,} features")
        if len(self.layers) > 1 or any(layer.link for layer in self.layers):
            parts.append(f"layers {few([layer.name for layer in self.layers])}")
        return f"Graph({', '.join(parts)})"

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Graph cannot be changed. Build a new one.")

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_derived": {}}

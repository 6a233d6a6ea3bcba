"""The graph: ids, with edges or features or both."""

from collections.abc import Callable, Hashable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from propagule.engine.protocol import Engine
from propagule.engine.threads import parallel_map
from propagule.errors import InputError
from propagule.graph.adjacency import from_ends, from_matrix
from propagule.graph.edge_table import EdgeList, parse_edges
from propagule.ids import locate, make_index

if TYPE_CHECKING:
    from propagule.graph.features import Features
    from propagule.neighbours.nearest import Neighbours

Value = TypeVar("Value")


class Graph:
    """Nodes under the user's own ids, joined by undirected edges, by their features, or by both.

    `Graph(adjacency)` takes a square SciPy or NumPy matrix. `nodes` are its ids, 0 to n − 1 by default, and `features`
    is a table with one row a node. A graph never changes, and keeps what it works out, so build it once and use it
    for many sets of labels.
    """

    nodes: pd.Index
    edges: Engine | None  # The given edges, with their weights divided by `unit`.
    unit: float
    features: "Features | None"
    sides: np.ndarray | None  # In a bipartite graph, 0 or 1 for each node.
    _derived: dict[Hashable, Any]

    def __init__(self, adjacency: Any, nodes: Any = None, features: Any = None) -> None:
        edges, unit = from_matrix(adjacency)
        if nodes is None and isinstance(adjacency, pd.DataFrame):
            nodes = adjacency.index
        index = make_index(nodes, edges.size)
        self._fill(index, edges, unit, None if features is None else _encode(_aligned(features, index), "auto"), None)

    @classmethod
    def from_edges(cls, edges: Any, **columns: Any) -> "Graph":
        """From a data frame, pairs or triples, or a NetworkX graph.

        The keywords `source`, `target` and `weight` name columns, `min_weight` drops fainter edges, and `bipartite`
        gives each of the two columns ids of its own. The edges of a Dask data frame stay on its cluster.
        """
        if type(edges).__module__.startswith("dask"):
            from propagule.graph.cluster import load_edges

            return cls.assemble(*load_edges(edges, **columns))
        parsed = edges if isinstance(edges, EdgeList) else parse_edges(edges, **columns)
        engine, unit = from_ends(parsed.sources, parsed.targets, parsed.weights, len(parsed.nodes))
        return cls.assemble(parsed.nodes, engine, unit, sides=parsed.sides)

    @classmethod
    def from_features(cls, table: Any, nodes: Any = None, metric: str = "auto") -> "Graph":
        """From an array, a sparse matrix or a data frame, whose rows are joined to their nearest neighbours.

        `nodes` default to a pandas frame's index, or else to 0 to n − 1. `metric` may be "euclidean" or "cosine".
        """
        features = _encode(table, metric)
        if nodes is None and isinstance(table, pd.DataFrame | pd.Series):
            nodes = table.index
        return cls.assemble(make_index(nodes, features.points.shape[0]), features=features)

    @classmethod
    def assemble(
        cls,
        nodes: pd.Index,
        edges: Engine | None = None,
        unit: float = 1.0,
        features: "Features | None" = None,
        sides: np.ndarray | None = None,
    ) -> "Graph":
        """From parts that have been checked already. This is for readers inside the package."""
        graph = object.__new__(cls)
        graph._fill(nodes, edges, unit, features, sides)
        return graph

    def with_features(self, table: Any, metric: str = "auto") -> "Graph":
        """The same nodes and edges with these features: a pandas frame indexed by id, or any table in node order."""
        return self.assemble(
            self.nodes, self.edges, self.unit, _encode(_aligned(table, self.nodes), metric), self.sides
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the graph with its neighbours to a `.npz` file, which `read_graph` opens."""
        from propagule.graph.store import save

        save(self, path)

    def derived(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """`build()`, worked out once for this graph and kept under `key`."""
        if key not in self._derived:
            self._derived[key] = build()
        return self._derived[key]

    def edges_or_neighbours(self, weigh: "Callable[[Neighbours], Engine]", counts: Sequence[int]) -> list[Engine]:
        """The given edges alone or, where there are none, each row's nearest neighbours at each of the `counts`."""
        if self.edges is not None:
            return [self.edges]
        assert self.features is not None
        lists = {count: self.features.full.nearest(count) for count in counts if (weigh, count) not in self._derived}
        return parallel_map(lambda count: self.derived((weigh, count), lambda: weigh(lists[count])), counts)

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        parts = [f"{len(self):,} nodes"]
        if self.edges is not None:
            parts.append(f"{self.edges.entries // 2:,} edges")
        if self.features is not None:
            parts.append(f"{self.features.points.shape[1]:,} features")
        return f"Graph({', '.join(parts)})"

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Graph cannot be changed. Build a new one.")

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_derived": {}}

    def _fill(
        self, nodes: pd.Index, edges: Engine | None, unit: float, features: "Features | None", sides: np.ndarray | None
    ) -> None:
        self.__dict__.update(nodes=nodes, edges=edges, unit=unit, features=features, sides=sides, _derived={})


def checked(graph: Any) -> Graph:
    """The first argument of a public function, which must be a Graph."""
    if not isinstance(graph, Graph):
        raise InputError(
            f"Expected a Graph, not {type(graph).__name__}. Build one with Graph(adjacency), Graph.from_edges(edges), "
            "Graph.from_features(table) or read_graph(path)."
        )
    return graph


def _encode(table: Any, metric: str) -> "Features":
    # Imported here because ranking an edge list needs none of it.
    from propagule.graph.features import Features
    from propagule.tables.encoder import fit_encoder

    return Features(*fit_encoder(table, metric))


def _aligned(table: Any, nodes: pd.Index) -> Any:
    """The rows of `table` in node order. A pandas index other than the plain count of rows is taken for ids."""
    size = table.shape[0] if hasattr(table, "shape") else len(table)
    if isinstance(table, pd.DataFrame) and not table.index.equals(pd.RangeIndex(size)):
        rows = locate(make_index(table.index, size), nodes)
        if (rows < 0).any():
            raise InputError(
                f"The features have no row for node {nodes[np.argmin(rows)]!r}. Index them by node id, or call "
                "reset_index(drop=True) if they are in node order."
            )
        return table.iloc[rows]
    if size != len(nodes):
        raise InputError(f"There are {len(nodes):,} nodes but {size:,} rows of features. Give one row for each node.")
    return table

"""Read a graph from an edge list, a matrix, a network file or a saved graph."""

import io
import re
import zipfile
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from propagule.errors import InputError
from propagule.graph.edge_columns import choose_columns
from propagule.graph.edge_table import EdgeList, keep_sound_edges, parse_edges
from propagule.graph.graph import Graph
from propagule.ids import as_index, as_text, make_index, tidy
from propagule.io.matrices import MATRICES, read_cells, read_matrix
from propagule.io.numbers import to_numbers
from propagule.io.opening import extension, parsing, read_bytes, reading
from propagule.io.table import Columns, Table, open_table
from propagule.progress import logger, stage

NETWORKS = {".gml": "GML", ".graphml": "GraphML", ".gexf": "GEXF"}


@dataclass(frozen=True)
class Network:
    """What a graph's file holds."""

    content: EdgeList | Graph
    summary: str  # Which part of the file served as what.
    attributes: Columns = field(default_factory=dict)  # In node order.
    names: pa.Array | None = None  # A second name for each node.


def read_graph(
    path: str | PathLike[str],
    *,
    source: Hashable = None,
    target: Hashable = None,
    weight: Hashable = None,
    bipartite: bool | None = None,
    min_weight: float | None = None,
) -> Graph:
    """Read an edge list (text, Excel or Parquet), Matrix Market, GraphML, GML, GEXF, `.npz` or `.h5ad` file.

    The columns of an edge list are recognised unless `source`, `target` and `weight` name them, or give their places
    from 1. `weight=False` ignores weights, and `min_weight` drops lighter edges. With `bipartite`, each of the two
    columns has ids of its own.
    """
    options: dict[str, Any] = {"source": source, "target": target, "weight": weight}
    return build(read_network(Path(path), **options, bipartite=bipartite, min_weight=min_weight), Path(path))


def build(network: Network, path: Path) -> Graph:
    """The graph of a file that has been read. One line says what it holds."""
    with reading(path), stage("Building the graph"):
        graph = network.content if isinstance(network.content, Graph) else Graph.from_edges(network.content)
    edges = "" if graph.edges is None else f", {graph.edges.entries // 2:,} edges"
    logger.info("Read %s: %s nodes%s; %s.", path.name, f"{len(graph):,}", edges, network.summary)
    return graph


def read_network(path: Path, **options: Any) -> Network:
    """Read any kind of graph file. The options are those of `read_graph`."""
    kind = extension(path)
    with reading(path), stage(f"Reading {path.name}"):
        if kind in NETWORKS:
            return _read_markup(path, options)
        if _is_saved(path):
            from propagule.graph.store import load

            _refuse(options, "a saved graph", allowed=())
            return Network(load(path), "a saved graph")
        if kind not in {*MATRICES, ".h5ad"}:
            return _read_edge_list(path, **options)
        _refuse(options, "a matrix", allowed=("min_weight",) + ("weight",) * (options.get("weight") is False))
        if kind == ".h5ad":
            cells = read_cells(path)
            if cells.neighbours is None:
                raise InputError("It holds no neighbour graph in obsp['connectivities']. Pass it as --features.")
            edges = _from_matrix(cells.neighbours, cells.ids, options)
            return Network(edges, "edges from obsp['connectivities']", cells.columns)
        matrix, first = read_matrix(path), int(kind == ".mtx")
        edges = _from_matrix(matrix, range(first, first + matrix.shape[0]), options)
        return Network(edges, f"a matrix with nodes numbered from {first}")


def _is_saved(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):  # Spares an edge list the imports that features need.
        return False
    from propagule.graph.store import is_saved_graph

    with parsing("a saved graph"):
        return is_saved_graph(path)


def _refuse(options: dict[str, Any], what: str, allowed: tuple[str, ...]) -> None:
    for name, value in options.items():
        if value is not None and name not in allowed:
            raise InputError(f"The option {name} does not apply to {what}. Leave it out.")


def _read_edge_list(
    path: Path, source: Hashable = None, target: Hashable = None, weight: Hashable = None, **options: Any
) -> Network:
    table = open_table(path, usual_header=False, named=[source, target, weight])
    sample = table.sample()
    if source is None:
        _refuse_matrix(table, sample)
    chosen = choose_columns(sample, source=source, target=target, weight=weight)
    columns = table.read([name for name in (chosen.source, chosen.target, chosen.weight) if name is not None])
    if table.is_text:
        _drop_point_zero(columns, sample, chosen.source, chosen.target)
    if chosen.weight is not None and pa.types.is_string(columns[chosen.weight].type):
        columns[chosen.weight] = to_numbers(columns[chosen.weight], chosen.weight, table.decimal_mark)[0]
    del table  # It holds the file's bytes.
    frame = pd.DataFrame({name: pd.arrays.ArrowExtensionArray(column) for name, column in columns.items()}, copy=False)
    used = False if chosen.weight is None else chosen.weight
    edges = parse_edges(frame, source=chosen.source, target=chosen.target, weight=used, **options)
    del frame, columns
    pa.default_memory_pool().release_unused()  # Building the graph can then use the text's memory.
    return Network(edges, str(chosen))


def _refuse_matrix(table: Table, sample: pd.DataFrame) -> None:
    """An adjacency matrix saved as text would otherwise pass for edges among the nodes 0 and 1."""
    if table.is_text and len(table.names) > 4:
        cells = sample.iloc[:50, 1:30]
        square = len(table.names) - len(sample) in (0, 1) or len(table.names) > 30
        if square and cells.apply(pd.to_numeric, errors="coerce").notna().all(axis=None):
            raise InputError(
                "It looks like a matrix, not a list of edges. Save an adjacency matrix as .mtx or .npz, pass a table "
                "of features as --features, or name the two columns of nodes with --source and --target."
            )


def _drop_point_zero(columns: Columns, sample: pd.DataFrame, *ends: Hashable) -> None:
    """pandas writes the integers of a column with a gap as 35.0, while the other column still has 35."""
    floats = [end for end in ends if all(re.fullmatch(r"-?\d+\.0", cell) for cell in sample[end].dropna())]
    if len(floats) == 1:
        columns[floats[0]] = pc.replace_substring_regex(columns[floats[0]], r"^(-?\d+)\.0$", r"\1")


def _from_matrix(matrix: Any, ids: Any, options: dict[str, Any]) -> EdgeList:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"An adjacency matrix must be square, not {matrix.shape}. Pass features as --features.")
    entries = sparse.coo_array(matrix)
    entries.eliminate_zeros()
    weights = None if options.get("weight") is False else entries.data.astype(np.float64)
    ends = (end.astype(np.int32) for end in entries.coords)
    edges = EdgeList(make_index(ids, matrix.shape[0]), next(ends), next(ends), weights)
    return keep_sound_edges(edges, options.get("min_weight"))


def _read_markup(path: Path, options: dict[str, Any]) -> Network:
    import networkx

    kind = NETWORKS[extension(path)]
    with parsing(kind, networkx.NetworkXException, TypeError, AttributeError):
        data = read_bytes(path)
        if kind == "GML":  # NetworkX refuses repeated edges unless the file declares them.
            text = data.decode("utf-8-sig")
            text = text if "multigraph" in text else re.sub(r"\bgraph\s*\[", "graph [ multigraph 1", text, count=1)
            graph = networkx.parse_gml(text, label="id")
        else:
            graph = (networkx.read_graphml if kind == "GraphML" else networkx.read_gexf)(io.BytesIO(data))
    if not graph.number_of_edges():
        raise InputError("There are no edges in it.")
    if options.get("weight") is None:
        present = {key for *_, values in graph.edges(data=True) for key in values}
        options = options | {"weight": next((key for key in ("weight", "Weight", "value") if key in present), False)}
    edges = parse_edges(graph, **options)
    values = [values for _, values in graph.nodes(data=True)]
    keys = dict.fromkeys(key for row in values for key, value in row.items() if isinstance(value, str | int | float))
    attributes = {key: tidy(as_text(as_index([row.get(key) for row in values]))) for key in keys}
    names = attributes.pop("label", None) if kind != "GraphML" else attributes.get("name", attributes.get("label"))
    if kind == "GML" and names is not None and pc.count_distinct(names).as_py() == len(names):
        # In GML the id is only a serial number, and the label is what other programs call the node.
        edges, names = replace(edges, nodes=as_index(names)), as_text(edges.nodes)
    summary = f"weights from the attribute {options['weight']!r}" if options["weight"] else "no weights"
    return Network(edges, summary, {key: pa.chunked_array([column]) for key, column in attributes.items()}, names)

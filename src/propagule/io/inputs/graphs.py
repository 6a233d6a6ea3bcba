"""Read a graph from edge lists, matrices, network files or a saved graph."""

import os
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from propagule.errors import InputError
from propagule.graph.edges.edge_list import EdgeList, keep_sound_edges, stack_layers
from propagule.graph.edges.parsing import parse_edges
from propagule.graph.graph import Graph
from propagule.graph.store import is_saved_graph, load
from propagule.ids import as_index, as_text, make_index, tidy
from propagule.io.formats.matrices import MATRICES, read_anndata, read_matrix
from propagule.io.formats.records import JSON, as_columns, read_json
from propagule.io.formats.table import Columns, is_delimited, open_table, table_of
from propagule.io.inputs.edge_lists import read_edges
from propagule.io.opening import declaring, extension, parsing, read_lines, reading
from propagule.progress import logger, stage

MARKUP = {".gml": "GML", ".graphml": "GraphML", ".gexf": "GEXF"}


@dataclass(frozen=True)
class Network:
    """What a graph's files hold."""

    content: EdgeList | Graph
    summary: str  # Which part of the file served as what.
    attributes: Columns = field(default_factory=dict)  # In node order.
    names: pa.Array | None = None  # A second name for each node.


def read_graph(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *more: str | os.PathLike[str],
    source: Hashable = None,
    target: Hashable = None,
    weight: Hashable = None,
    layer: Hashable = None,
    directed: bool = False,
    bipartite: bool | None = None,
    min_weight: float | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Graph:
    """Read an edge list (text, Excel, Parquet or JSON), a network file, a matrix, an `.h5ad` file or a saved graph.

    Columns are recognised unless they are named, or given by their places from 1.

    Parameters
    ----------
    path
        A file, or a list of files. Each of several is a layer, called after the file.
    more
        Further files.
    source
        The column of one end of each edge.
    target
        The column of the other end.
    weight
        The column or edge attribute of the weights. False ignores weights.
    layer
        The column or edge attribute that says which layer each edge is in.
    directed
        Whether edges are arrows from source to target. A file that says it is undirected is refused.
    bipartite
        Whether each of the two columns has ids of its own.
    min_weight
        Lighter edges are dropped, and their nodes kept.
    header
        Whether the first row names the columns. By default its content decides.
    encoding
        That of the text, such as "cp1252". The default is UTF-8.

    Returns
    -------
    The graph, with the files' ids as its nodes.
    """
    paths = [Path(each) for each in [*([path] if isinstance(path, str | os.PathLike) else path), *more]]
    options: dict[str, Any] = {"source": source, "target": target, "weight": weight, "layer": layer}
    with declaring(encoding, {} if header is None else dict.fromkeys(paths, header)):
        network = read_network(paths, **options, directed=directed, bipartite=bipartite, min_weight=min_weight)
    return build(network, paths)


def build(network: Network, paths: Path | Sequence[Path]) -> Graph:
    """The graph of files that have been read. One line says what it holds."""
    with stage("Building the graph"):
        graph = network.content if isinstance(network.content, Graph) else Graph.from_edges(network.content)
    edges = f", {graph.edge_count:,} {'directed ' * graph.directed}edges" * bool(graph.given_layers)
    files = ", ".join(path.name for path in ([paths] if isinstance(paths, Path) else paths))
    logger.info("Read %s: %s nodes%s; %s.", files, f"{len(graph):,}", edges, network.summary)
    return graph


def read_network(paths: Path | Sequence[Path], **options: Any) -> Network:
    """Read any kinds of graph file, each of several as a layer. The options are those of `read_graph`."""
    paths = [paths] if isinstance(paths, Path) else paths
    if len({path.resolve() for path in paths}) < max(len(paths), 1):
        raise InputError("Name at least one file of edges, and each only once.")
    options = options | {"directed": options.get("directed") or None}
    networks = []
    for path in paths:
        with reading(path), stage(f"Reading {path.name}"):
            networks.append(_read_file(path, options))
            if len(paths) > 1 and isinstance(networks[-1].content, Graph):
                raise InputError("A saved graph cannot be one of several layers. Name the files that it came from.")
    stems = [path.stem if extension(path) != path.suffix.lower() else path.name for path in paths]  # Unpacked.
    names = [Path(stem).stem for stem in stems]
    names = names if len(set(names)) == len(names) else [str(path) for path in paths]
    return networks[0] if len(paths) == 1 else _stacked(dict(zip(names, networks, strict=True)))


def _stacked(networks: dict[str, Network]) -> Network:
    """One network of these layers. A node's name or attribute comes from the first file that has one for it."""
    edges = stack_layers({name: part.content for name, part in networks.items() if isinstance(part.content, EdgeList)})
    merged: dict[Hashable, Any] = {}
    for part in networks.values():
        if columns := part.attributes | ({} if part.names is None else {None: pa.chunked_array([part.names])}):
            rows = pc.index_in(as_text(edges.nodes), as_text(part.content.nodes))
            for key, column in columns.items():
                values = column.take(rows)
                if key in merged:
                    values = pc.coalesce(merged[key].cast(pa.large_string()), values.cast(pa.large_string()))
                merged[key] = values
    names = merged.pop(None).combine_chunks() if None in merged else None
    return Network(
        edges, "; ".join(f"layer {name!r}: {part.summary}" for name, part in networks.items()), merged, names
    )


def _read_file(path: Path, options: dict[str, Any]) -> Network:
    kind = extension(path)
    if kind in MARKUP:
        from propagule.io.formats.networks import read_markup

        return _from_networkx(read_markup(path, MARKUP[kind]), options, kind)
    with parsing("a saved graph"):
        is_saved = path.is_file() and is_saved_graph(path)
    if is_saved:
        _refuse(options, "a saved graph", allowed=("directed",))
        if not (graph := load(path)).directed:
            _refuse(options, "a graph that was saved undirected", allowed=())
        return Network(graph, "a saved graph")
    if kind in {*MATRICES, ".h5ad"}:
        return _read_matrix(path, options)
    if kind in JSON:
        if isinstance(content := read_json(path), dict) and "nodes" in content and {"links", "edges"} & content.keys():
            from propagule.io.formats.networks import from_node_links

            return _from_networkx(from_node_links(content), options)
        return Network(*read_edges(table_of(as_columns(content)), options))
    data = read_lines(path) if is_delimited(path) else None
    if data is not None and options.get("source") is None and (network := _read_lines(data, kind, options)):
        return network
    options = options | _konect_options(data[:20] if data else b"", options)
    named = [options.get(name) for name in ("source", "target", "weight", "layer")]
    tables, data = [open_table(path, usual_header=False, named=named, data=data)], None
    return Network(*read_edges(tables.pop(), options))  # Nothing here keeps the text once it is parsed.


def _konect_options(start: bytes, options: dict[str, Any]) -> dict[str, Any]:
    """KONECT's first line says whether a network has two kinds of node, and whether it is undirected."""
    if start.startswith(b"% sym ") and options["directed"]:
        raise InputError("Its first line says that its edges have no direction. Leave out directed (--directed).")
    return {"bipartite": True} if re.match(rb"% ?bip\s", start) and options.get("bipartite") is None else {}


def _read_lines(data: Any, kind: str, options: dict[str, Any]) -> Network | None:
    """The network in text that is no table, if it is SIF, Pajek, or NetworkX's edge list with attributes."""
    head = data[: 1 << 16].removeprefix(b"\xef\xbb\xbf")
    is_pajek = re.match(rb"(?i)(\s|%[^\r\n]*[\r\n])*\*(network|vertices)\s", head)
    dictionary = re.match(rb"(?:\s|#[^\r\n]*[\r\n])*[^\r\n{]*([ \t,;])\{('[^\r\n]*)?\}\s*?([\r\n]|$)", head)
    if not (kind == ".sif" or is_pajek or (dictionary and data.find(b"{'") >= 0)):
        return None
    from propagule.io.formats import networks

    text = str(data, "utf-8-sig")
    if is_pajek:
        graph = networks.from_pajek(text)
        two_kinds = {"bipartite": True} if "two_kinds" in graph.graph and options.get("bipartite") is None else {}
        return _from_networkx(graph, options | two_kinds, ".net")
    if dictionary and kind != ".sif":
        return _from_networkx(networks.from_edge_dictionaries(text, dictionary[1].decode().strip(" ") or None), options)
    return _from_networkx(networks.from_sif(text), options)


def _refuse(options: dict[str, Any], what: str, allowed: tuple[str, ...]) -> None:
    for name, value in options.items():
        if value is not None and name not in allowed:
            raise InputError(f"The option {name} does not apply to {what}. Leave it out.")


def _read_matrix(path: Path, options: dict[str, Any]) -> Network:
    _refuse(options, "a matrix", allowed=("min_weight", "directed") + ("weight",) * (options.get("weight") is False))
    if extension(path) == ".h5ad":
        cells = read_anndata(path)
        if cells.neighbours is None:
            raise InputError("It holds no neighbour graph in obsp['connectivities']. Pass it as --features.")
        matrix, ids, summary, columns = cells.neighbours, cells.ids, "edges from obsp['connectivities']", cells.columns
    else:
        matrix, first, columns = read_matrix(path), int(extension(path) == ".mtx"), {}
        ids, summary = range(first, first + matrix.shape[0]), f"a matrix with nodes numbered from {first}"
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"An adjacency matrix must be square, not {matrix.shape}. Pass features as --features.")
    entries = sparse.coo_array(matrix)
    entries.eliminate_zeros()
    weights = None if options.get("weight") is False else entries.data.astype(np.float64)
    sources, targets = (end.astype(np.int32) for end in entries.coords)
    edges = EdgeList(make_index(ids, matrix.shape[0]), sources, targets, weights, directed=bool(options["directed"]))
    return Network(keep_sound_edges(edges, options.get("min_weight")), summary, columns)


def _from_networkx(graph: Any, options: dict[str, Any], kind: str = "") -> Network:
    if not graph.number_of_edges():
        raise InputError("There are no edges in it.")
    if options.get("weight") is None:
        present = {key for *_, values in graph.edges(data=True) for key in values}
        options = options | {"weight": next((key for key in ("weight", "Weight", "value") if key in present), False)}
    edges = parse_edges(graph, **options)
    values = [values for _, values in graph.nodes(data=True)]
    keys = dict.fromkeys(key for row in values for key, value in row.items() if isinstance(value, str | int | float))
    attributes = {key: tidy(as_text(as_index([row.get(key) for row in values]))) for key in keys}
    if kind in (".gml", ".net", ".gexf"):  # There, a label is a name and no class.
        names = attributes.pop("label", attributes.get("name"))
    else:
        names = attributes.get("name", attributes.get("label"))
    if kind in (".gml", ".net") and names is not None and pc.count_distinct(names).as_py() == len(names):
        # The id is only a serial number, and the label is what other programs call the node.
        edges, names = replace(edges, nodes=as_index(names)), as_text(edges.nodes)
    summary = f"weights from the attribute {options['weight']!r}" if options["weight"] else "no weights"
    return Network(edges, summary, {key: pa.chunked_array([column]) for key, column in attributes.items()}, names)

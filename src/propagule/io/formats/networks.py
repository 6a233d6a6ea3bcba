"""Read the formats that describe a network and not a table, each into a NetworkX graph."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from propagule.errors import InputError
from propagule.io.opening import parsing, read_bytes, read_text


def read_markup(path: Path, kind: str) -> nx.Graph:
    """A GML, GraphML or GEXF file, with the defaults that it declares filled in."""
    with parsing(kind, TypeError, AttributeError):
        try:
            graph = _gml(read_text(path)) if kind == "GML" else _xml(read_bytes(path), kind)
        except nx.NetworkXException as error:
            reason = str(error).partition("\n")[0][:200].rstrip(".")
            cut = "EOF" in reason
            raise InputError(
                f"It {'is cut short, or is not' if cut else 'cannot be read as'} {kind} ({reason})."
            ) from error
    for part, items in ("node", graph.nodes(data=True)), ("edge", graph.edges(data=True)):
        if isinstance(defaults := graph.graph.get(f"{part}_default"), dict) and defaults:
            for *_, values in items:
                values.update(defaults | values)
    return graph


def _gml(text: str) -> nx.Graph:
    # NetworkX refuses repeated edges unless the file declares them, and reads 1e-05 as 1 followed by a key.
    text = text if "multigraph" in text else re.sub(r"\bgraph\s*\[", "graph [ multigraph 1", text, count=1)
    if re.search(r"\d[eE][-+]?\d", text):
        bare = r'"[^"]*"|(?<=\s)([-+]?\d+)(?=[eE][-+]?\d+\b)'
        text = re.sub(bare, lambda match: match[0] + ".0" * bool(match[1]), text)
    return nx.parse_gml(text, label="id")


def _xml(data: bytes, kind: str) -> nx.Graph:
    if kind == "GEXF":  # The versions differ in nothing that is read here, and NetworkX knows only some namespaces.
        data = re.sub(
            rb"""(xmlns=["'])https?://(www\.)?gexf\.net/1\.[2-9]\w*""", rb"\1http://www.gexf.net/1.2draft", data
        )
    else:
        data = re.sub(rb"""(<key [^>]*\bfor=["'])all\b""", rb"\1edge", data)
    if len(re.findall(rb"<graph[\s>]", data)) > 1 or re.search(rb"""\sdirected=|\stype=["'](un)?directed""", data):
        data = _flattened(data, kind)
    return (nx.read_graphml if kind == "GraphML" else nx.read_gexf)(io.BytesIO(data))


def _flattened(data: bytes, kind: str) -> bytes:
    """The same nodes and edges in one graph with one sort of edge, which is all that NetworkX reads.

    Among arrows, an undirected edge becomes one arrow each way.
    """
    default, own = ("edgedefault", "directed") if kind == "GraphML" else ("defaultedgetype", "type")
    root = ElementTree.fromstring(data)
    top, *inner = graphs = root.findall(".//{*}graph")
    edges = [
        (holder, edge, edge.attrib.pop(own, graph.get(default)) in ("directed", "true", "1"))
        for graph in graphs
        for holder in graph.findall("{*}edges") or [graph]
        for edge in holder.findall("{*}edge")
    ]
    has_arrows = any(is_arrow for *_, is_arrow in edges)
    top.set(default, "directed" if has_arrows else "undirected")
    for holder, edge, is_arrow in edges:
        if has_arrows and not is_arrow:
            ends = {"source": edge.get("target", ""), "target": edge.get("source", "")}
            ElementTree.SubElement(holder, edge.tag, edge.attrib | ends).extend(list(edge))
    for graph in inner:
        top.extend(part for part in graph if part.tag.endswith(("node", "edge")))
        graph.clear()
    for node in top.findall("{*}node"):
        node.attrib.pop("yfiles.foldertype", None)
    return ElementTree.tostring(root)


def from_node_links(content: dict[str, Any]) -> nx.Graph:
    """JSON with a list of nodes and a list of links or edges, as NetworkX and D3 write it."""
    with parsing("node-link JSON", TypeError, AttributeError):
        edges = "links" if "links" in content else "edges"
        by_name = any("id" not in node for node in content["nodes"]) and isinstance(content[edges][0]["source"], str)
        graph = nx.node_link_graph(content, directed=True, edges=edges, name="name" if by_name else "id")
    if len(graph) > len(content["nodes"]) > 0:
        raise InputError(f"An edge ends at {list(graph)[-1]!r}, which is not the id of any of its nodes.")
    return graph


def from_edge_dictionaries(text: str, delimiter: str | None) -> nx.Graph:
    """NetworkX's own edge list, with lines such as `a b {'weight': 3}`."""
    text = re.sub(r"\bnp\.\w+\(([^()]*)\)", r"\1", text)  # As NumPy's numbers print.
    lines = dict(_lines(text, "# "))
    for number, line in lines.items():
        if not line.endswith("}") or len(line.partition("{")[0].strip(delimiter).split(delimiter)) != 2:
            raise InputError(f"Line {number:,} is not two ids and a dictionary. If ids hold spaces, separate by tabs.")
    with parsing("an edge list from NetworkX", TypeError):
        return nx.parse_edgelist(lines.values(), comments=None, delimiter=delimiter, create_using=nx.MultiDiGraph)


def from_sif(text: str) -> nx.Graph:
    """Cytoscape's simple format: a node alone, or a node, an interaction and its targets. Repeats count once."""
    graph = nx.MultiDiGraph()
    delimiter = "\t" if "\t" in text else None
    for number, line in _lines(text, "# "):
        source, *others = filter(None, map(str.strip, line.split(delimiter)))
        if len(others) == 1:
            raise InputError(f"Line {number:,} has two fields, where SIF has a node, an interaction and a target.")
        graph.add_node(source)
        for target in others[1:]:
            graph.add_edge(source, target, others[0], interaction=others[0])
    return graph


def from_pajek(text: str) -> nx.Graph:
    """Pajek's format. NetworkX's own reader passes over lists of edges, and mistakes edges that follow arcs."""
    graph = nx.MultiDiGraph() if re.search(r"(?im)^\s*\*(arcs|matrix)", text) else nx.MultiGraph()
    section, relation, row, first_kind = "", {}, 0, 0
    for number, line in _lines(text, "%"):
        cells = [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
        with parsing(f"Pajek, at line {number:,}"):
            if line.startswith("*"):
                section, relation, row = cells[0].lower(), {"relation": cells[-1]} if ":" in line else {}, 0
                if section == "*vertices" and not graph:
                    first_kind = _add_vertices(graph, [int(cell) for cell in cells[1:3]], len(text))
                elif not re.fullmatch(r"\*(network|matrix|(arcs|edges)(list)?)", section):
                    raise InputError(f"The section {cells[0]} on line {number:,} is not read. Save the network alone.")
            elif section == "*vertices":
                graph.nodes[int(cells[0])]["label"] = cells[:2][-1]
            else:
                row += 1
                for source, target, weight in _pajek_edges(section, cells, row, first_kind):
                    if source not in graph or target not in graph:
                        raise InputError(f"Line {number:,} names a vertex that *Vertices does not count.")
                    graph.add_edge(source, target, **weight, **relation)
                    if graph.is_directed() and section.startswith("*edges"):
                        graph.add_edge(target, source, **weight, **relation)
    return graph


def _add_vertices(graph: nx.Graph, counts: list[int], characters: int) -> int:
    """Add the vertices that the counts declare, and give the number of the first kind, or 0 if there is one kind."""
    size, first_kind = [*counts, 0][:2]
    if size > 1_000_000 + characters:
        raise InputError(f"It declares {size:,} vertices, far more than it can name.")
    graph.add_nodes_from(range(1, size + 1))
    if first_kind:
        graph.graph["two_kinds"] = True
        nx.set_node_attributes(graph, {node: int(node > first_kind) for node in graph}, "bipartite")
    return first_kind


def _pajek_edges(section: str, cells: list[str], row: int, first_kind: int) -> list[tuple[int, int, dict]]:
    if section == "*matrix":
        weights = enumerate(map(float, cells), first_kind + 1)
        return [(row, column, {"weight": weight}) for column, weight in weights if weight]
    if section.endswith("list"):
        return [(int(cells[0]), int(cell), {}) for cell in cells[1:]]
    is_weighted = len(cells) > 2 and not cells[2][0].isalpha()
    return [(int(cells[0]), int(cells[1]), {"weight": float(cells[2])} if is_weighted else {})]


def _lines(text: str, remark: str) -> Iterator[tuple[int, str]]:
    """The lines that hold something, with their numbers."""
    lines = enumerate((line.strip() for line in io.StringIO(text, newline=None)), 1)
    return ((number, line) for number, line in lines if line and not line.startswith(remark))

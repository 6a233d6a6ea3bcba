"""Each format of network is read by its own rules."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from propagule import InputError, PropaguleWarning, read_graph
from propagule.io.inputs.graphs import read_network


def arrows(path, **options):
    """The rows of edges as they were read, before directions are merged."""
    edges = read_network(path, **options).content
    weights = np.ones(len(edges.sources)) if edges.weights is None else edges.weights
    ends = (edges.nodes[end].astype(str) for end in (edges.sources, edges.targets))
    return sorted(zip(*ends, weights, strict=True))


ARROWS = [("a", "b", 3), ("b", "c", 1e-05), ("c", "b", 1)]
WRITERS = {
    "g.gml": nx.write_gml,
    "g.graphml": nx.write_graphml,
    "g.gexf": nx.write_gexf,
    "g.net": nx.write_pajek,
    "g.edgelist": nx.write_edgelist,
    "g.edgelist.gz": nx.write_edgelist,
    "g.csv": lambda graph, path: nx.write_edgelist(graph, path, delimiter=","),
    "g.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph, edges="links"))),
    "g.jsonl": lambda graph, path: nx.to_pandas_edgelist(graph).to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_what_networkx_writes_keeps_its_weights_and_directions(tmp_path, name):
    graph = nx.DiGraph()
    graph.add_weighted_edges_from((source, target, float(weight)) for source, target, weight in ARROWS)
    WRITERS[name](graph, path := tmp_path / name)
    assert arrows(path, directed=True) == ARROWS
    assert [read_graph(path, directed=directed).edge_count for directed in (True, False)] == [3, 2]


def test_networkx_edges_may_lack_attributes_or_hold_numpy_numbers(write):
    assert arrows(write("c b {}\na b {'weight': np.int64(3)}\nb c {'weight': 1e-05, 'note': 'x # y'}\n")) == ARROWS
    with pytest.raises(InputError, match="Line 2"):
        read_graph(write("a b {'weight': 3}\nc\n"))


def test_gml_from_igraph(write):
    nodes = 'node [ id 0 name "a 1e5" ] node [ id 1 name "b" ]'
    assert arrows(write(f"graph [ {nodes} edge [ source 0 target 1 weight 1e-05 ] ]", "g.gml")) == [
        ("a 1e5", "b", 1e-5)
    ]


def graphml(body, keys="", default="undirected"):
    namespace = 'xmlns="http://graphml.graphdrawing.org/xmlns"'
    return f'<graphml {namespace}>{keys}<graph edgedefault="{default}">{body}</graph></graphml>'


@pytest.mark.parametrize("scope", ["edge", "all"])
def test_graphml_defaults(write, scope):
    keys = (
        f'<key id="w" for="{scope}" attr.name="weight" attr.type="double"><default>5</default></key>'
        '<key id="c" for="node" attr.name="colour" attr.type="string"><default>tan</default></key>'
    )
    body = '<node id="a"><data key="c">red</data></node><edge source="a" target="b"/>'
    path = write(graphml(body + '<edge source="b" target="c"><data key="w">2</data></edge>', keys), "g.graphml")
    assert arrows(path) == [("a", "b", 5), ("b", "c", 2)]
    assert read_network(path).attributes["colour"].to_pylist() == ["red", "tan", "tan"]


def test_nested_and_mixed_graphml(write):
    inner = '<graph edgedefault="undirected"><node id="x"/><node id="z"/><edge source="x" target="y"/></graph>'
    path = write(graphml(f'<node id="g">{inner}</node><edge source="a" target="x" directed="true"/>'), "g.graphml")
    assert arrows(path, directed=True) == [("a", "x", 1), ("x", "y", 1), ("y", "x", 1)]
    assert set(read_graph(path).nodes) == set("agxyz")
    with pytest.raises(InputError, match=r"cannot be read as GraphML.*hyperedges"):
        read_graph(write(graphml("<hyperedge/>"), "g.graphml"))


@pytest.mark.parametrize("namespace", ["www.gexf.net/1.1draft", "www.gexf.net/1.3", "gexf.net/1.3", "gexf.net/1.2"])
def test_mixed_gexf_in_any_namespace(write, namespace):
    edges = '<edge id="0" source="a" target="b" type="undirected" weight="2"/><edge id="1" source="b" target="c"/>'
    text = f'<gexf xmlns="http://{namespace}"><graph defaultedgetype="directed"><edges>{edges}</edges></graph></gexf>'
    assert arrows(write(text, "g.gexf"), directed=True) == [("a", "b", 2), ("b", "a", 2), ("b", "c", 1)]


def test_sif(write):
    path = write("a pp b c\nlone\nb pd c\na pp b\n", "g.sif")
    assert arrows(path) == [("a", "b", 1), ("a", "c", 1), ("b", "c", 1)]
    graph = read_graph(path, layer="interaction")
    assert ("lone" in graph.nodes, [layer.name for layer in graph.layers]) == (True, ["pd", "pp"])
    assert arrows(write("heat shock\tbinds to\tp53\r\n", "g.sif")) == [("heat shock", "p53", 1)]


def test_pajek(write):
    head = '% made by hand\r\n*Vertices 3\r\n1 "New York" 0.1 0.2\r\n2 b\r\n3 "c"\r\n'
    expected = [("New York", "b", 1), ("b", "c", 1), ("c", "b", 1)]
    for body in (
        "*Arcs\n1 2\n*Edges\n2 3 1 c Red\n",
        "*Arcslist\n1 2\n*Edgeslist\n2 3\n",
        "*Matrix\n0 1 0\n0 0 1\n0 1 0",
    ):
        assert arrows(write(head + body, "g.net"), directed=True) == expected
    assert read_graph(write("*Vertices 3 2\n*Edges\n1 3\n2 3\n", "g.net")).sides.tolist() == [0, 0, 1]
    for body, fault in ("*Edges\n1 4\n", "Line 7"), ("*Edges\n1\n", "line 7"), ("*Partition\n1\n", "Partition"):
        with pytest.raises(InputError, match=fault):
            read_graph(write(head + body, "g.net"))


def test_konect_says_what_kind_of_network_it_holds(write):
    graph = read_graph(write("% bip unweighted\n% 5 3 2\n1 1 \n1 2 \n2 1 \n2 2 \n3 2 \n", "out.x"))
    assert (len(graph), graph.edge_count) == (5, 5)
    with pytest.raises(InputError, match="no direction"):
        read_graph(write("% sym unweighted\n1 2\n", "out.x"), directed=True)


NAMES = [first + second for first in ("An", "Bo", "Ca", "Di", "El") for second in ("na", "ris", "to", "ke")]
RING = "".join(f"{one},{other}\n" for one, other in zip(NAMES, NAMES[1:] + NAMES[:1], strict=True))


@pytest.mark.parametrize("header", ["", "Quelle,Ziel\n", "kto,komu\n", "0,1\n"])
@pytest.mark.parametrize("total", ["", "Total,\n", "Total,20\n", "Grand Total:,20\n"])
def test_neither_a_header_nor_a_total_is_a_node(write, header, total, recwarn):
    assert read_graph(write(header + RING + total)).nodes.sort_values().tolist() == sorted(NAMES)
    assert len(recwarn) == bool(total)


def test_a_node_may_be_called_total(write):
    assert ("Total", "Anna", 1) in arrows(write(RING + "Total,Anna\n"))
    with pytest.warns(PropaguleWarning, match="'Razem'"):
        assert len(read_graph(write("from,to,weight\na,b,1\nb,c,2\nRazem,,3\n"))) == 3


def test_a_first_row_that_stands_apart_is_not_guessed_at(write):
    path = write("Kto,Komu\n" + RING)
    with pytest.raises(InputError, match=r"'Kto', 'Komu'.*--header"):
        read_graph(path)
    assert [len(read_graph(path, header=header)) for header in (True, False)] == [20, 22]


def test_rows_with_no_ends_are_counted(write):
    with pytest.warns(PropaguleWarning, match="Dropped 2 of 4"):
        read_graph(write("source,target,note\na,b,\n,,x\nb,c,\n,,y\n,,\n"))


def test_points_in_a_file_with_semicolons_may_mark_thousands(write):
    with pytest.raises(InputError, match=r"'1\.200' may mark decimals or thousands"):
        read_graph(write("a;b;1.200\nb;c;950\nc;d;2.500\n"))
    assert arrows(write("a,b,1.200\nb,c,950\n")) == [("a", "b", 1.2), ("b", "c", 950)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_read_once_it_is_named(write, encoding):
    path = write("source\ttarget\r\nZoë\tJosé\r\n".encode(encoding))
    assert read_graph(path, encoding=encoding).nodes.tolist() == ["Zoë", "José"]
    with pytest.raises(InputError, match="--encoding"):
        read_graph(path)
    with pytest.raises(InputError, match="no encoding 'klingon'"):
        read_graph(path, encoding="klingon")


def test_each_file_is_a_layer(write):
    calls = write("source,target\na,b\n", "Calls.CSV")
    cards = write(
        'graph [ node [ id 1 label "c" kind 7 ] node [ id 2 label "b" ] edge [ source 1 target 2 ] ]', "x.gml"
    )
    for graph in read_graph([calls, cards]), read_graph(calls, cards):
        assert (graph.nodes.tolist(), [layer.name for layer in graph.layers]) == (list("abc"), ["Calls", "x"])
    assert read_network([calls, cards]).attributes["kind"].to_pylist() == [None, None, "7"]
    with pytest.raises(InputError, match="only once"):
        read_graph([calls, calls])


def test_a_folder_of_parquet_may_name_layers_but_gives_no_weights(tmp_path):
    pd.DataFrame({"u": [1, 2], "v": [2, 3], "part": [5, 6]}).to_parquet(tmp_path / "e", partition_cols=["part"])
    assert arrows(tmp_path / "e") == [("1", "2", 1), ("2", "3", 1)]
    assert [layer.name for layer in read_graph(tmp_path / "e", layer="part").layers] == ["5", "6"]

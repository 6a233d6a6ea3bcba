import bz2
import csv
import gzip
import io
import lzma
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse

from propagule import Graph, InputError, PropaguleWarning, read_graph


def edges_of(path, **options):
    graph = read_graph(path, **options)
    weights = graph.edges.product(np.eye(len(graph))) * graph.unit
    ids = [str(node) for node in graph.nodes]
    return {tuple(sorted((ids[i], ids[j]))): round(weights[i, j], 3) for i, j in np.argwhere(weights)}


CLEAN = "source,target,weight\nann,bob,1.5\nbob,Zoë,2\nZoë,007,1200\n"
EDGES = {("ann", "bob"): 1.5, ("Zoë", "bob"): 2, ("007", "Zoë"): 1200}
BODY = CLEAN.partition("\n")[2]
SAVED_AS = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n "),
    "space after comma": CLEAN.replace(",", ", "),
    "quoted after a space": '"source", "target", "weight"\n"ann", "bob", 1.5\n"bob", "Zoë", 2\n"Zoë", "007", 1200\n',
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "CRLF and a byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "separate accent": CLEAN.replace("ë", "e\u0308", 1),
    "empty rows": CLEAN.replace("2\n", "2\n\n  \n,,\n") + ",,\n\n",
    "title": "Calls in May\n\n" + CLEAN,
    "padded title": "Calls in May,,\n,,\n" + CLEAN,
    "padded title and no header": "Calls in May,,\n,,\n" + BODY,
    "group names": "People,,Values\n" + CLEAN,
    "remarks": "# Made: today\n% more\n" + CLEAN.replace("2\n", "2\n# a remark\n"),
    "header in a remark": "# Nodes: 4\n# FromNodeId\tToNodeId\tweight\n" + BODY.replace(",", "\t"),
    "header after a hash": "#" + CLEAN,
    "KONECT": "% sym posweighted\n% 3 4 4\n" + BODY.replace(",", " "),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter on rows only": "source,target,weight\n" + BODY.replace("\n", ",\n"),
    "files joined": CLEAN.replace("2\n", "2\n\ufeffsource,target,weight\n"),
    "units": CLEAN.replace("weight\n", "weight\n,,kg\n"),
    "psql": CLEAN.replace(",", " | ").replace("weight\n", "weight\n-----+-----+----\n") + "(3 rows)\n",
    "sqlcmd": CLEAN.replace("weight\n", "weight\n------,------,------\n") + "\n(3 rows affected)\n",
    "pandas index": ",source,target,weight\n0,ann,bob,1.5\n1,bob,Zoë,2\n2,Zoë,007,1200\n",
    "R row names": '"p" "q" "n"\n"1" "ann" "bob" 1.5\n"2" "bob" "Zoë" 2\n"3" "Zoë" "007" 1200\n',
    "Gephi": "Source,Target,Type,Id,Label,timeset,Weight\rann,bob,U,0,,,1.5\rbob,Zoë,U,1,,,2\rZoë,007,U,2,,,1200\r",
    "STRING": "#node1\tnode2\tnode1_id\thomology\tcombined_score\nann\tbob\t9\t0\t1.5\nbob\tZoë\t8\t0\t2\n"
    "Zoë\t007\t7\t0\t1200\nbob\tann\t8\t0\t1.5\n",
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_an_edge_list_reads_the_same_however_it_was_saved(write, way):
    assert edges_of(write(SAVED_AS[way])) == EDGES


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("edges.csv", data)
    return buffer.getvalue()


PACKERS = {"GZ": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": zipped}


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_are_read_and_cut_ones_refused(write, suffix):
    packed = PACKERS[suffix](CLEAN.encode())
    assert edges_of(write(packed, f"edges.csv.{suffix}")) == EDGES
    with pytest.raises(InputError, match=r"cut\.csv.*cut short"):
        read_graph(write(packed[:-25], f"cut.csv.{suffix}"))


def test_excel_and_parquet(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN))
    frame.to_excel(tmp_path / "edges.xlsx", index=False, startrow=2, startcol=1)
    frame.astype({"source": "category"}).to_parquet(tmp_path / "edges.parquet")
    (tmp_path / "parts").mkdir()
    frame[:1].to_parquet(tmp_path / "parts" / "0.parquet")
    frame[1:].to_parquet(tmp_path / "parts" / "1.parquet")
    for name in "edges.xlsx", "edges.parquet", "parts":
        assert edges_of(tmp_path / name) == EDGES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\nc,d\n", {("a", "b"), ("c", "d")}),
        ("user1,user2\nuser3,user4\n", {("user1", "user2"), ("user3", "user4")}),
        ("user_ann,user_bob\nuser_cy,user_dee\n", {("user_ann", "user_bob"), ("user_cy", "user_dee")}),
        ("user_id,item_id\nuser_a,item_b\n", {("item_b", "user_a")}),
        ("gene1,gene2\nTP53,MDM2\n", {("MDM2", "TP53")}),
        ("0 1\r\n1 1\r\n1 0\r\n", {("0", "1")}),
        ("1 2\t1\n2 3\t1\n", {("1", "2"), ("2", "3")}),
        ("007,7\n7,NA\n", {("007", "7"), ("7", "NA")}),
        ("#a,#b\n#b,#c\n", {("#a", "#b"), ("#b", "#c")}),
        ("New York,Los Angeles\nLos Angeles,San Jose\n", {("Los Angeles", "New York"), ("Los Angeles", "San Jose")}),
        ("1\t2\tbinary;kinase\n2\t3\tbinary;other\n", {("1", "2"), ("2", "3")}),
        ("u,v\n1,2.0\n2,3.0\n", {("1", "2"), ("2", "3")}),
        ("a b 1600000000\nb c 1600000500\n", {("a", "b"), ("b", "c")}),
        ("from,to,time\na,b,5\n", {("a", "b")}),
    ],
)
def test_no_row_is_lost_or_invented(write, text, expected):
    assert edges_of(write(text)) == dict.fromkeys(expected, 1)


IDS = st.text('ab ,;"é=', max_size=4).map(lambda text: f"{text}a".strip())


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(IDS, IDS), min_size=1, max_size=8), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]))
def test_whatever_the_csv_module_writes_is_read_back(write, pairs, delimiter, end):
    pairs = [*pairs, ("x", "y")]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=end).writerows([("source", "target"), *pairs])
    assert set(edges_of(write(text.getvalue()))) == {tuple(sorted(pair)) for pair in pairs if pair[0] != pair[1]}


def test_a_file_large_enough_to_be_mapped_reads_the_same(write):
    rows = 1 << 20
    text = "\ufeffsource,target\n" + "account-1,account-2\n" * rows + '"x",account-1\n'
    assert edges_of(write(text)) == {("account-1", "account-2"): rows, ("account-1", "x"): 1}
    with pytest.raises(InputError, match=f"Line {rows + 3} is not UTF-8"):
        read_graph(write(text.encode() + b"\xeb,c\n", "other.csv"))


def test_columns_can_be_named_or_numbered(write):
    path = write("number,who,whom,n\n1,a,b,5\n2,b,c,6\n3,c,a,7\n")
    with pytest.raises(InputError, match="--source"):
        read_graph(path)
    expected = {("a", "b"): 5, ("b", "c"): 6, ("a", "c"): 7}
    assert edges_of(path, source="WHO", target="whom", weight="n") == expected
    assert edges_of(path, source=2, target="3", weight="last", min_weight=7) == {("a", "c"): 7}


def test_missing_ends_are_counted(write):
    with pytest.warns(PropaguleWarning, match="Dropped 2 of 3"):
        assert edges_of(write("source,target\n,a\na,b\nb,\n")) == {("a", "b"): 1}


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("e.csv", "", "no rows"),
        ("e.json", '[{"source": "a", "target": ["b", "c"], "x": 1}]', "holds lists"),
        ("e.csv", "source,target\n", "no rows"),
        ("e.csv", "a\nb\n", "two columns"),
        ("e.csv", "source,target\na,b\n\nb,c\nc", "Line 5 has 1 field"),
        ("e.csv", "a,b\nb,c,2\nc,d,3\n", "Line 1 has 2 fields"),
        ("e.txt", "1 2\n2 3\n3 4 5\n", "Line 3 has 3 fields"),
        ("e.csv", 'source,target\na,b\nb,"c\nc,d\nd,e\n', "never closed"),
        ("e.csv", "source,target\nZoë,b\n".encode("latin-1"), "Line 2 is not UTF-8"),
        ("e.csv", b"source,target\n" + b"a,b\n" * 2000 + b"\xeb,c\n", "Line 2002 is not UTF-8"),
        ("e.csv", 'a,b,"1,200"\nb,c,3\n', "decimals or thousands"),
        ("e.csv", "1,2,inf\n2,3,1\n3,4,1\n", "row 1"),
        ("e.csv", "0,1,0,0,1\n1,0,1,0,0\n0,1,0,1,0\n0,0,1,0,1\n1,0,0,1,0\n", "a matrix"),
        ("e.txt", '{"nodes": [1, 2], "links": []}', "not a table"),
        *[(f"e.{kind}", "a,b\n", "cut short") for kind in ("parquet", "xlsx", "npz", "mtx", "graphml", "h5ad")],
        ("e.gml", "graph [ node [", "cut short"),
        ("e.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n", "cut short"),
        ("e.mtx", "%%MatrixMarket matrix coordinate pattern general\n3 4 1\n2 1\n", "square"),
    ],
)
def test_a_bad_file_gets_one_message_with_its_name(write, name, content, fault):
    with pytest.raises(InputError, match=f"{name}: .*{fault}"):
        read_graph(write(content, name))


def test_matrices(write, tmp_path):
    market = write("%%MatrixMarket matrix coordinate pattern symmetric\n% remark\n4 4 2\n2 1\n3 2\n", "g.mtx")
    assert read_graph(market).nodes.tolist() == [1, 2, 3, 4]
    assert edges_of(market) == {("1", "2"): 1, ("2", "3"): 1}
    sparse.save_npz(tmp_path / "g.npz", sparse.csr_array([[0, 2.0], [3.0, 0]]))
    assert edges_of(tmp_path / "g.npz") == {("0", "1"): 3}
    with pytest.raises(InputError, match="source does not apply"):
        read_graph(market, source="a")


def test_pickles_are_not_loaded(tmp_path):
    np.save(tmp_path / "g.npy", np.array([{}], dtype=object))
    with pytest.raises(InputError, match="pickle"):
        read_graph(tmp_path / "g.npy")


@pytest.mark.parametrize("kind", ["gml", "graphml", "gexf"])
def test_network_files(tmp_path, kind):
    network = nx.Graph([(*ends, {"weight": float(weight)}) for ends, weight in EDGES.items()])
    network.add_node("alone")
    getattr(nx, f"write_{kind}")(network, path := tmp_path / f"g.{kind}")
    assert edges_of(path) == EDGES
    assert "alone" in read_graph(path).nodes


def test_gml_may_repeat_edges(write):
    edge = "edge [ source 1 target 2 ]"
    assert edges_of(write(f"graph\n[ node [ id 1 ] node [ id 2 ] {edge} {edge} ]", "g.gml")) == {("1", "2"): 2}


def test_a_saved_graph_is_recognised(write, tmp_path):
    read_graph(write(CLEAN)).save(tmp_path / "saved.npz")
    assert edges_of(tmp_path / "saved.npz") == EDGES


@pytest.mark.parametrize("seed", range(4))
def test_edges_give_one_graph_from_every_format_and_in_any_order(tmp_path, seed):
    random = np.random.default_rng(seed)
    ids = ["007", "7", "NA", "Zoë", 'a "b", c', "two\nlines", "1e5", "true", "x;y"]
    ends = {name: random.choice(ids, 30) for name in ("source", "target")}
    frame = pd.DataFrame(ends | {"weight": random.integers(1, 9999, 30) / 1000, "kind": random.choice(["p", "q"], 30)})

    def arrows(graph):
        order = np.argsort(graph.nodes.to_numpy(str))
        return [layer.outgoing.product(np.eye(len(graph)))[np.ix_(order, order)] * layer.unit for layer in graph.layers]

    options = {"layer": "kind", "directed": True}
    expected = arrows(Graph.from_edges(frame, **options))
    for name, save in {
        "e.csv": lambda table, path: table.to_csv(path),
        "e.tsv": lambda table, path: table.to_csv(path, sep="\t", index=False),
        "e.txt": lambda table, path: table.to_csv(path, sep=";", decimal=",", float_format="%.4f", index=False),
        "e.xlsx": lambda table, path: table.to_excel(path, index=False),
        "e.parquet": lambda table, path: table.to_parquet(path),
        "e.json": lambda table, path: table.to_json(path, orient="records"),
    }.items():
        save(frame.iloc[random.permutation(30), random.permutation(4)], tmp_path / name)
        np.testing.assert_allclose(arrows(read_graph(tmp_path / name, **options)), expected, rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("mark", ["\\N", "#N/A"])
def test_a_mark_for_a_gap_joins_no_nodes(write, mark):
    with pytest.warns(PropaguleWarning, match="Dropped 2 of 3"):
        assert edges_of(write(f"account,device\na,d\nb,{mark}\nc,{mark}\n")) == {("a", "d"): 1}


def test_ids_that_would_join_unrelated_rows_are_not_passed_over(write):
    with pytest.warns(PropaguleWarning, match="'NULL' is read as a node, with 3 edges"):
        read_graph(write("account,device\na,NULL\nb,NULL\nc,NULL\n"))
    with pytest.raises(InputError, match="lost their last digits"):
        read_graph(write("account,card\na,4.11111E+15\nb,4.11111E+15\n"))

import anndata
import numpy as np
import pandas as pd
import polars
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist

from propagule import Graph, InputError, PropaguleWarning, read_graph
from propagule.io.inputs.dataset import Dataset
from propagule.io.inputs.node_table import read_node_table
from propagule.io.inputs.sources import Sources

CLEAN = "id,length,mass,island\np1,39.5,3750,North\np2,,1200.25,South\np3,40,3000,North\n"
BODY = CLEAN.partition("\n")[2]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def dataset(graph=None, **sources):
    return Dataset(Sources(graph=[graph] if graph else (), **sources))


def points(**sources):
    data = dataset(**sources)
    graph = data.graph(data.labels(needed=False))
    return graph.nodes.tolist(), graph.features.points


def cells(rows, name):
    return rows.values.column(rows.values.schema.position(name))


def assert_built_from(found, table):
    np.testing.assert_allclose(found, Graph.from_features(table).features.points, atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        BODY,
        EUROPEAN,
        EUROPEAN.replace("3750", "3.750").replace("3000", "3\u00a0000"),
        CLEAN.replace("3750", '"3,750"').replace(",,", ",NA,"),
        CLEAN.replace("39.5", "39.5 mm").replace(",40,", ",40 mm,"),
        "Birds,,,\r\n,,,\r\n" + CLEAN.replace("\n", "\r\n") + ",,,\r\n",
        CLEAN.replace(",", ", "),
        CLEAN.replace("island\n", "island\n,mm,g,\n"),
    ],
)
def test_a_feature_table_reads_the_same_however_it_was_saved(write, text):
    rows = read_node_table(write(text), with_values=True)
    assert rows.ids.tolist() == ["p1", "p2", "p3"]
    np.testing.assert_array_equal(rows.values.numbers([1, 2]), [[39.5, 3750], [np.nan, 1200.25], [40, 3000]])
    assert [cell.strip() for cell in rows.values.column(3).to_pylist()] == ["North", "South", "North"]


def test_stray_text_and_totals_are_reported(write):
    with pytest.warns(PropaguleWarning, match="'#DIV/0!' in data row 2"):
        rows = read_node_table(write("x,y\n1,1\n#DIV/0!,2\n3,3\n4,4\n"), with_values=True)
    assert cells(rows, "x").to_pylist() == [1, None, 3, 4]
    with pytest.warns(PropaguleWarning, match="last row"):
        assert len(read_node_table(write(CLEAN + "Total,79.5,7950.25,\n"), with_values=True)) == 3


@pytest.mark.parametrize("text", ["x\n0\n10\n100\n", "0\n10\n100\n", "heat_index,name_length\n0,5\n10,6\n100,7\n"])
def test_a_measurement_is_not_taken_for_an_id(write, text):
    rows = read_node_table(write(text), with_values=True)
    assert rows.ids is None
    assert rows.values.column(0).to_pylist() == [0, 10, 100]


def test_repeated_ids_are_refused(write):
    path = write("id,x\na,1\na,2\n")
    with pytest.raises(InputError, match=r"'a'.*--id-column"):
        read_node_table(path, with_values=True)
    assert len(read_node_table(path, with_values=True, id_column=False)) == 2


def test_neither_ids_nor_labels_become_features(write):
    """The layout of Cora's content file: no header, numbers for ids, and the class last."""
    values = np.random.default_rng(0).integers(0, 2, (120, 4))
    lines = [
        f"{7 * row + 3}\t" + "\t".join(map(str, cells)) + f"\t{'AB'[row % 2]}\n" for row, cells in enumerate(values)
    ]
    path = write("".join(lines))
    for options in {"label_column": "last"}, {"ignore_column": ["6"]}:
        nodes, found = points(features=path, **options)
        assert nodes[:2] == ["3", "10"]
        assert_built_from(found, pd.DataFrame(values.astype(float), columns=[2, 3, 4, 5]))


def test_features_are_matched_to_the_graph_by_id(write):
    graph = write("a,b\nb,c\n", "edges.csv")
    nodes, found = points(graph=graph, features=write("x,who_id\n30,c\n7,lone\n10,a\n25,b\n"))
    assert nodes == ["a", "b", "c", "lone"]
    assert_built_from(found, pd.DataFrame({"x": [10.0, 25, 30, 7]}))
    with pytest.warns(PropaguleWarning, match="no row for 1 nodes.*'b'"):
        points(graph=graph, features=write("id,x\nc,30\na,10\n"))
    with pytest.raises(InputError, match="has no ids"):
        points(graph=graph, features=write("x\n30\n10\n25\n"))


def test_rows_of_a_matrix_are_nodes_that_are_row_numbers(write, tmp_path):
    values = np.array([[1.0, 0], [2, 1], [0, 3]])
    np.save(tmp_path / "x.npy", values)
    nodes, found = points(graph=write("2 0\n"), features=tmp_path / "x.npy")
    assert nodes == ["2", "0", "1"]
    assert_built_from(found, values[[2, 0, 1]])


def test_a_table_beside_a_matrix_is_matched_by_position(write, tmp_path):
    sparse.save_npz(matrix := tmp_path / "x.npz", sparse.eye_array(3, format="csr"))
    data = dataset(features=matrix, rows=write('id,text,label\nm1,"Hi,\nyou",x\nm2,b,\nm3,c,y\n'))
    assert data.labels(needed=True).by_id(data.nodes).to_dict() == {"m1": "x", "m3": "y"}
    assert data.columns["text"][0].as_py() == "Hi,\nyou"
    with pytest.raises(InputError, match=r"3 rows but .* has 2"):
        dataset(features=matrix, rows=write("id,label\nm1,x\nm2,y\n"))


def test_anndata_brings_its_graph_embedding_and_labels(tmp_path):
    random = np.random.default_rng(0)
    cells = anndata.AnnData(
        random.random((4, 5)),
        obs=pd.DataFrame({"kind": pd.Categorical(["T", None, "B", None])}, index=list("wxyz")),
        obsm={"X_pca": random.random((4, 2))},
        obsp={"connectivities": sparse.eye_array(4, k=1, format="csr")},
    )
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(path := tmp_path / "cells.h5ad")
    data = dataset(graph=path, label_column="kind")
    assert data.labels(needed=True).by_id(data.nodes).to_dict() == {"w": "T", "y": "B"}
    assert data.graph().edges.entries == 6
    assert_built_from(points(features=path)[1], cells.obsm["X_pca"])
    assert_built_from(points(features=path, embedding="X")[1], cells.X)
    with pytest.raises(InputError, match="X_pca"):
        points(features=path, embedding="X_umap")


def test_a_network_file_brings_names_and_labels(write):
    nodes = 'node [ id 1 label "Iowa" value 2 ] node [ id 2 label "Ohio" ]'
    data = dataset(graph=write(f"graph [ {nodes} edge [ source 1 target 2 ] ]", "g.gml"), label_column="value")
    assert data.labels(needed=True).by_id(data.nodes).to_dict() == {"Iowa": "2"}
    assert data.directory.knows(["2", "ohio", "3"]).tolist() == [True, True, False]


def test_rows_keep_the_numbers_that_they_have_in_the_file(write):
    features = write("x,y\n1.5,2\n,\n3.5,4\n5.5,6\n")
    assert dataset(features=features).columns["x"].to_pylist() == ["1.5", None, "3.5", "5.5"]
    data = dataset(graph=write("3 0\n", "edges.txt"), features=features)
    assert dict(zip(data.nodes, data.columns["x"].to_pylist(), strict=True)) == {
        "3": "5.5",
        "0": "1.5",
        "1": None,
        "2": "3.5",
    }
    np.save(matrix := features.with_name("x.npy"), np.eye(4))
    assert dataset(features=matrix, rows=features).columns["x"].to_pylist() == ["1.5", None, "3.5", "5.5"]


def test_two_tables_that_share_ids_are_matched_by_them(write):
    data = dataset(features=write("id,x\na,1.5\nb,2.5\n"), rows=write("id,label\nb,B\na,A\n", "rows.csv"))
    assert data.labels(needed=True).by_id(data.nodes).to_dict() == {"a": "A", "b": "B"}


def test_a_bare_list_names_the_rows_of_a_matrix_that_is_not_transposed(write, tmp_path):
    barcodes = write("AAAC-1\nAAAG-1\nAACT-1\n", "barcodes.tsv")
    np.save(matrix := tmp_path / "x.npy", np.ones((3, 5)))
    assert dataset(features=matrix, rows=barcodes).nodes.tolist() == ["AAAC-1", "AAAG-1", "AACT-1"]
    np.save(matrix, np.ones((5, 3)))
    with pytest.raises(InputError, match="transposed"):
        dataset(features=matrix, rows=barcodes)


def test_saved_row_numbers_are_no_ids(write):
    edges = write("1 2\n3 2\n", "edges.txt")
    for first in 0, 1:
        text = '"",x\n' + "".join(f"{first + row},{row}.5\n" for row in range(3))
        assert dataset(graph=edges, features=write(text)).columns["x"].to_pylist() == ["0.5", "1.5", "2.5"]


@pytest.mark.parametrize("options", [{}, {"bipartite": True}])
def test_a_list_of_identifiers_needs_features_for_the_accounts_alone(write, options, recwarn):
    edges, accounts = (
        write("device,account\nd1,a\nd1,b\nd2,c\n", "edges.csv"),
        write("account,x\nc,3\nlone,4\na,1\nb,2\n"),
    )
    graph = dataset(graph=edges, features=accounts, edge_options=options).graph()
    sides = pd.Series(graph.sides, graph.nodes)
    assert set(sides.index[sides == sides["a"]]) == {"a", "b", "c", "lone"}
    assert not recwarn


def test_accounts_in_the_second_column_never_get_the_features_of_the_first(write):
    edges = write("device,account\n1,2\n2,1\n", "edges.csv")
    data = dataset(graph=edges, features=write("account,x\n1,one\n2,two\n3,three\n"), edge_options={"bipartite": True})
    found = dict(zip(data.nodes, data.columns["x"].to_pylist(), strict=True))
    assert found == {"1": None, "2": None, "account:1": "one", "account:2": "two", "account:3": "three"}


@pytest.mark.parametrize("draw", range(3))
def test_a_table_gives_one_graph_from_any_format_and_in_any_order(tmp_path, draw):
    random = np.random.default_rng(draw)
    frame = pd.DataFrame(
        {
            "sku": [f"s{number}" for number in range(60)],
            "price": random.choice(10_000, 60, replace=False),
            "mass": np.where(random.random(60) < 0.1, np.nan, random.random(60).round(3)),
            "kind": random.choice(["red", "green", "blue"], 60),
        }
    )
    edges = pd.DataFrame({"source": frame["sku"], "target": np.roll(frame["sku"], 1)})
    edges.to_csv(tmp_path / "edges.csv", index=False)
    bare = read_graph(tmp_path / "edges.csv")
    expected = pdist(bare.with_features(frame).features.points)
    mixed = frame.sample(frac=1, random_state=draw).sample(frac=1, axis=1, random_state=draw).reset_index(drop=True)
    graphs = [bare.with_features(mixed), bare.with_features(polars.from_pandas(mixed))]
    for name, save in ("t.csv", mixed.to_csv), ("t.parquet", mixed.to_parquet), ("t.xlsx", mixed.to_excel):
        save(tmp_path / name, index=False)
        graphs.append(dataset(graph=tmp_path / "edges.csv", features=tmp_path / name).graph())
    for graph in graphs:
        np.testing.assert_allclose(pdist(graph.features.points), expected, atol=1e-5)


def test_numeric_labels_are_read_with_the_decimal_mark_of_their_own_file(write):
    features = write("id;x;label\na;1,5;1.200\nb;2,5;\nc;3,5;\n")
    data = dataset(
        features=features, label_column="label", labels=[write('node,label,z\nb,"250,000",0.5\nc,?,0.5\n', "l.csv")]
    )
    assert data.labels(needed=True, as_classes=False).values.to_pylist() == ["1200", "250000", "?"]


@pytest.mark.parametrize(
    "footer",
    [
        "Source: ONS,,,\n",
        ",,,\nSource:,ONS,,\n",
        "Total,79.5,7950.25,\n\n* provisional,,,\nLast updated: May,,,\n,,,\nAll masses are in grams,,,\n",
    ],
)
@pytest.mark.parametrize("ids", [True, False])
def test_notes_under_a_table_are_no_rows(write, footer, ids, recwarn):
    text = CLEAN if ids else CLEAN.replace("id,", "x,").replace("\np", "\n7.")
    assert len(read_node_table(write(text + footer), with_values=True)) == 3
    assert "notes under the table" in str(recwarn[0].message)


@pytest.mark.parametrize("text", ["from to\na b\nb c\nSource: ONS\n", "from,to\na,b\nb,c\nSource: ONS,2021\n"])
def test_notes_under_edges_are_no_nodes(write, text):
    with pytest.warns(PropaguleWarning, match="notes under the table"):
        assert len(read_graph(write(text))) == 3


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "p4,,,\n",
        "text,label\nthanks,x\nlate,y\nmy card is lost,\nwhere is my box,\n",
        "title,label\nThe Thing,x\nUp,\nJaws,y\nAlien: Resurrection,\n",
        "text,label\nmy card is still not here,x\nwhere is it,\nit broke,y\nNote: it is late,x\n",
    ],
)
def test_a_last_row_that_only_resembles_a_note_stays(write, text):
    assert len(read_node_table(write(text), with_values=False)) == 4

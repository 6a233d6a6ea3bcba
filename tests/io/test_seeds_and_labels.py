import logging

import pandas as pd
import pytest

from propagule import InputError, PropaguleWarning
from propagule.ids import as_index
from propagule.io.inputs.labels import merge, read_labels
from propagule.io.inputs.names import Directory, read_names
from propagule.io.inputs.seeds import SeedColumns, read_seeds

NODES = Directory(as_index(["a", "b", "c", "35", "New York", "x;y", "gene", "=1+1", "device:35"]), prefix="device")


def labels_of(*paths, label_column=None, unknown=()):
    return merge([read_labels(path, NODES, None, label_column, unknown) for path in paths]).by_id(NODES.nodes).to_dict()


@pytest.mark.parametrize(
    "text",
    [
        "a\nb\n",
        "\ufeffa \r\n\r\n  \r\nb",
        "# my seeds\na\n# the other\nb\nb\n",
        "node\na\nb\n",
        "Suspect IDs\na\nb\n",
        "a, b\n",
        "a b\n",
        '"a"\n"b"\n',
        "Our list,\n,\nnote,node\nfirst,a\nsecond,b\n",
        ",0\n0,a\n1,b\n",
        "a\tcalled twice\nb\tnew\n",
    ],
)
def test_a_seed_list_reads_the_same_however_it_was_saved(write, text):
    assert read_seeds(write(text), NODES).sets == {None: {"a": 1, "b": 1}}


@pytest.mark.parametrize("seeds", [["New York"], ["x;y"], ["gene", "a"], ["a", "35"]])
def test_an_id_is_neither_split_nor_taken_for_a_header(write, seeds):
    assert list(read_seeds(write("\n".join(seeds)), NODES).sets[None]) == seeds


@pytest.mark.parametrize(
    "text",
    [
        "a 1\nb 2.5\n",
        "weight;node\n1;a\n2,5;b\n",
        "node,weight\na\nb,2.5\n",
        "Who,Sum\nnode,weight\n" + "a,1\nb,2.5\n" * 4,
    ],
)
def test_seed_weights(write, text):
    assert read_seeds(write(text), NODES).sets == {None: {"a": 1, "b": 2.5}}


@pytest.mark.parametrize(("text", "fault"), [("a,1\nb,-2\n", "'b' is '-2'"), ("a,1\na,2\n", "two weights")])
def test_bad_seed_weights(write, text, fault):
    with pytest.raises(InputError, match=fault):
        read_seeds(write(text), NODES)


def test_unknown_seeds_are_named(write):
    with pytest.warns(PropaguleWarning, match="'zz'"):
        assert read_seeds(write("zz\na\n"), NODES).sets == {None: {"a": 1}}
    with pytest.raises(InputError, match=r"'zz'.*'a', 'b'"):
        read_seeds(write("zz\n"), NODES)


def test_many_sets(write):
    expected = {"one": {"a": 1, "b": 1}, "two": {"c": 1}}
    assert read_seeds(write("one\tabout\ta\tb\ntwo\t\tc\t\n", "s.gmt"), NODES).sets == expected
    assert read_seeds(write("set,node\none,a\ntwo,c\none,b\n"), NODES).sets == expected
    lists = write("# disease\tgenes\tmore\none\ta;b\tc\none\ta\tb\ntwo\tc\n")
    assert read_seeds(lists, NODES, SeedColumns("genes", "disease")).sets == expected


def test_a_count_that_looks_like_an_id_is_not_guessed_to_be_one(write):
    with pytest.raises(InputError, match="--node-column"):
        read_seeds(write("set,count,genes,note\none,35,a;b,new\n"), NODES)


def test_a_header_names_the_side_of_a_bipartite_graph(write):
    assert list(read_seeds(write("device\n35\n"), NODES).sets[None]) == ["device:35"]
    assert list(read_seeds(write("account\n35\n"), NODES).sets[None]) == ["35"]


def test_names_translate_and_ambiguous_ones_are_reported(write):
    aliases = (
        "#id\talias\tsource\na\t1BPR\tPDB\na\tdnaK\tUniProt_GN_Name\na\tseg\tx\nb\tseg\tx\nb\tgrpE\tx\nzz\tlost\tx\n"
    )
    directory = read_names(write(aliases, "aliases.txt"), NODES)
    assert directory.names[:2].tolist() == ["dnaK", "seg"]
    with pytest.warns(PropaguleWarning) as caught:
        assert list(read_seeds(write("DNAK\nseg\ngrpE\nc\nlost\n"), directory).sets[None]) == ["a", "b", "c"]
    unknown, ambiguous = (str(warning.message) for warning in caught)
    assert "'lost'" in unknown
    assert "ambiguous: 'seg'" in ambiguous
    assert "'a', 'b'" in ambiguous


@pytest.mark.parametrize(
    "text",
    [
        "a,x\n35,y\n",
        "paper;topic\ra;x\r35;y\r",
        "a x\r\n35 y\r\n",
        "Labels so far,\n,\nnode,label\na, x\nb,\n35,y\n,\n",
        "node,label\na,x\nb\n35,y\nc\n",
        "label,note,node\nx,,a\ny,sure,35\ny,again,35\n",
        "node,label,2\na,x,0.5\n35,y,0.7\n",
        ",who,what\n0,a,x\n1,35,y\n",
        "node,label,confidence,given,trust\na,x,1,true,1\nb,x,0.9,false,\n35,y,1,TRUE,1\n",
    ],
)
def test_a_label_file_reads_the_same_however_it_was_saved(write, text):
    assert labels_of(write(text)) == {"a": "x", "35": "y"}


def test_labels_from_parquet_and_excel(tmp_path):
    frame = pd.DataFrame({"node": [35], "label": [2.0]})
    frame.set_index("node").to_parquet(tmp_path / "l.parquet")
    frame.to_excel(tmp_path / "l.xlsx", index=False)
    assert labels_of(tmp_path / "l.parquet") == labels_of(tmp_path / "l.xlsx") == {"35": "2"}


def test_a_word_for_unknown_is_not_a_class_once_declared(write):
    path = write("a,x\nb,Unknown\n")
    assert labels_of(path, unknown=["unknown"]) == {"a": "x"}
    with pytest.warns(PropaguleWarning, match="--unknown"):
        assert labels_of(path) == {"a": "x", "b": "Unknown"}


def test_labels_conflict_within_a_file_and_the_later_file_wins(write, caplog):
    with pytest.raises(InputError, match="'a' has two labels, 'x' and 'y'"):
        labels_of(write("a,x\nb,x\na,y\n"))
    with caplog.at_level(logging.INFO, "propagule"):
        assert labels_of(write("a,x\nb,x\n", "1.csv"), write("a,y\nb,x\n", "2.csv")) == {"a": "y", "b": "x"}
    assert "changed by a later file: 1." in caplog.text


def test_several_possible_label_columns_need_a_name(write):
    path = write("node,colour,shape\na,red,round\n")
    with pytest.raises(InputError, match="--label-column"):
        labels_of(path)
    assert labels_of(path, label_column="shape") == {"a": "round"}


def test_an_id_that_pandas_saved_as_a_float_is_found(write):
    with pytest.warns(PropaguleWarning, match="'35.0' to '35'"):
        assert labels_of(write("node,label\n35.0,x\n")) == {"35": "x"}


def test_a_node_may_have_several_rows_of_tags(write):
    tags = read_labels(write("node,tag,note\nb,x,1\na,Y,2\nb,y,3\n"), NODES, None, None, (), several=True)
    assert merge([tags], as_classes=False).by_id(NODES.nodes).to_dict() == {"a": "Y", "b": "x;y"}


def test_guarded_cells_are_read_back(write):
    assert labels_of(write("node,label\n'=1+1,'-x y\n")) == {"=1+1": "-x y"}


def test_a_list_may_wrap_over_several_lines(write):
    assert set(read_seeds(write("a, b\nc, gene\n35\n"), NODES).sets[None]) == {"a", "b", "c", "gene", "35"}

from unittest.mock import patch
from uuid import UUID

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from propagule import InputError, PropaguleWarning, use_threads
from propagule.graph.edges import numbering
from propagule.graph.edges.columns import choose_columns
from propagule.graph.edges.parsing import parse_edges


def listed(edges):
    ends = [edges.nodes[edges.sources].tolist(), edges.nodes[edges.targets].tolist()]
    return list(zip(*ends, *([] if edges.weights is None else [edges.weights]), strict=True))


TRIPLES = [("a", "b", 1.0), ("b", "c", 9.0)]
FRAME = pd.DataFrame(TRIPLES, columns=["source", "target", "weight"])


@pytest.mark.parametrize(
    "edges",
    [
        TRIPLES,
        iter(TRIPLES),
        FRAME,
        FRAME.iloc[:, ::-1].rename(columns={"source": "target", "target": "source"}),
        FRAME.astype({"source": "category", "target": "string"}),
        pl.from_pandas(FRAME),
        nx.from_pandas_edgelist(FRAME, edge_attr=True),
        nx.from_pandas_edgelist(FRAME, edge_attr=True).edges(data=True),
    ],
)
def test_every_form_gives_the_same_edges(edges):
    assert [(*sorted(edge[:2]), edge[2]) for edge in listed(parse_edges(edges))] == TRIPLES


@given(st.lists(st.tuples(st.text("abc", min_size=1, max_size=2), st.text("abc", min_size=1, max_size=2)), min_size=1))
def test_nodes_come_in_order_of_first_appearance(pairs):
    for form in pairs, pd.DataFrame(pairs, dtype="string[pyarrow]"):
        edges = parse_edges(form)
        assert listed(edges) == pairs
        assert edges.nodes.tolist() == list(dict.fromkeys(node for pair in pairs for node in pair))


@given(
    st.lists(st.tuples(*[st.none() | st.text("ab é", max_size=5)] * 2), min_size=1, max_size=200), st.integers(1, 50)
)
def test_the_kernel_for_large_tables_numbers_ids_as_pandas_does(pairs, batch):
    columns = [column for _, column in pd.DataFrame(pairs, dtype="string[pyarrow]").items()]
    codes, ids = numbering.number_ids(columns)
    with patch.multiple(numbering, MANY_ROWS=0, BATCH=batch), use_threads(batch % 4 + 1):
        quick_codes, quick_ids = numbering.number_ids(columns)
    assert quick_codes.tolist() == codes.tolist()
    assert quick_ids.tolist() == ids.tolist()


def test_integers_are_sorted_names_that_allocate_nothing():
    array = np.array([[10**12, 3], [3, 1]])
    assert parse_edges(array).nodes.tolist() == [1, 3, 10**12]
    assert array.tolist() == [[10**12, 3], [3, 1]]


def test_missing_ends_are_dropped_and_counted():
    with pytest.warns(PropaguleWarning, match="Dropped 2 of 3"):
        edges = parse_edges([("a", " b "), ("", "a"), ("b", None)])
    assert edges.nodes.tolist() == ["a", "b"]
    with pytest.warns(PropaguleWarning, match="Dropped 1 of 2"):
        assert listed(parse_edges(pd.DataFrame({"u": [1, 2], "v": [2, None]}))) == [(1, 2)]


def test_rows_with_no_end_at_all_are_counted():
    with pytest.warns(PropaguleWarning, match="Dropped 2 of 3"):
        parse_edges([(None, None), ("a", "b"), ("", " ")])


BIG = 2**60
LONG_IDS = {"source": [BIG, BIG + 1, None], "target": [BIG + 1, BIG + 2, BIG]}


@pytest.mark.parametrize(
    "form",
    [
        dict,
        pl.DataFrame,
        pa.table,
        lambda columns: list(zip(*columns.values(), strict=True)),
        lambda columns: pd.DataFrame(columns, dtype="Int64"),
        lambda columns: pd.DataFrame(columns, dtype="Int64").astype("category"),
        lambda columns: pa.table({name: pa.array(ids).dictionary_encode() for name, ids in columns.items()}),
        lambda columns: pl.DataFrame(columns, {"source": pl.UInt64, "target": pl.Int64}),
    ],
)
def test_long_integers_beside_a_gap_stay_exact(form):
    with pytest.warns(PropaguleWarning, match="Dropped 1 of 3"):
        assert listed(parse_edges(form(LONG_IDS))) == [(BIG, BIG + 1), (BIG + 1, BIG + 2)]


def test_ids_that_have_lost_digits_as_floats_are_refused():
    with pytest.raises(InputError, match="lost their last digits"):
        parse_edges(pd.DataFrame(LONG_IDS))


@pytest.mark.parametrize(
    ("ids", "kind", "expected"),
    [
        (["a", "b", "c"], pa.string_view(), ["a", "b", "c"]),
        ([UUID(int=n).bytes for n in range(3)], pa.uuid(), [str(UUID(int=n)) for n in range(3)]),
        ([1, 2**64 - 2, 2**64 - 1], pa.uint64(), [1, 2**64 - 2, 2**64 - 1]),
    ],
)
def test_arrows_other_types_of_id(ids, kind, expected):
    column = pa.array(ids, kind)
    table = pa.table({"source": column[:2], "target": column[1:], "weight": [1, 2]})
    assert listed(parse_edges(table)) == [(*expected[:2], 1), (*expected[1:], 2)]


@pytest.mark.parametrize("dtype", [">i4", ">f8", np.float16])
def test_arrays_of_any_byte_order_and_precision(dtype):
    assert listed(parse_edges(np.array([[1, 2, 5], [2, 3, 7]], dtype))) == [(1, 2, 5), (2, 3, 7)]


@pytest.mark.parametrize("other", ["c", 7])
def test_a_no_break_space_makes_no_second_node(other):
    assert parse_edges([("a", "b\u00a0"), ("\u202fb", other)]).nodes.tolist() == ["a", "b", other]


@pytest.mark.parametrize("weight", [-1, np.inf, np.nan])
def test_a_bad_weight_names_its_row_and_the_way_out(weight):
    edges = [("a", "b", 1), ("b", "c", weight)]
    with pytest.raises(InputError, match=r"row 2 \('b', 'c'\).*weight=False"):
        parse_edges(edges)
    assert parse_edges(edges, weight=False).weights is None


def test_a_minimum_weight_keeps_the_nodes():
    edges = parse_edges([*TRIPLES, ("c", "d", -2)], min_weight=5)
    assert listed(edges) == TRIPLES[1:]
    assert len(edges.nodes) == 4
    with pytest.raises(InputError, match="needs weights"):
        parse_edges([("a", "b")], min_weight=1)


def test_two_kinds_of_node_are_never_merged_silently():
    frame = pd.DataFrame({"account": [17, 2], "device": [1, 17]})
    with pytest.raises(InputError, match="bipartite"):
        parse_edges(frame)
    with pytest.warns(PropaguleWarning, match="bipartite"):
        parse_edges(frame.set_axis(["konto", "geraet"], axis=1))
    assert len(parse_edges(frame, bipartite=False).nodes) == 3
    edges = parse_edges(frame, bipartite=True)
    assert dict(zip(edges.nodes, edges.sides, strict=True)) == {"17": 0, "2": 0, "device:1": 1, "device:17": 1}


def test_ids_that_differ_in_case_stay_apart_with_a_warning():
    with pytest.warns(PropaguleWarning, match="'Bob', 'bob'"):
        assert len(parse_edges([("ann", "Bob"), ("bob", "cy")]).nodes) == 4


SCORES = {"match_weight": [-1.5, 4.2], "match_probability": [0.26, 0.95]}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"from": "ab", "to": "bc", "calls": [3, 1]}, ("from", "to", "calls")),
        ({"from": "ab", "to": "bc", "time": [3, 1]}, ("from", "to", None)),
        ({"from": "ab", "to": "bc", "distance_km": [3, 1]}, ("from", "to", None)),
        ({"from": "ab", "to": "bc", "when": [1.6e9, 1.7e9]}, ("from", "to", None)),
        ({1: "ab", 2: "bc", 3: [1.6e9, 1.7e9]}, (1, 2, None)),
        ({1: "ab", 2: "bc", 3: [2, 1], 4: [1.6e9, 1.7e9]}, (1, 2, 3)),
        ({"Unnamed: 0": [0, 1], "p": "ab", "q": "bc"}, ("p", "q", None)),
        ({"txn": [0, 1], "amount": [5, 5], "nameOrig": "ab", "nameDest": "bc"}, ("nameOrig", "nameDest", None)),
        ({"Interaction ID": [1, 2], "Gene A": "ab", "Gene B": "bc"}, ("Gene A", "Gene B", None)),
        ({"weight": [1, 2], "target": "ab", "source": "bc"}, ("source", "target", "weight")),
        ({"receiver": "ab", "sender": "bc"}, ("sender", "receiver", None)),
        (SCORES | {"unique_id_l": [1, 2], "unique_id_r": [2, 3]}, ("unique_id_l", "unique_id_r", "match_probability")),
        (
            SCORES | {"source_dataset_l": "xx", "source_dataset_r": "xx", "id_l": "ab", "id_r": "cd"},
            ("id_l", "id_r", "match_probability"),
        ),
        ({"cosine": ["0,5", "0,25"], "query": "ab", "hit": "cd"}, ("query", "hit", "cosine")),
        ({1: [0.5, 0.7], 2: [1, 2], 3: [2, 3]}, (2, 3, 1)),
        ({1: ["0704.0001", "0704.0002"], 2: ["0705.0003", "0705.0004"], 3: [1, 2]}, (1, 2, 3)),
        ({"from": "ab", "to": "bc", "paid": ["$1,200.00", "$5"]}, ("from", "to", "paid")),
        ({"from": "ab", "to": "bc", "mutual": [True, False]}, ("from", "to", None)),
        ({"p": "ab", "q": "bc", "tags": [["x"], []]}, ("p", "q", None)),
    ],
)
def test_columns_are_recognised(columns, expected):
    chosen = choose_columns(pd.DataFrame({name: list(cells) for name, cells in columns.items()}))
    assert (chosen.source, chosen.target, chosen.weight) == expected


@pytest.mark.parametrize(
    "columns",
    [
        {"number": [1, 2, 3], "who": list("abc"), "whom": list("bca")},
        {1: list("ab"), 2: ["pp", "pp"], 3: list("bc")},
        {"bits": [0.5, 1.5], "left_out": [0.1, 0.2], "who": [1, 2], "whom": [2, 3], "run": [7, 7]},
        {"batch": [1, 1, 2], "state": list("xyx"), "who": list("abc"), "whom": list("bca")},
    ],
)
def test_unclear_columns_are_not_guessed(columns):
    with pytest.raises(InputError, match="--source"):
        choose_columns(pd.DataFrame(columns))


def test_weights_as_text_are_read_as_in_a_file():
    assert parse_edges([("a", "b", "$1,200.50"), ("b", "c", "$3")]).weights.tolist() == [1200.5, 3]


def test_lists_are_no_ids():
    with pytest.raises(InputError, match="lists or records"):
        parse_edges(pl.DataFrame({"source": ["a"], "target": [["b", "c"]]}))


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=1), st.sampled_from([0, 2**62]))
def test_integers_close_together_keep_their_edges_and_come_out_sorted(pairs, shift):
    pairs = [(one + shift, other + shift) for one, other in pairs]
    edges = parse_edges(pairs)
    assert listed(edges) == pairs
    assert edges.nodes.tolist() == sorted({node for pair in pairs for node in pair})


def transfers(names):
    """Each column whose name is in capitals holds a few kinds, and each other one many accounts."""
    random = np.random.default_rng(0)
    cells = {name.lower(): random.integers(4 if name.isupper() else 80, size=200) for name in names.split()}
    return pd.DataFrame(cells).map("x{}".format)


@pytest.mark.parametrize(
    ("names", "source"),
    [
        ("FROM_BANK from_account TO_BANK to_account", "from_account"),
        ("SOURCE_TYPE source_id TARGET_TYPE target_id", "source_id"),
        ("FROM_CURRENCY TO_CURRENCY payer payee", "payer"),
        ("src_port dst_port SRC_IP DST_IP", "src_ip"),
        ("from_date to_date person1 person2", "person1"),
        ("source_name target_name source_id target_id", "source_name"),
        ("FROM_COUNTRY TO_COUNTRY product vessel", "from_country"),
    ],
)
def test_columns_that_describe_the_ends_are_not_the_ends(names, source):
    assert choose_columns(transfers(names)).source == source


def test_banks_beside_unpaired_accounts_are_not_guessed():
    with pytest.raises(InputError, match="--source"):
        choose_columns(transfers("FROM_BANK account TO_BANK account.1"))


@pytest.mark.parametrize("name", ["zip", "port", "channel_code", "invoice_no", "txid", "fraud", "padj", "pubmed"])
def test_codes_flags_and_p_values_are_no_weights(name):
    assert choose_columns(transfers("src dst").assign(**{name: np.arange(200) % 7})).weight is None

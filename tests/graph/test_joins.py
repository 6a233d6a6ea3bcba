"""Ids win wherever there are ids, position serves where nothing contradicts it, and the rest is refused."""

from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest

from propagule import Graph, InputError, PropaguleWarning, classify, evaluate, rank, rank_many, regress
from propagule.graph.aligning import aligned, own_nodes
from propagule.ids import as_index

ORDER = np.random.default_rng(0).permutation(30)
NUMBERS = pd.DataFrame({"x": np.arange(30) + 0.5})  # Row i describes node i.


def joined(table, nodes, **options):
    table, *_ = aligned(table, as_index(nodes), None, [], **options)
    return (table.column(table.schema.position("x")).to_numpy() - 0.5).tolist()


@pytest.mark.parametrize("spell", [int, str, "n{}".format, lambda number: 7 * number + 1000])
@pytest.mark.parametrize("name", ["id", "account", "paper_id"])
@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        pl.from_pandas,
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.set_index(frame.columns[1]),
    ],
)
def test_rows_join_by_id_in_any_order(spell, name, form):
    frame = NUMBERS.assign(**{name: list(map(spell, range(30)))}).sample(frac=1, random_state=1)
    for table in frame, frame.reset_index(drop=True):
        assert joined(form(table), list(map(spell, ORDER.tolist()))) == ORDER.tolist()


def test_the_column_of_ids_is_no_feature():
    table, *_ = aligned(NUMBERS.assign(entrez=np.arange(30) * 37 + 5), as_index(ORDER * 37 + 5), None, [])
    assert table.schema.named("number") == ["x"]


@pytest.mark.parametrize("spell", [int, str])
def test_a_plain_index_is_ids_where_those_numbers_are_the_nodes(spell):
    assert joined(NUMBERS, list(map(spell, ORDER))) == ORDER.tolist()


def test_position_serves_where_nothing_contradicts_it():
    assert joined(NUMBERS, [f"n{number}" for number in ORDER]) == list(range(30))
    assert joined(NUMBERS.assign(id=np.arange(1, 31)), range(30)) == list(range(30))  # A bare matrix has no ids.
    with pytest.warns(PropaguleWarning, match="order of graph.nodes"):
        aligned(NUMBERS.to_numpy(), as_index(ORDER), None, [])


def test_ids_that_a_spreadsheet_changed_still_join():
    with pytest.warns(PropaguleWarning, match="zeros"):
        assert joined(NUMBERS.assign(id=range(30)), [f"{number:03}" for number in ORDER]) == ORDER.tolist()


@pytest.mark.parametrize(
    ("columns", "nodes", "fault"),
    [
        ({"rank": ORDER}, np.arange(30), "'rank' holds the nodes' numbers"),
        ({"user_id": ORDER, "boss_id": ORDER[::-1]}, np.arange(30), "any of the columns"),
        ({"id": np.arange(1, 31)}, np.arange(30), "one off"),
        ({"user_id": np.r_[ORDER[1], ORDER[1:]]}, np.arange(30), "repeat"),
        ({"id": ["a"] * 30}, ["a", "b"], "repeat"),
    ],
)
def test_what_stays_ambiguous_is_refused(columns, nodes, fault):
    with pytest.raises(InputError, match=fault):
        joined(NUMBERS.assign(**columns), nodes)


def test_the_schema_settles_it():
    assert joined(NUMBERS.assign(rank=ORDER), np.arange(30), schema={"rank": "number"}) == list(range(30))
    assert joined(NUMBERS.assign(rank=ORDER), np.arange(30), schema={"rank": "id"}) == np.argsort(ORDER).tolist()


def test_a_transposed_matrix_is_called_so():
    with pytest.raises(InputError, match="transposed"):
        aligned(np.ones((5, 30)), as_index(ORDER), None, [])


@pytest.mark.parametrize("bipartite", [None, True])
@pytest.mark.parametrize("columns", [["account", "device"], ["device", "account"]])
def test_identifiers_need_no_features(bipartite, columns):
    pairs = pd.DataFrame({"account": ["a", "b", "c"], "device": ["d1", "d1", "d2"]})
    graph = Graph.from_edges(pairs[columns], bipartite=bipartite)
    table, _, sides = aligned(NUMBERS[:3].assign(account=list("cba")), graph.nodes, graph.sides, graph.layers)
    found = pd.Series(table.column(0).to_numpy(), graph.nodes)
    assert found.dropna().to_dict() == {"a": 2.5, "b": 1.5, "c": 0.5}
    assert len(set(zip(sides, found.isna(), strict=True))) == 2


def test_a_table_alone_is_never_given_ids_that_contradict_its_own():
    with pytest.raises(InputError, match="another order"):
        own_nodes(NUMBERS.assign(id=ORDER).set_index("id"), ORDER[::-1])


def numbered_twice(ids, form=pd.DataFrame):
    table = pd.DataFrame({"id": ids, "x": np.arange(30) // 15 * 100 + np.arange(30) / 10})
    with pytest.warns(PropaguleWarning, match="row numbers"):
        return table, Graph.from_features(form(table))


@pytest.mark.parametrize("ids", [ORDER, np.arange(1, 31), np.arange(10, 40), ORDER.astype(str)])
@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_ids_that_overlap_the_row_numbers_are_never_taken_for_them(ids, form):
    table, graph = numbered_twice(ids, form)
    labels = dict(zip(table["id"][[2, 3, 20, 29]], "aabb", strict=True))
    for job in (
        lambda: classify(graph, labels),
        lambda: classify(graph, pd.Series(labels)),
        lambda: classify(graph, pd.Series(labels, name="kind").rename_axis("id")),
        lambda: regress(graph, dict.fromkeys(labels, 1.5)),
        lambda: rank(graph, list(labels)),
        lambda: rank(graph, table["id"][2:5]),
        lambda: rank_many(graph, {"set": list(labels)}),
    ):
        with pytest.raises(InputError, match=r"nodes=table\['id'\]"):
            job()
    assert classify(Graph.from_features(table, table["id"]), labels).labels.tolist() == ["a"] * 15 + ["b"] * 15


def test_what_plainly_goes_by_row_is_read_so_beside_such_ids():
    table, graph = numbered_twice(np.arange(1, 31))
    column = pd.Series({0: "a", 3: "a", 20: "b", 29: "b"}, name="kind").reindex(table.index)
    for labels in column, column.dropna(), column.tolist(), column.dropna().to_dict():  # No id is 0.
        assert classify(graph, labels).labels.tolist() == ["a"] * 15 + ["b"] * 15
    for seeds in column == "b", table.index[column == "b"]:
        assert rank(graph, seeds).to_frame()["node"][:5].between(15, 28).all()
    assert len(evaluate(graph, labels=table["x"] * 2 + 1, task="numbers", known=10, draws=2).to_frame())


@pytest.mark.parametrize("spell", [int, str, "a{}".format])
@pytest.mark.parametrize("keyed", [lambda table: table, lambda table: table.set_index("id")])
def test_rows_with_no_edge_become_nodes_and_are_ranked(spell, keyed):
    ids = [spell(number) for number in range(100, 130)]
    table = keyed(pd.DataFrame({"id": ids, "x": np.arange(30) % 10 + 0.5}).iloc[::-1])
    edges = Graph.from_edges(list(pairwise(ids[:20])), directed=True)
    graph = edges.with_features(table)
    assert graph.nodes.tolist() == edges.nodes.tolist() + ids[:19:-1]
    assert graph.nodes.dtype == edges.nodes.dtype
    for operator, before in zip((graph.edges, *graph.arrows), (edges.edges, *edges.arrows), strict=True):
        np.testing.assert_array_equal(operator.product(np.eye(30)), np.pad(before.product(np.eye(20)), (0, 10)))
    points = pd.Series(graph.features.points[:, 0], graph.nodes)
    np.testing.assert_array_equal(points[ids[20:]], points[ids[:10]])
    assert rank(graph, [ids[0], ids[25]]).candidates.sum() == 28


def test_a_row_with_no_edge_is_of_the_other_rows_kind_and_earlier_links_stay():
    graph = Graph.from_edges(pd.DataFrame({"device": [1, 1, 2], "account": [1, 2, 3]}), bipartite=True)
    graph = graph.with_features(pd.DataFrame({"account": [1, 2, 3], "card": list("aba")}), links=["card"])
    graph = graph.with_features(pd.DataFrame({"account": [4, 1, 2, 3], "age": [20.5, 31.5, 40.5, 22.5]}))
    assert (graph.nodes[-1], graph.sides[-1]) == ("account:4", 1)
    assert graph.nodes[graph.layers[1].edges.degrees > 0].tolist() == ["account:1", "account:3"]


def test_a_graph_that_is_given_its_nodes_keeps_to_them():
    with pytest.warns(PropaguleWarning, match="Left out 1 rows"):
        graph = Graph(1 - np.eye(2), ["a", "b"], pd.DataFrame({"x": [1.5, 2.5, 4.5]}, list("cba")))
    assert graph.nodes.tolist() == ["a", "b"]

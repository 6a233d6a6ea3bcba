import numpy as np
import pandas as pd
import pytest

import propagule as pg


@pytest.fixture(scope="module")
def graph():
    return pg.planted_graph([50] * 12, 10, 2)[0]


@pytest.mark.parametrize("method", ["auto", "diffusion", "epidemic", "pagerank"])
def test_each_set_is_ranked_as_it_would_be_alone(graph, method):
    sets = {f"set {index}": range(50 * index, 51 * index + 1) for index in range(11)}
    rankings = pg.rank_many(graph, sets, method)
    assert list(rankings) == list(sets)
    for name, seeds in sets.items():
        alone = pg.rank(graph, seeds, method)
        np.testing.assert_allclose(rankings[name].scores, alone.scores, rtol=2e-3, atol=1e-8)
        np.testing.assert_array_equal(rankings[name].candidates, alone.candidates)
        assert rankings[name].trust == alone.trust


def test_a_table_of_nodes_and_sets_may_have_weights(graph):
    table = pd.DataFrame({"set": ["y", "x", "y"], "node": [0, 60, 110], "weight": [1, 1, 4]})
    rankings = pg.rank_many(graph, table, negatives=[5])
    assert list(rankings) == ["y", "x"]
    np.testing.assert_allclose(rankings["y"].scores, pg.rank(graph, {0: 1, 110: 4}, negatives=[5]).scores, rtol=2e-3)
    assert pg.rank_many(graph, table[["node", "set"]])["y"].seeds.tolist() == [0, 110]


def test_unknown_seeds_and_empty_sets_get_one_warning_each(graph):
    with pytest.warns(pg.PropaguleWarning) as caught:
        rankings = pg.rank_many(graph, {"a": [0, "zz"], "b": ["yy"], "c": [], "d": [1, "zz"]})
    assert list(rankings) == ["a", "d"]
    unknown, empty = (str(each.message) for each in caught)
    assert "zz" in unknown
    assert "Left out 2 of the sets" in empty


def test_incoherent_sets_are_named(graph):
    with pytest.warns(pg.PropaguleWarning, match="In 1 of 2 sets .*spread"):
        pg.rank_many(graph, {"tight": range(12), "spread": range(0, 600, 50)})


@pytest.mark.parametrize(
    ("sets", "message"),
    [({}, "no seeds"), ({"a": ["zz"]}, "zz"), ([[0, 1]], "mapping from name"), ({"a": {0: 0}}, "In the set 'a'")],
)
def test_bad_sets_are_refused(graph, sets, message):
    with pytest.raises(pg.InputError, match=message):
        pg.rank_many(graph, sets)

"""Seeds and labels as Python users hand them over."""

import numpy as np
import pandas as pd
import pytest

from propagule import InputError
from propagule.api.known.labels import given_labels
from propagule.api.known.pvalues import is_p_value, minus_log10
from propagule.api.known.seeds import seed_rows
from propagule.api.known.spelling import misspelt_classes

NODES = pd.RangeIndex(10_000)
GENES = pd.Index([7157, 672, 1956, 4609])


def seeds_of(nodes, series):
    rows, weights = seed_rows(nodes, series)
    return dict(zip(nodes[rows], weights, strict=True))


@pytest.mark.parametrize(
    ("nodes", "series", "expected"),
    [
        (GENES, pd.Series({7157: 12, 672: 9}), {7157: 12, 672: 9}),
        (NODES, pd.Series({7157: 1.5, 672: 9}), {7157: 1.5, 672: 9}),
        (NODES, pd.Series({7157: 12, 672: 9}, name="weight"), {7157: 12, 672: 9}),
        (NODES, pd.Series({7157: 12, 672: 9}).rename_axis("gene"), {7157: 12, 672: 9}),
        (NODES, pd.Series({7157: 1e-8, 672: 0.01}, name="padj"), {7157: 8, 672: 2}),
        (NODES, pd.Series({7157: True, 672: False}), {7157: 1}),
        (NODES, pd.Series([7157, 672]), {7157: 1, 672: 1}),
        (NODES, pd.Series([7157, 672], index=[40, 3], name="account_id"), {7157: 1, 672: 1}),
        (GENES, pd.Series([7157.0, 672.0], index=[40, 3]), {7157: 1, 672: 1}),
        (pd.Index(["a", "b"]), pd.Series({"b": 3}), {"b": 3}),
    ],
)
def test_a_series_of_seeds_is_read_the_one_way_that_fits(nodes, series, expected):
    assert seeds_of(nodes, series) == pytest.approx(expected)


def test_a_series_that_fits_both_ways_is_refused():
    with pytest.raises(InputError, match=r"tolist.*to_dict"):
        seeds_of(NODES, pd.Series({7157: 12, 672: 9}))


def test_a_column_of_unknown_ids_is_not_taken_for_weights():
    with pytest.raises(InputError, match="not in the graph"):
        seeds_of(NODES, pd.Series([20_000, 30_000]))


def test_p_values():
    assert all(map(is_p_value, ["p", "pvalue", "P.Value", "padj", "adj.P.Val", "p_val_adj", "FDR", "q-value"]))
    assert not any(map(is_p_value, ["price", "log10p", "value", "p1", 2]))
    np.testing.assert_allclose(minus_log10([1e-5, 0, 1, np.nan]), [5, 6, 0, np.nan])
    with pytest.raises(InputError, match="between 0 and 1"):
        minus_log10([0.5, 3])


@pytest.mark.parametrize(
    ("labels", "remedy"),
    [
        (np.random.default_rng(0).random(60), "regress"),
        ([f"{number},25" for number in range(60)], "regress"),
        (np.arange(60) * 1357 + 100_000, "regress"),
        ([f"${number * 1357 + 100_000:,}" for number in range(60)], "regress"),
        (["a;b", "c"], "use tag"),
        (["a|b", "a", "b"], "use tag"),
        ([["a", "b"], ["a"]], "use tag"),
        ([f"text {number}" for number in range(5000)], "limit is 2,000"),
    ],
)
def test_labels_that_are_not_classes_are_refused(labels, remedy):
    with pytest.raises(InputError, match=remedy):
        given_labels(NODES, dict(enumerate(labels)))


@pytest.mark.parametrize(
    "labels",
    [np.arange(1000), np.repeat(np.arange(1, 11) / 2, 3), ["Smith, J", "Smith"], [f"c{n}" for n in range(1000)]],
)
def test_unusual_classes_are_still_classes(labels):
    assert len(given_labels(NODES, dict(enumerate(labels))).classes) == len(set(labels))


def test_a_word_for_unknown_that_leaves_nothing_to_label_is_refused():
    labels = ["a", "b", "a", "Unknown"]
    with pytest.raises(InputError, match="--unknown 'Unknown'"):
        given_labels(NODES[:4], labels)
    assert len(given_labels(NODES[:4], labels, complete=True).classes) == 3
    assert len(given_labels(NODES[:4], ["mild", "none", "severe", "mild"]).classes) == 3


@pytest.mark.parametrize(
    ("rare", "common", "alike"),
    [
        (slip, "card_arrival", True)
        for slip in ("card_arival", "card_arrivla", "crd_arrival", "card arrival", "cardarrivel")
    ]
    + [("spma", "spam", True), ("B cell", "T cell", False), ("cluster_1", "cluster_2", False)]
    + [("CD4+", "CD4-", False), ("cat", "car", False), ("male", "female", False), (10, 100, False)],
)
def test_a_rare_class_is_mapped_to_the_common_one_that_it_is_spelt_like(rare, common, alike):
    assert misspelt_classes([rare, common], np.array([0, 1, 1, 1])).tolist() == [1 if alike else -1, -1]
    assert misspelt_classes([rare, common], np.repeat([0, 1], [5, 50])).tolist() == [-1, -1]

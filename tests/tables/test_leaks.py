"""Columns that come from the labelling are left out, and good predictors are not."""

import numpy as np
import pandas as pd
import pytest

from propagule import InputError
from propagule.graph.features import Features

ROWS = 400
RANDOM = np.random.default_rng(0)
CODES = RANDOM.integers(2, size=ROWS)
PLAIN = pd.DataFrame({"x": RANDOM.normal(size=ROWS), "y": 100 * RANDOM.normal(size=ROWS)})
LABELLED = np.arange(ROWS) < 30


def leaks(column, classes=("cat", "dog"), count=30):
    return Features.from_table(PLAIN.assign(other=column)).leaks(np.arange(count), CODES[:count], classes)


@pytest.mark.parametrize(
    "column",
    [
        np.where(LABELLED, CODES, np.nan),
        np.where(LABELLED, "ann", None),
        np.where(np.arange(ROWS) < 32, "ann", None),
        np.where(LABELLED, "done", "open"),
        np.where(LABELLED, CODES, -1),
        pd.Series(pd.date_range("2024-01-01", periods=ROWS)).where(LABELLED),
        [f"looked at it on day {row}" if row < 30 else "" for row in range(ROWS)],
    ],
)
def test_a_column_filled_only_on_labelled_rows_is_left_out(column):
    features = Features.from_table(PLAIN.assign(other=column))
    found = leaks(column)
    assert found == {"other": "filled in only on labelled rows"}
    clean = features.without(found)
    np.testing.assert_allclose(clean.points, Features.from_table(PLAIN).points, atol=1e-6)
    np.testing.assert_allclose(clean.encode(PLAIN).points, clean.points, atol=1e-6)
    assert "'other'" in clean.encoder.summary
    assert not clean.gap_flags().size


def test_a_copy_of_the_labels_is_left_out():
    assert list(leaks(np.array(["Cat", "Dog"])[CODES], count=4)) == ["other"]
    assert list(leaks(CODES, (0, 1), count=100)) == ["other"]


@pytest.mark.parametrize(
    ("column", "classes", "count"),
    [
        (np.array(["No", "Yes"])[CODES], ("No", "Yes"), 10),
        (np.array(["No", "Yes"])[CODES ^ (RANDOM.random(ROWS) < 0.1)], ("No", "Yes"), 200),
        (np.array(["meows", "barks"])[CODES], ("cat", "dog"), 200),
        (np.where(RANDOM.random(ROWS) < 0.1, PLAIN.x, np.nan), ("cat", "dog"), 30),
        (np.arange(ROWS) == 0, ("cat", "dog"), 2),
    ],
)
def test_symptoms_and_sparse_columns_stay(column, classes, count):
    assert not leaks(column, classes, count)


def test_a_mark_on_the_seeds_and_a_few_more_is_a_lead():
    features = Features.from_table(PLAIN.assign(case=LABELLED, chargeback=np.arange(ROWS) < 32))
    assert list(features.leaks(np.arange(30))) == ["case"]


def test_a_table_of_nothing_but_leaks_is_refused():
    features = Features.from_table(pd.DataFrame({"by": np.where(LABELLED, "ann", None)}))
    with pytest.raises(InputError, match="'by' came from the labels"):
        features.without(features.leaks(np.arange(30)))


def test_a_copy_of_many_numbered_classes_is_found_from_few_labels():
    digits = np.arange(ROWS) * 7 % 10
    features = Features.from_table(PLAIN.assign(digit=digits, near=np.where(CODES, digits, 9 - digits)))
    assert list(features.leaks(np.arange(20), digits[:20], range(10))) == ["digit"]


@pytest.mark.filterwarnings("error")
def test_with_no_labels_nothing_leaks():
    assert leaks(np.array(["cat", "dog"])[CODES], classes=(), count=0) == {}

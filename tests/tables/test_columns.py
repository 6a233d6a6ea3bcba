"""Data frames: what each column is taken for."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist, pdist

from propagule import InputError
from propagule.graph.features import Features


def fit_encoder(table, metric="auto", **options):
    features = Features.from_table(table, metric, **options)
    return features.encoder, features.points


ROWS = 60
SIZES = np.random.default_rng(0).normal(50, 10, ROWS).round(2)
DAYS = pd.Series(pd.Timestamp("2019-01-03") + pd.to_timedelta(np.random.default_rng(1).choice(900, ROWS), "D"))
MESSAGES = [
    "I lost my card yesterday",
    "my card is lost, please help",
    "Help! I've LOST the cards",
    "what is the exchange rate today",
    "which exchange rates do you use?",
    "is your exchnage rate any good",
]


def beside_sizes(column, name="other"):
    return fit_encoder(pd.DataFrame({"size": SIZES, name: column}))


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m/%d/%y", "%d/%m/%y", "%Y%m%d"),
        *("%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%A, %B %d, %Y", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"),
        *("%Y-%m-%d %H:%M:%S+02:00", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y", "%d/%m/%Y %H:%M"),
    ],
)
def test_dates_give_the_same_points_in_any_spelling(spelling):
    days = DAYS.mask(DAYS.index == 5)
    encoder, points = beside_sizes(days.dt.strftime(spelling))
    assert "1 date" in encoder.summary
    np.testing.assert_allclose(points, beside_sizes(days)[1], atol=1e-5)


@pytest.mark.parametrize(
    "column",
    [
        DAYS.dt.date,
        DAYS.dt.tz_localize("Asia/Tokyo"),
        DAYS.astype("datetime64[s]"),
        DAYS.dt.to_period("D"),
        DAYS - DAYS[0],
        DAYS.dt.strftime("%Y%m%d").astype(int),
        DAYS.dt.strftime("%Y-%m-%d").astype("category"),
        DAYS.dt.strftime("%Y-%m-%d").where(DAYS.index % 2 == 0, DAYS.dt.strftime("%d %b %Y")),
    ],
)
def test_dates_of_any_type_count_as_elapsed_time(column):
    np.testing.assert_allclose(beside_sizes(column)[1], beside_sizes((DAYS - DAYS[0]).dt.days * 24.5)[1], atol=1e-5)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
def test_first_days_of_months_are_read_the_right_way_round(spelling):
    months = pd.Series(pd.date_range("2015-01-01", periods=ROWS, freq="MS"))
    np.testing.assert_allclose(beside_sizes(months.dt.strftime(spelling))[1], beside_sizes(months)[1], atol=1e-5)


def test_a_new_date_is_read_in_the_order_of_the_first_table():
    encoder, _ = beside_sizes(DAYS.dt.strftime("%d/%m/%Y"))
    points = encoder.encode(pd.DataFrame({"size": 1, "other": ["03/04/2020", "2020-04-03"]})).points
    np.testing.assert_array_equal(points[0], points[1])


def test_times_of_day_are_numbers():
    minutes = np.arange(ROWS) * 37 % 1440
    points = beside_sizes([f"{minute // 60}:{minute % 60:02}" for minute in minutes])[1]
    np.testing.assert_allclose(points, beside_sizes(minutes * 60.5)[1], atol=1e-5)


@pytest.mark.parametrize("write", [str, Decimal, "${:,.2f}".format, " {} % ".format])
def test_numbers_written_as_text_are_numbers(write):
    amounts = pd.Series(SIZES[::-1] * 100).round(1)
    written = amounts.map(write).mask(amounts.index == 3, "?")
    np.testing.assert_allclose(beside_sizes(written)[1], beside_sizes(amounts.mask(amounts.index == 3))[1], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("id", np.arange(ROWS) ** 2 % 1009),
        ("PassengerId", np.arange(ROWS) ** 2 % 1009),
        ("customerid", np.arange(ROWS) ** 2 % 1009),
        ("Account Number", np.arange(ROWS) ** 2 % 1009),
        ("digest", [bytes([255, row]) for row in range(ROWS)]),
        ("Unnamed: 0", np.arange(ROWS)),
        ("n", np.random.default_rng(0).permutation(ROWS) + 1.0),
        ("sample", [f"S-{row:03}" for row in range(ROWS)]),
        ("email", [f"user{row}@example.org" for row in range(ROWS)]),
        ("label", ["a", "b"] * 30),
        ("Label", [0, 1] * 30),
        ("country", ["fr"] * ROWS),
        ("empty", [None] * ROWS),
    ],
)
def test_ids_labels_and_constants_are_left_out_and_named(name, column):
    encoder, points = beside_sizes(column, name)
    np.testing.assert_array_equal(points, fit_encoder(SIZES)[1])
    assert repr(name) in encoder.summary


@pytest.mark.parametrize("name", ["humid", "paid", "price", "id"])
def test_measurements_are_not_ids(name):
    column = SIZES[::-1] if name == "id" else np.sort(np.arange(ROWS) ** 2 * 17)
    assert beside_sizes(column, name)[0].schema.role(name) == "number"


def test_a_short_run_is_row_numbers_only_if_it_counts_from_the_start():
    table = pd.DataFrame({"n": range(1, 11), "age": range(20, 30), "size": SIZES[:10]})
    assert fit_encoder(table)[0].schema.named("number") == ["age", "size"]


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("colour", ["red", "green", None]),
        ("store_id", [1, 2, 900]),
        ("children", ["0", "1", "3+"]),
        ("broken", ["a\ud83d", "b", 3]),
        ("month", ["May", "June", "March"]),
        ("version", ["1.2.3", "1.10.0", "2.1.4"]),
        ("tags", [["a"], ["a", "b"], []]),
        ("grade", pd.Categorical([1, 2, 900])),
    ],
)
def test_levels_of_a_category_are_equally_far_apart(name, levels):
    points = fit_encoder(pd.concat([pd.DataFrame({name: levels})] * 20))[1]
    np.testing.assert_allclose(pdist(points[:3]), 2, rtol=1e-6)


def test_case_and_spaces_make_no_new_level_and_an_unseen_one_favours_none():
    encoder, points = fit_encoder(pd.DataFrame({"colour": ["red", " Red", "blue", "BLUE "]}))
    np.testing.assert_allclose(pdist(points), [0, 2, 2, 2, 2, 0], rtol=1e-6)
    assert np.ptp(cdist(encoder.encode(pd.DataFrame({"colour": ["green"]})).points, points)) == 0


def test_new_rows_are_matched_by_name_and_need_no_id():
    table = pd.DataFrame({"id": range(ROWS), "size": SIZES, "store_id": [1, 2, 3] * 20})
    encoder, points = fit_encoder(table)
    np.testing.assert_array_equal(encoder.encode(table[["store_id", "size"]].assign(extra="x")).points, points)
    np.testing.assert_array_equal(encoder.encode(table.to_numpy()).points, points)
    with pytest.raises(InputError, match=r"lack columns .* 'size'"):
        encoder.encode(table[["id", "store_id"]])


def test_polars_and_nullable_types_match_plain_pandas():
    table = pd.DataFrame({"size": SIZES, "day": DAYS, "kind": ["a", "b", None] * 20, "count": [1, None, 7] * 20})
    table["flag"] = SIZES > 50
    expected = fit_encoder(table)[1]
    polars = pl.from_pandas(table).with_columns(pl.col("day").cast(pl.Date), pl.col("kind").cast(pl.Categorical))
    for form in (polars, polars.lazy(), table.convert_dtypes(), table.convert_dtypes(dtype_backend="pyarrow")):
        np.testing.assert_allclose(fit_encoder(form)[1], expected, atol=1e-6)


def test_a_column_of_vectors_is_an_embedding():
    vectors = np.random.default_rng(0).normal(size=(ROWS, 8))
    np.testing.assert_array_equal(fit_encoder(pd.DataFrame({"vector": list(vectors)}))[1], fit_encoder(vectors)[1])
    with pytest.raises(InputError, match="'vector' differ in length"):
        fit_encoder(pd.DataFrame({"vector": [[1, 2], [3]]}))


@pytest.mark.parametrize(
    "table",
    [
        MESSAGES,
        pd.DataFrame({"text": MESSAGES, "id": range(6)}),
        [
            "我的银行卡丢了",
            "银行卡丢了怎么办",
            "昨天丢了银行卡",
            "今天的汇率是多少",
            "你们的汇率好吗",
            "请问汇率是多少",
        ],
    ],
)
def test_texts_on_one_subject_are_nearest_each_other(table):
    encoder, points = fit_encoder(table)
    assert encoder.metric == "cosine"
    nearest = cdist(points, points).argsort(axis=1)[:, 1]
    np.testing.assert_array_equal(nearest // 3, np.arange(6) // 3)


def test_new_and_missing_texts_are_encoded():
    encoder, points = fit_encoder([*MESSAGES, None])
    nearest = cdist(encoder.encode(["losing a card", "rates of exchange", "", None]).points, points).argmin(axis=1)
    np.testing.assert_array_equal(nearest // 3, [0, 1, 2, 2])

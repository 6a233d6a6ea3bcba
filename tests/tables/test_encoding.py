"""Arrays and sparse matrices: when columns are rescaled, and that geometry survives."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn import datasets
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from propagule import InputError
from propagule.graph.features import Features
from propagule.tables.text import _gram_counts


def fit_encoder(table, metric="auto", **options):
    features = Features.from_table(table, metric, **options)
    return features.encoder, features.points


DIGITS = datasets.load_digits().data[:400]


def dense(points):
    return points.toarray() if sparse.issparse(points) else points


def encode(table, metric="auto"):
    return fit_encoder(table, metric)[1]


def assert_same_geometry(points, expected):
    ours, theirs = (pdist(dense(table).astype(float)) for table in (points, expected))
    np.testing.assert_allclose(ours / ours.max(), theirs / theirs.max(), atol=1e-5)


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def counts(rows=60, width=300):
    return sparse.csr_array(np.random.default_rng(0).poisson(0.04, (rows, width)))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(2, 40), st.integers(1, 70), st.integers(-150, 150), st.sampled_from([0, 1e3, 1e8]))
def test_euclidean_keeps_the_geometry_whatever_the_unit_and_offset(rows, width, power, offset):
    table = normal(rows, width) * np.logspace(0, 3, width)
    points = encode((table + offset) * 10.0**power, "euclidean")
    assert points.dtype == np.float32
    assert points.flags.c_contiguous
    assert_same_geometry(points, table)


def test_euclidean_keeps_a_column_that_looks_like_row_numbers():
    table = np.c_[np.arange(30), normal(30)]
    assert_same_geometry(encode(table, "euclidean"), table)


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e9)])
def test_one_column_gives_the_same_points_in_any_unit(factor, offset):
    column = np.array([0, 10, 100, 110.0])
    np.testing.assert_allclose(encode(column * factor + offset), encode(column), atol=1e-6)
    assert_same_geometry(encode(column), column[:, None])


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_breast_cancer])
def test_columns_in_mixed_units_get_like_spreads(load):
    table = load().data
    points = encode(table)
    np.testing.assert_allclose(points.std(axis=0), 1, atol=0.2)
    np.testing.assert_allclose(encode(table * np.logspace(4, -4, table.shape[1])), points, atol=1e-4)


def test_centred_noise_in_falling_units_is_not_taken_for_components():
    np.testing.assert_allclose(encode(normal(300, 8) * np.logspace(4, -3, 8)).std(axis=0), 1, atol=0.15)


@pytest.mark.parametrize(
    "table",
    [
        DIGITS,
        DIGITS.astype(np.uint8),
        normalize(normal(200, 96) * np.linspace(1, 2, 96)).astype(np.float16),
        PCA(40).fit_transform(DIGITS),
        PCA(40).fit_transform(DIGITS)[:200],
        PCA(3).fit_transform(datasets.load_iris().data),
        TruncatedSVD(40, random_state=0).fit_transform(DIGITS),
        datasets.load_iris().data,
    ],
    ids=["pixels", "bytes", "embeddings", "components", "half of them", "three", "uncentred", "centimetres"],
)
def test_columns_that_share_a_unit_keep_their_proportions(table):
    assert_same_geometry(encode(table), table)


@pytest.mark.parametrize("width", [2, 10, 100])
def test_clusters_far_apart_in_one_column_are_not_squeezed_together(width):
    table = normal(90, width)
    table[:, 0] += 30 * (np.arange(90) % 3)
    assert_same_geometry(encode(table), table)


def test_a_price_beside_pixels_neither_dominates_nor_rescales_them():
    points = encode(np.c_[DIGITS, 1e5 * normal(400)])
    assert_same_geometry(points[:, :-1], DIGITS)
    assert points[:, -1].std() < points[:, :-1].std(axis=0).max()


def test_a_wild_value_does_not_flatten_its_column():
    table = normal(200, 3) * [1, 100, 1e4]
    table[0, 0] = 1e30
    points = encode(table)
    assert points[1:, 0].std() == pytest.approx(1, abs=0.2)
    assert np.abs(points).max() < 1e3


def test_embeddings_of_many_lengths_are_compared_by_angle():
    table = normal(200, 64) * np.exp(normal(200, 1) / 2)
    encoder, points = fit_encoder(table)
    assert encoder.metric == "cosine"
    np.testing.assert_allclose(points, normalize(table), atol=1e-6)


@pytest.mark.parametrize("factor", [1e-100, 1, 1e100])
def test_cosine_gives_unit_rows(factor):
    table = normal(30, 4) + 2
    np.testing.assert_allclose(encode(table * factor, "cosine"), normalize(table), atol=1e-6)


def test_a_gap_sits_at_the_median_and_the_input_is_untouched():
    table = np.array([[1.0], [2], [np.nan], [9]], np.float32)
    table.flags.writeable = False
    points = encode(table)
    assert points[2] == points[1]
    np.testing.assert_allclose(encode(np.ma.masked_equal([[1], [2], [-9], [9]], -9)), points, atol=1e-6)


def test_a_column_that_varies_only_outside_the_sample_is_kept():
    table = np.zeros((300_000, 20), np.float32)
    table[:, 0] = 1e3 * normal(300_000)
    table[np.arange(1, 20) * 777, np.arange(1, 20)] = 5
    assert np.all(encode(table).max(axis=0) > 1)


@pytest.mark.parametrize("numbers", [np.arange(60), np.arange(60)[::-1] + 1001])
def test_row_numbers_are_left_out(numbers):
    np.testing.assert_array_equal(encode(np.c_[numbers, normal(60, 2)]), encode(normal(60, 2)))


def test_consecutive_numbers_are_used_if_nothing_else_varies():
    table = np.c_[np.arange(30), np.ones(30)]
    assert_same_geometry(encode(table), table)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array, sparse.lil_array, dense])
def test_counts_get_tf_idf_and_stay_sparse(form):
    encoder, points = fit_encoder(form(counts()))
    assert (encoder.metric, points.format, points.dtype) == ("cosine", "csr", np.float32)
    expected = TfidfTransformer().fit_transform(counts().log1p())
    np.testing.assert_allclose(points[:, :-1].toarray(), expected.toarray(), atol=1e-6)


def test_sparse_euclidean_keeps_the_geometry_and_the_input():
    table = counts() * 1e30
    assert_same_geometry(encode(table, "euclidean"), counts())
    assert (table != counts() * 1e30).nnz == 0


def test_a_narrow_sparse_matrix_is_encoded_like_its_array():
    np.testing.assert_array_equal(encode(sparse.csr_array(DIGITS)), encode(DIGITS))


@pytest.mark.parametrize("form", [sparse.csr_array, dense])
def test_an_empty_row_is_nobodys_near_neighbour(form):
    table = counts().toarray()
    table[0] = 0
    points = dense(encode(form(table), "cosine"))
    assert np.linalg.norm(points[1:] - points[0], axis=1).min() >= np.sqrt(2) - 1e-6


def test_measurements_among_one_hot_columns_are_rescaled():
    one_hot = np.eye(200)[np.arange(400) % 200]
    tables = [sparse.csr_array(np.c_[one_hot, 2000 + unit * normal(400)]) for unit in (1, 1e4)]
    np.testing.assert_allclose(dense(encode(tables[0])), dense(encode(tables[1])), atol=1e-4)
    assert dense(encode(tables[0]))[:, -1].std() == pytest.approx(1, abs=0.15)


MIXED = pd.DataFrame({"size": normal(40), "kind": ["a", "b"] * 20, "note": [f"this is note {i}" for i in range(40)]})


@pytest.mark.parametrize("table", [DIGITS, datasets.load_wine().data, counts(), MIXED])
@pytest.mark.parametrize("metric", ["auto", "cosine"])
def test_an_encoder_gives_the_same_points_one_row_at_a_time(table, metric):
    encoder, points = fit_encoder(table, metric)
    np.testing.assert_allclose(dense(encoder.encode(table[3:4]).points), dense(points)[3:4], atol=1e-6)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.array([[1, 2], [3, np.inf]]), "Row 1 .* infinite"),
        (sparse.csr_array(([np.inf], ([7], [3])), shape=(9, 500)), "Row 7 .* infinite"),
        (np.zeros((0, 3)), "empty"),
        (np.zeros((4, 8, 8)), "reshape"),
        ([[1, 2], [3]], "equal length"),
        (np.ones((3, 2), complex), "Complex"),
        ("table.csv", "array or a data frame"),
        (pd.DataFrame({"id": [4, 8, 9], "label": ["a", "b", "a"]}), "No column can serve"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(table, message):
    with pytest.raises(InputError, match=message):
        fit_encoder(table)


def test_bad_options_and_new_rows_are_refused():
    with pytest.raises(InputError, match="auto, euclidean, cosine"):
        fit_encoder(DIGITS, "manhattan")
    encoder, _ = fit_encoder(DIGITS)
    with pytest.raises(InputError, match="3 columns, but the first table had 64"):
        encoder.encode(np.ones((2, 3)))
    with pytest.raises(InputError, match="infinite"):
        encoder.encode(np.full((2, 64), np.inf))


@pytest.mark.parametrize("code", [-999, -9999, 12345])
@pytest.mark.parametrize("clean", [DIGITS, datasets.load_wine().data / 10], ids=["pixels", "mixed units"])
def test_a_code_for_missing_values_is_a_gap(clean, code):
    missing = np.random.default_rng(0).random(clean.shape) < 0.03
    features = Features.from_table(np.where(missing, code, clean))
    np.testing.assert_allclose(features.points, encode(np.where(missing, np.nan, clean)), atol=1e-5)
    np.testing.assert_array_equal(features.gaps.toarray(), missing)
    assert f"read as missing: {code}" in features.encoder.summary


def test_a_common_value_far_from_the_rest_of_one_column_is_no_code():
    table = np.c_[np.where(normal(200) > 0, 500, normal(200)), np.where(normal(200, 2) > 0, 0, 2000 + normal(200, 2))]
    assert not Features.from_table(table).gaps.nnz


def test_wild_rows_change_neither_the_units_nor_the_other_rows():
    for table in DIGITS.copy(), datasets.load_wine().data:
        expected = pdist(encode(table)[1:])
        table[0] = 1e6 * normal(table.shape[1])
        points = encode(table)
        assert np.corrcoef(pdist(points[1:]), expected)[0, 1] > 0.99
        assert np.abs(points).max() < 100


@pytest.mark.parametrize("width", [5, 20, 49, 50, 51, 200])
def test_a_column_in_a_small_unit_counts_at_any_width(width):
    table = normal(300, width)
    table[:, 0] /= 1000
    assert encode(table)[:, 0].std() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("dtype", ["float16", ">f8", ">f4", ">i4", np.longdouble])
def test_any_type_of_number_gives_the_same_points(dtype):
    for table in DIGITS, counts().toarray():
        for form in table.astype(dtype), pd.DataFrame(table.astype(dtype)):
            np.testing.assert_allclose(dense(encode(form)), dense(encode(table)), atol=1e-5)


def test_a_price_beside_an_embedding_is_a_block_of_its_own():
    table = pd.DataFrame(normal(300, 200)).add_prefix("v").assign(price=1e4 * normal(300)[::-1])
    assert [block[:2] for block in Features.from_table(table).blocks] == [
        ("embedding", "200 columns"),
        ("number", "price"),
    ]


def test_the_n_grams_are_those_of_scikit_learn():
    words = ["a", "", "of", "zoë", "banana", "我的银行卡"]
    counts, grams = _gram_counts(pa.array(words))
    cutter = CountVectorizer(analyzer="char_wb", ngram_range=(2, 4)).fit(words)
    assert sorted(grams.to_pylist()) == cutter.get_feature_names_out().tolist()
    np.testing.assert_array_equal(counts.toarray()[:, np.argsort(grams.to_pylist())], cutter.transform(words).toarray())

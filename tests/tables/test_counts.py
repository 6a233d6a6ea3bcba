"""Counts of molecules in cells, as matrices and as AnnData."""

import anndata
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist

import propagule as pg
from propagule.graph.features import Features

RANDOM = np.random.default_rng(0)
TYPES = np.repeat([0, 1, 2], [200, 185, 15])
RATES = np.tile(RANDOM.lognormal(-2, 2, 600), (3, 1))
for kind in range(3):
    RATES[kind, 25 * kind : 25 * kind + 25] += 1.5
COUNTS = RANDOM.poisson(RATES[TYPES] * RANDOM.lognormal(0, 0.6, (400, 1))).astype(np.float32)
LOGS = np.log1p(1e4 * COUNTS / COUNTS.sum(axis=1, keepdims=True))


def test_a_rare_type_holds_together_whatever_the_depth():
    lists = (Features.from_table(COUNTS, metric).compact.neighbours.rows for metric in ("auto", "cosine"))
    ours, by_angle = (np.mean(TYPES[rows[TYPES == 2, :5]] == 2) for rows in lists)
    assert ours > max(0.5, by_angle)


@pytest.mark.parametrize("form", [sparse.csr_matrix(COUNTS), LOGS, np.log1p(COUNTS), np.expm1(LOGS)])
def test_raw_rescaled_and_log_counts_give_the_same_points(form):
    features = Features.from_arrays(Features.from_table(form).to_arrays())
    np.testing.assert_allclose(pdist(features.points), pdist(Features.from_table(COUNTS).points), rtol=0.01)
    np.testing.assert_allclose(features.encode(form[:3]).points, features.points[:3], atol=1e-4)


def test_of_many_columns_the_variable_ones_are_kept():
    steady = RANDOM.poisson(COUNTS.mean(axis=1, keepdims=True) * RANDOM.lognormal(-1, 1, 3000))
    (part,) = Features.from_table(anndata.AnnData(np.c_[COUNTS, steady])).encoder.parts
    assert len(part.scaling.kept) < 3000
    assert np.isin(np.arange(75), part.scaling.kept).mean() > 0.9


@pytest.mark.parametrize(
    "table",
    [
        RANDOM.poisson(0.05, (200, 600)),
        (RANDOM.random((200, 400)) < 0.2) * RANDOM.integers(1, 256, (200, 400)),
        RANDOM.normal(size=(200, 400)).clip(0),
    ],
    ids=["words", "pixels", "activations"],
)
def test_other_matrices_are_not_taken_for_amounts(table):
    assert "counts" not in Features.from_table(table).encoder.summary


def test_anndata_gives_its_components_or_the_matrix_that_is_named():
    cells = anndata.AnnData(LOGS, obsm={"X_pca": RANDOM.normal(size=(400, 5))}, layers={"shallow": COUNTS // 2})
    cells.obs_names = [f"cell{row}" for row in range(400)]
    graph = pg.Graph.from_features(cells)
    assert (graph.nodes[1], graph.features.points.shape) == ("cell1", (400, 5))
    assert "600 log counts" in pg.Graph.from_features(cells, embedding="X").features.encoder.summary
    assert "600 counts" in pg.Graph.from_features(cells, embedding="shallow").features.encoder.summary
    with pytest.raises(pg.InputError, match="'X', 'X_pca', 'shallow'"):
        pg.Graph.from_features(cells, embedding="deep")

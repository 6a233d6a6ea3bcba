"""Output codes, which stand in for hundreds of classes."""

import numpy as np
import pytest
from scipy import sparse

import propagule as pg
from propagule.members.codes import CompactCode, code_for


@pytest.mark.parametrize("classes", [378, 1000, 3969, 4100])
def test_no_two_classes_are_together_twice_and_a_class_scores_the_sum_of_its_groups(classes):
    code = CompactCode(classes)
    marks = sparse.csr_array(code.marks.reshape(classes, -1))
    assert sparse.triu(marks @ marks.T, 1).max() == 1
    scores = np.random.default_rng(0).normal(size=(5, *code.marks.shape[1:])).astype(np.float32)
    np.testing.assert_allclose(code.decode(scores), scores.reshape(5, -1) @ marks.T, atol=1e-5)


def test_hundreds_of_clusters_are_told_apart_in_code():
    random, truth = np.random.default_rng(0), np.arange(6000) % 400
    points = random.normal(size=(400, 20))[truth] + 0.3 * random.normal(size=(6000, 20))
    assert code_for(400).count == 3
    result = pg.classify(pg.Graph.from_features(points), dict(enumerate(truth[:800].tolist())))
    assert (result.labels == truth).mean() > 0.99
    for member in result.model.members[:3]:
        assert (member.predict(result.model.labels, slice(None)).argmax(axis=1) == truth).mean() > 0.97


def test_hundreds_of_communities_are_told_apart_in_code():
    graph, truth = pg.planted_graph((15,) * 400, within=8, between=0.3)
    rows = np.concatenate([np.flatnonzero(truth == name)[:2] for name in range(400)])
    assert (
        pg.classify(graph, dict(zip(rows.tolist(), truth[rows].tolist(), strict=True))).labels == truth
    ).mean() > 0.97

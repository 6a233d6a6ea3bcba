"""The neighbour graph of the default methods."""

import numpy as np

from propagule.neighbours import cohesive, compact
from propagule.neighbours.space import Space

POINTS = (np.random.default_rng(0).normal(size=(90, 4)) + 2 * np.eye(4)[np.arange(90) // 30]).astype(np.float32)


def test_edge_weights_follow_their_formula():
    neighbours = Space(POINTS).neighbours
    lists = [{row, *neighbours.rows[row, : cohesive.COMPARED]} for row in range(90)]
    expected = np.zeros((90, 90))
    for row, (others, squares) in enumerate(zip(*neighbours.first(cohesive.LINKED), strict=True)):
        for other, square in zip(others, squares, strict=True):
            share = (len(lists[row] & lists[other]) + 0.5) / (cohesive.COMPARED + 1)
            expected[row, other] = share**2 * np.exp(-3 * (square - squares[0]) / (squares[-1] - squares[0]))
            expected[row, other] *= min(1, 4 * neighbours.distances[other, cohesive.LINKED - 1] / square) ** 2
    np.testing.assert_allclose(
        cohesive.cohesive(neighbours).subgraph(np.arange(90)).toarray(), expected + expected.T, 1e-4
    )


def test_the_compact_space_keeps_the_signal_and_places_new_rows():
    points = np.random.default_rng(0).normal(size=(2000, 100)).astype(np.float32)
    points[:, 0] *= 3
    space = compact.compact_space(Space(points))
    assert space.points[:, 0].var() / space.points.var(axis=0).sum() > 2 * points[:, 0].var() / points.var(axis=0).sum()
    assert space.query(points[:5]).rows[:, 0].tolist() == [0, 1, 2, 3, 4]

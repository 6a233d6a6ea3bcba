import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

import propagule as pg
from propagule.report.embedding import describe, lay_out
from propagule.report.figures import HEIGHT, WIDTH, colours, fit, place


def test_77_classes_have_77_colours():
    assert len(set(colours(77))) == 77


def test_piled_points_are_parted_and_stay_on_the_canvas():
    spots = fit(np.repeat([[0.0, 0], [1e6, 0]], 10, axis=0), gap=30)
    assert pdist(spots).min() > 25
    assert ((spots > 0) & (spots < (WIDTH, HEIGHT))).all()


def test_a_tag_gives_way_and_is_dropped_when_there_is_no_room():
    tags = place(np.full((3, 2), 300.0), [{"text": letter} for letter in "abc"], (30, -30))
    assert [(tag["text"], tag["y"]) for tag in tags] == [("a", 45), ("b", 55)]


def test_the_map_keeps_communities_together_without_being_told_them():
    graph, classes = pg.planted_graph((100,) * 4, within=12, between=1)
    generator = np.random.default_rng(0)
    spots = lay_out(describe(graph, np.arange(400), generator), generator)
    assert (classes[KDTree(spots).query(spots, 2)[1][:, 1]] == classes).mean() > 0.9

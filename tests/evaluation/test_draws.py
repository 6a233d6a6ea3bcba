import numpy as np
import pytest

from propagule import InputError
from propagule.evaluation.draws import add_wrong_seeds, choose, mislabel


@pytest.mark.parametrize(
    ("size", "known", "shown"), [(10, 3, 3), (10, 0.8, 8), (10, 50, 9), (2, 0.8, 1), (1, 0.8, 1), (10, 0.01, 1)]
)
def test_a_class_keeps_a_label_on_each_side(size, known, shown):
    assert len(set(choose(np.arange(size), known, 0, (0,)))) == shown


def test_each_of_a_few_labels_is_hidden_equally_often():
    shown = np.concatenate([choose(np.arange(10), 0.8, number, (0,)) for number in range(10)])
    assert np.bincount(shown).tolist() == [8] * 10


def test_a_sweep_adds_labels_to_those_already_shown():
    assert set(choose(np.arange(100), 2, 3, (0,))) < set(choose(np.arange(100), 10, 3, (0,)))


@pytest.mark.parametrize("seed", range(5))
def test_the_asked_share_is_wrong_and_every_class_keeps_a_right_label(seed):
    codes = np.r_[np.arange(30) % 3, -1, -1]
    draw = mislabel(np.arange(12), codes, 0.75, np.random.default_rng(seed))
    right = draw.told == codes[draw.shown]
    assert sorted(draw.told[right]) == [0, 1, 2]
    assert draw.hidden.tolist() == list(range(12, 30))
    assert draw.truth.tolist() == codes[12:30].tolist()


def test_wrong_seeds_come_from_known_outsiders_and_are_not_judged():
    members, judged = np.arange(100) < 10, np.arange(100) < 40
    draw = add_wrong_seeds(np.arange(4), members, judged, 5 / 6, np.random.default_rng(0))
    assert np.bincount(members[draw.shown]).tolist() == [20, 4]
    assert sorted([*draw.shown, *draw.hidden]) == list(range(40))
    assert draw.truth.sum() == 6


def test_more_wrong_labels_than_exist_are_refused():
    generator = np.random.default_rng(0)
    with pytest.raises(InputError, match="Lower wrong"):
        mislabel(np.arange(2), np.array([0, 1, 0, 1]), 0.5, generator)
    with pytest.raises(InputError, match="Lower wrong"):
        add_wrong_seeds(np.arange(2), np.arange(5) < 3, np.ones(5, dtype=bool), 0.5, generator)

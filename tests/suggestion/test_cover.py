import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from propagule.suggestion.cover import greedy


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 12))
def test_lazy_picks_equal_those_of_trying_every_row_each_time(seed, count):
    random = np.random.default_rng(seed)
    offers, covered, need = random.random((20, 300)) ** 4, random.random(300) / 4, random.random(300)
    expected = []
    for _ in range(count):
        totals = [need @ np.max([covered, *offers[[*expected, row]]], axis=0) for row in range(20)]
        expected.append(int(np.argmax(totals)))
    assert greedy(offers, covered, need, count) == expected

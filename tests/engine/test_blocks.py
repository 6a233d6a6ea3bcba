"""Work on the rows of dense blocks, against NumPy's and SciPy's plain ways."""

import numpy as np
import pytest
from scipy import special, stats

from propagule.engine.blocks import scale_rows
from propagule.engine.softmax import softmax, standardised


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(7, 1), (50_000, 17)])
def test_rows_are_scaled_in_place_or_onto_another_block(shape, dtype):
    random = np.random.default_rng(0)
    (block, other), factors = random.normal(size=(2, *shape)).astype(dtype), random.normal(size=shape[0])
    expected = block * factors[:, None]
    np.testing.assert_allclose(scale_rows(block, factors, onto=other.copy()), other + expected, atol=1e-5)
    assert scale_rows(block, factors) is block
    np.testing.assert_allclose(block, expected, atol=1e-5)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(1, 2), (9, 3), (4000, 40), (3, 20, 5)])
def test_softmax_and_standardising_do_not_depend_on_the_layout_and_leave_their_input(shape, order):
    scores = np.random.default_rng(0).normal(size=shape).copy(order)
    before = scores.copy()
    np.testing.assert_allclose(softmax(scores), special.softmax(before, axis=-1))
    np.testing.assert_allclose(standardised(scores), stats.zscore(before, axis=-1))
    np.testing.assert_array_equal(scores, before)

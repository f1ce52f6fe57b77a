"""Each function of lanes.py gives the same in a kernel as in plain numpy."""

import numba
import numpy as np
from numpy.testing import assert_allclose

from dgamon.core.peaks import lanes, lowering  # noqa: F401
from dgamon.core.peaks.lanes import LANES


def use_all(values, signal, results):
    one, two = lanes.load(values, 3), lanes.load(values, 7)
    made = (
        *lanes.between(one, two),
        lanes.load_rises(signal, 5, 0.25),
        lanes.pair_sums(one, two),
        lanes.flipped(one) * lanes.ramp() + lanes.zeros(),
        lanes.larger(one, two) - lanes.smaller(one, two) * 0.5,
        lanes.only((one > two) & (one <= 1.0), abs(two) + 1.0),
        lanes.only(one < two, one - 2.0),
    )
    for row in range(len(made)):
        lanes.store(results, row * LANES, made[row])
    places = lanes.first_true(one > 1.5), lanes.first_false(one < 1.5), lanes.first_true(one > 99.0)
    return lanes.largest(one), lanes.smallest(one), lanes.summed(one), *places


def test_compiled_and_plain_agree():
    compiled, random = numba.njit(use_all), np.random.default_rng(0)
    for _ in range(50):
        signal, results = random.normal(size=40), np.zeros((2, 9 * LANES), np.float32)
        values = signal.astype(np.float32)
        assert_allclose(compiled(values, signal, results[0]), use_all(values, signal, results[1]), atol=1e-5)
        assert_allclose(*results, atol=1e-6)

import numba
import numpy as np
import pytest

from partita.blocks import lanes


@numba.njit
def exercise(x, y, out):
    step = lanes.width(x)
    a, b = lanes.load(x, 1), lanes.load(y, 0)
    total = lanes.fma(a, b, lanes.splat(x, 2))
    total += lanes.sqrt(lanes.absolute(a - b)) * a / b
    lanes.store(out, 0, total)
    lanes.store(out, step, lanes.select_less(a, b, lanes.maximum(a, b), lanes.minimum(a, b)))
    return step, lanes.lane_sum(a), lanes.lane_min(a), lanes.lane_max(a), lanes.less_mask(a, b)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lanes_compute_what_numpy_does(dtype):
    x, y = np.random.default_rng(0).normal(size=(2, 40)).astype(dtype)
    out = np.zeros(40, dtype)
    step, total, least, most, mask = exercise(x, y, out)
    a, b = x[1 : step + 1], y[:step]
    np.testing.assert_allclose(out[:step], a * b + 2 + np.sqrt(abs(a - b)) * a / b, rtol=1e-4)
    np.testing.assert_array_equal(out[step : 2 * step], b)
    assert (total, least, most) == pytest.approx((a.sum(), a.min(), a.max()), rel=1e-5)
    assert mask == sum(1 << lane for lane in np.flatnonzero(a < b))

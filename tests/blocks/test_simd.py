"""Each operation's IR against its plain body, and the plain bodies against NumPy."""

import numba
import numpy as np
import pytest

from partita.blocks import simd


def exercise(x, y, out):
    step = simd.width(x)
    a, b = simd.load(x, 1), simd.load(y, 0)
    total = simd.fma(a, b, simd.splat(x, 2))
    total += simd.sqrt(simd.absolute(a - b)) * a / b
    simd.store(out, 0, total)
    simd.store(out, step, simd.select_less(a, b, simd.maximum(a, b), simd.minimum(a, b)))
    return step, simd.lane_sum(a), simd.lane_min(a), simd.lane_max(a), simd.less_mask(a, b)


@pytest.mark.parametrize("run", [exercise, numba.njit(exercise)], ids=["plain", "compiled"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vectors_compute_what_numpy_does(dtype, run):
    x, y = np.random.default_rng(0).normal(size=(2, 40)).astype(dtype)
    out = np.zeros(40, dtype)
    step, total, least, most, mask = run(x, y, out)
    a, b = x[1 : step + 1], y[:step]
    np.testing.assert_allclose(out[:step], a * b + 2 + np.sqrt(abs(a - b)) * a / b, rtol=1e-4)
    np.testing.assert_array_equal(out[step : 2 * step], b)
    assert (total, least, most) == pytest.approx((a.sum(), a.min(), a.max()), rel=1e-5)
    assert mask == sum(1 << lane for lane in np.flatnonzero(a < b))


def masks(doubles, singles, out, narrow, whole):
    a, b = simd.load(doubles, 0), simd.load(doubles, 9)
    b = simd.blend(1, a, b)
    doubles[1] = np.nan
    c = simd.load(doubles, 0)
    out[0], out[1], out[2] = simd.less_mask(c, b), simd.at_most_mask(c, b), simd.unequal_mask(c, b)
    out[3], out[4] = simd.trailing_zeros(whole.size * 5), simd.leading_zeros(whole.size * 5)
    simd.store(out, 8, simd.minimum(c, b))
    simd.store(out, 16, simd.maximum(b, c))


def values_stay_apart(doubles, singles, out, narrow, whole):
    a = b = simd.load_as_double(singles, 3)
    a += simd.load_as_double(doubles, 1)
    a *= b
    a -= b
    simd.store(out, 0, a)
    simd.store(out, 8, b)


def exponentials(doubles, singles, out, narrow, whole):
    for at in range(0, 64, simd.width(doubles)):
        x = simd.load(doubles, at)
        simd.store(out, at, simd.exp2(x * simd.splat(x, 600)))
        simd.store(out, 64 + at, simd.log2(simd.exp2(x * simd.splat(x, 100))))
    simd.store(out, 128, simd.log2(simd.splat(out, 0)))


def bit_counts(doubles, singles, out, narrow, whole):
    total = simd.splat(doubles, 0)
    for at in range(3):
        total = simd.add_counts(total, simd.load(doubles, at), simd.load(doubles, at + 20))
    both, one = simd.counts(total)
    simd.store(out, 0, both)
    simd.store(out, 8, one)


def narrowing(doubles, singles, out, narrow, whole):
    count = simd.width(singles)
    simd.prefetch(doubles, 10**6)
    simd.store(narrow, 0, simd.load_narrowed(doubles, 2, 0.5, doubles, 40, 99))
    simd.store(narrow, count, simd.load_narrowed(singles, singles.size - 3, 3.0, doubles, 7, 3))
    simd.store(narrow, 2 * count, simd.load_four_narrowed(doubles, 5, 2.0, doubles, 0, 4))
    narrow[2 * count + 4 : 3 * count] = 0
    for row in range(count):
        simd.store(narrow, 50 + row * (count + 1), simd.load(singles, row * count))
        simd.store(narrow, 400 + row * (count + 2), simd.load(singles, row * count))
    simd.transpose(narrow, 50, count + 1)
    simd.transpose_four(narrow, 400, count + 2)


def integers(doubles, singles, out, narrow, whole):
    scale = simd.splat(singles, 300)
    a = simd.paired(simd.load(singles, 0) * scale, simd.load(singles, 20) * scale)
    b = simd.paired(simd.load(singles, 40) * scale, simd.load(singles, 60) * scale)
    products = simd.as_floats(simd.add_pair_products(a, b, simd.load(whole, 0)))
    simd.store_whole(whole, 17, products)


@pytest.mark.parametrize(
    "function", [masks, values_stay_apart, exponentials, bit_counts, narrowing, integers]
)
def test_compiled_operations_agree_with_their_plain_bodies(function):
    def after(run):
        doubles = np.random.default_rng(0).normal(size=256)
        outputs = np.zeros(256), np.zeros(768, np.float32), np.arange(64, dtype=np.int32)
        run(doubles, doubles[::-1].astype(np.float32), *outputs)
        return np.concatenate(outputs)

    compiled = numba.njit(function, fastmath={"reassoc", "contract", "nsz"})
    np.testing.assert_allclose(after(compiled), after(function), rtol=1e-13)


@pytest.mark.parametrize("position", [-1, 39])
def test_plain_bodies_check_their_bounds(position):
    with pytest.raises(IndexError):
        simd.load(np.zeros(40), position)

"""The processor's own limits, and how near the silhouette and k-means come to them."""

from functools import partial

import numpy as np

import partita as pt
from benchmarks.harness import blobs, header, row, timed
from partita.blocks.kernel import strict_kernel
from partita.blocks.pool import run, thread_count
from partita.blocks.simd import VECTOR_BYTES, fma, lane_sum, load, splat, sqrt, width

_STEPS = 5_000_000


@strict_kernel
def _multiply_add(seed):
    """Ten chains, which is enough to hide each instruction's latency."""
    x, y = load(seed, 0), splat(seed, 0.5)
    a, b, c, d, e = x, x * y, x + y, x - y, x * x
    f, g, h, i, j = a + a, b + b + y, c + c, d + d, e + e
    for _ in range(_STEPS):
        a, b, c, d, e = fma(a, y, x), fma(b, y, x), fma(c, y, x), fma(d, y, x), fma(e, y, x)
        f, g, h, i, j = fma(f, y, x), fma(g, y, x), fma(h, y, x), fma(i, y, x), fma(j, y, x)
    return lane_sum(a + b + c + d + e + f + g + h + i + j)


@strict_kernel
def _roots(seed):
    total, x, one = splat(seed, 0), load(seed, 0), splat(seed, 1.1)
    for _ in range(_STEPS):
        total, x = total + sqrt(x), x + one
    return lane_sum(total)


@strict_kernel
def _read(cells):
    low = high = splat(cells, 0)
    for at in range(0, cells.size, 2 * width(cells)):
        low, high = low + load(cells, at), high + load(cells, at + width(cells))
    return lane_sum(low + high)


def _best(call):
    call()
    return timed(call, 0.5)[0]


def _limits():
    """Float64 multiply-adds, square roots, and bytes read from memory, per second on all cores."""
    threads, lanes = thread_count(), VECTOR_BYTES // 8
    seeds, cells = [np.linspace(1, 2, lanes)] * threads, list(np.ones((threads, 1 << 24)))
    return (
        10 * _STEPS * lanes * threads / _best(partial(run, _multiply_add, seeds)),
        _STEPS * lanes * threads / _best(partial(run, _roots, seeds)),
        threads * cells[0].nbytes / _best(partial(run, _read, cells)),
    )


def headline(_):
    products, roots, stream = _limits()
    header("float64 multiply-adds, 10⁹/s", "square roots, 10⁹/s", "reading memory, GB/s")
    row(products / 1e9, roots / 1e9, stream / 1e9)
    print()
    header("job", "bound by", "ms", "ms at the limit", "share of the limit")

    def report(job, bound, call, least):
        seconds = _best(call)
        row(job, bound, 1000 * seconds, 1000 * least, f"{least / seconds:.0%}")

    for n, d in [(20_000, 3), (20_000, 24), (10_000, 200)]:
        pairs = n * (n - 1) / 2
        least, bound = max((pairs / roots, "square roots"), (pairs * d / products, "multiply-adds"))
        call = partial(pt.metrics.silhouette_score, *blobs(n, d, 10, spread=0))
        report(f"silhouette, {n:,} × {d}", bound, call, least)
    for n, d, k, spread in [(1_000_000, 16, 10, 3), (1_000_000, 16, 100, 1)]:
        X = blobs(n, d, k, spread)[0]
        # Any k-means labels every row once. Float32 does twice the multiply-adds of float64.
        least, bound = max(
            (X.nbytes / stream, "memory"), (X.size * k / products / 2, "multiply-adds")
        )
        result = pt.cluster(X, k, "j_w")
        report(f"k-means, {n:,} × {d}, k = {k}", bound, partial(pt.cluster, X, k, "j_w"), least)
        report("its `predict`", bound, partial(result.predict, X), least)


PARTS = {"headline": headline}

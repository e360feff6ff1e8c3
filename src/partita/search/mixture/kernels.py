"""One round of EM, with the rows along the vector lanes.

With ν degrees of freedom a cluster's density is base^-(ν+d)/2, where the base is linear in the
squared distance. ν + d is even, so responsibilities take multiplications and no exponential.
"""

import math
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.blocks.simd import fma, lane_sum, load, maximum, minimum, splat, store, width

#: Rows are padded, with weight 0, to a multiple of this: four of the widest registers.
ROW_MULTIPLE = 32
UNCORRELATED, CORRELATED = range(2)

# In standardised columns. It keeps a covariance invertible when a cluster's rows coincide.
_LEAST_VARIANCE = 1e-6


class State(NamedTuple):
    """A mixture and its rows' places in it. Cluster k is the background."""

    responsibilities: Array  # (k+1, n): each row's weight, shared out among the clusters
    pulls: Array  # (k, n): below 1 for a row in a cluster's tail
    sizes: Array  # (k+1,)
    means: Array  # (k, d)
    covariances: Array  # (k+1, d, d), lower triangles; the last is the pooled one
    whiteners: Array  # (k, d, d), lower triangular
    scales: Array  # (k+1,): the factor of each base
    scratch: Array  # (d+2, n)


@kernel
def em_rounds(
    columns: Array,
    weights: Array,
    background: Array,
    state: State,
    form: int,
    pooling: float,
    ridge: float,
    dof: float,
    rounds: int,
) -> float:
    """Updates `state` and returns the log-likelihood. Infinite `pooling` shares one covariance."""
    d, n = columns.shape
    k = state.means.shape[0]
    power = int(dof + d) // 2
    constant = math.lgamma(power) - math.lgamma(dof / 2) - d / 2 * math.log(dof * math.pi)
    shared = pooling == math.inf
    for _ in range(rounds):
        total = _m_step(columns, state, form, pooling, ridge)
        log_det = 0.0
        for j in range(k):
            if j == 0 or not shared:
                log_det = _inverse_cholesky(state.covariances[j], state.whiteners[j])
            else:
                for a in range(d):
                    for b in range(a + 1):
                        state.whiteners[j, a, b] = state.whiteners[0, a, b]
            log_height = math.log(state.sizes[j] / total) - log_det / 2 + constant
            state.scales[j] = math.exp(-log_height / power)
            _squared_distances(columns, state, j, form, shared)
        state.scales[k] = (max(state.sizes[k], 0.5) / total) ** (-1 / power)
        _e_step(weights, background, state, dof, power)
    likelihood = 0.0
    for i in range(n):
        least, relative = state.scratch[0, i], state.scratch[1, i]
        likelihood += weights[i] * (math.log(relative) - power * math.log(least))
    return likelihood


@kernel
def _m_step(columns: Array, state: State, form: int, pooling: float, ridge: float) -> float:
    """Sizes, means and covariances from the responsibilities. Returns the total weight."""
    responsibilities, pulls, sizes, means, covariances = state[:5]
    d, n = columns.shape
    k = means.shape[0]
    pooled, summed_pulls, masses = covariances[k], state.scratch[1], state.scales
    shared = pooling == math.inf
    total = pooled_mass = 0.0
    for j in range(k + 1):
        size = 1e-9
        for i in range(n):
            size += responsibilities[j, i]
        sizes[j] = size
        total += size
        for a in range(d):
            for b in range(a + 1):
                covariances[j, a, b] = 0.0
    for j in range(k):
        mass = 1e-9
        for i in range(n):
            pulls[j, i] *= responsibilities[j, i]
            mass += pulls[j, i]
            summed_pulls[i] = pulls[j, i] + (summed_pulls[i] if j else 0.0)
        masses[j] = mass
        pooled_mass += mass
        if not shared:
            _add_products(columns, pulls[j], form, state.scratch[0], covariances[j])
        for a in range(d):
            moment = 0.0
            for i in range(n):
                moment += pulls[j, i] * columns[a, i]
            means[j, a] = moment / mass
            for b in range(0 if form == CORRELATED else a, a + 1):
                covariances[j, a, b] -= moment * means[j, b]
                pooled[a, b] += covariances[j, a, b]
    if shared:
        _add_products(columns, summed_pulls, form, state.scratch[0], pooled)
    for j in range(k):
        own = sizes[j] / (sizes[j] + pooling)
        for a in range(d):
            for b in range(a + 1):
                common = pooled[a, b]
                blend = own * covariances[j, a, b] / masses[j] + (1 - own) * common / pooled_mass
                covariances[j, a, b] = blend
            covariances[j, a, a] += ridge + _LEAST_VARIANCE
    return total


@kernel
def _add_products(columns: Array, weights: Array, form: int, weighted: Array, out: Array) -> None:
    d, n = columns.shape
    for a in range(d):
        square = 0.0
        for i in range(n):
            weighted[i] = weights[i] * columns[a, i]
            square += weighted[i] * columns[a, i]
        out[a, a] += square
        for b in range(0, a if form == CORRELATED else 0, 4):
            # Past the diagonal the sums repeat column a, and are dropped.
            b1, b2, b3 = min(b + 1, a), min(b + 2, a), min(b + 3, a)
            s0 = s1 = s2 = s3 = splat(columns, 0)
            for i in range(0, n, width(columns)):
                cells = load(weighted, i)
                s0 = fma(cells, load(columns, b * n + i), s0)
                s1 = fma(cells, load(columns, b1 * n + i), s1)
                s2 = fma(cells, load(columns, b2 * n + i), s2)
                s3 = fma(cells, load(columns, b3 * n + i), s3)
            out[a, b] += lane_sum(s0)
            out[a, b1] += lane_sum(s1) * (b1 < a)
            out[a, b2] += lane_sum(s2) * (b2 < a)
            out[a, b3] += lane_sum(s3) * (b3 < a)


def whiteners_of(covariances: Array) -> tuple[Array, Array]:
    """The inverses of their Cholesky factors, and their log determinants."""
    covariances, whiteners = np.ascontiguousarray(covariances), np.zeros(covariances.shape)
    return whiteners, np.array([*map(_inverse_cholesky, covariances, whiteners)])


@kernel
def _inverse_cholesky(covariance: Array, whitener: Array) -> float:
    """Writes the inverse of the Cholesky factor, a row at a time, and returns log det."""
    log_det = 0.0
    for a in range(covariance.shape[0]):
        residual = covariance[a, a]
        for b in range(a):
            whitener[a, b] = 0.0
        for c in range(a):
            factor = 0.0
            for b in range(c + 1):
                factor += whitener[c, b] * covariance[a, b]
            residual -= factor * factor
            for b in range(c + 1):
                whitener[a, b] -= factor * whitener[c, b]
        residual = max(residual, _LEAST_VARIANCE)
        whitener[a, a] = 1.0
        for b in range(a + 1):
            whitener[a, b] /= math.sqrt(residual)
        log_det += math.log(residual)
    return log_det


@kernel
def _squared_distances(columns: Array, state: State, j: int, form: int, shared: bool) -> None:
    """Writes them to row j of `pulls`. A shared whitening is done once, for the first cluster."""
    d, n = columns.shape
    step, whitener, shifts = width(columns), state.whiteners[j], state.covariances[-1, 0]
    whitened, out = state.scratch[2:], state.pulls[j]
    keep, reuse = shared and form == CORRELATED and j == 0, shared and form == CORRELATED and j > 0
    for a in range(d):
        shift = 0.0
        for b in range(a + 1):
            shift += whitener[a, b] * state.means[j, b]
        shifts[a] = shift
    for i in range(0, n, 4 * step):
        q0 = q1 = q2 = q3 = splat(columns, 0)
        for a in range(d):
            at = a * n + i
            if reuse:
                y0, y1 = load(whitened, at), load(whitened, at + step)
                y2, y3 = load(whitened, at + 2 * step), load(whitened, at + 3 * step)
            else:
                y0 = y1 = y2 = y3 = splat(columns, 0)
                for b in range(0 if form == CORRELATED else a, a + 1):
                    factor, start = splat(columns, whitener[a, b]), b * n + i
                    y0 = fma(factor, load(columns, start), y0)
                    y1 = fma(factor, load(columns, start + step), y1)
                    y2 = fma(factor, load(columns, start + 2 * step), y2)
                    y3 = fma(factor, load(columns, start + 3 * step), y3)
            if keep:
                store(whitened, at, y0)
                store(whitened, at + step, y1)
                store(whitened, at + 2 * step, y2)
                store(whitened, at + 3 * step, y3)
            centre = splat(columns, shifts[a])
            y0, y1, y2, y3 = y0 - centre, y1 - centre, y2 - centre, y3 - centre
            q0, q1, q2, q3 = fma(y0, y0, q0), fma(y1, y1, q1), fma(y2, y2, q2), fma(y3, y3, q3)
        store(out, i, q0)
        store(out, i + step, q1)
        store(out, i + 2 * step, q2)
        store(out, i + 3 * step, q3)


@kernel
def _e_step(weights: Array, background: Array, state: State, dof: float, power: int) -> None:
    """Turns squared distances into responsibilities and pulls.

    Leaves each row's least base, and its density relative to that base's, in `scratch`.
    """
    responsibilities, pulls = state.responsibilities, state.pulls
    k, n = pulls.shape
    one, per_dof = splat(weights, 1), splat(weights, 1 / dof)
    least_ratio = splat(weights, 10 ** (-100 / power))  # Subnormal numbers are slow.
    for i in range(0, n, width(weights)):
        least = load(background, i) * splat(weights, state.scales[k])
        store(responsibilities, k * n + i, one / least)
        for j in range(k):
            stretch = fma(load(pulls, j * n + i), per_dof, one)
            pull = one / stretch
            store(pulls, j * n + i, pull)
            store(responsibilities, j * n + i, pull * splat(weights, 1 / state.scales[j]))
            least = minimum(least, stretch * splat(weights, state.scales[j]))
        total = splat(weights, 0)
        for j in range(k + 1):
            square, density = maximum(least * load(responsibilities, j * n + i), least_ratio), one
            exponent = power
            while exponent > 1:
                if exponent & 1:
                    density *= square
                square *= square
                exponent >>= 1
            store(responsibilities, j * n + i, density * square)
            total += density * square
        store(state.scratch, i, least)
        store(state.scratch, n + i, total)
        share = load(weights, i) / total
        for j in range(k + 1):
            store(responsibilities, j * n + i, load(responsibilities, j * n + i) * share)

"""Generated clusters in two and three columns: blobs, curves, rings and slabs, some in clutter."""

import numpy as np

NOISE = -1


def _joined(parts):
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _sizes(rng, n, k):
    shares = rng.uniform(1, rng.choice([1.2, 3, 10]), k)
    return np.maximum((n * shares / shares.sum()).astype(int), 15)


def _turn(rng, d):
    return np.linalg.qr(rng.normal(size=(d, d)))[0]


def _packed(rng, draw, sizes, gap, d):
    """Places each part as near to the middle as it can lie `gap` away from the others."""
    from scipy.spatial import KDTree

    parts = []
    for size in sizes:
        outline, rows = draw(size)
        tree, reach = KDTree(np.vstack([o for o, _ in parts])) if parts else None, 0.0
        while tree and tree.query(outline + (shift := reach * _turn(rng, d)[0]))[0].min() < gap:
            reach += gap / 20
        parts.append((outline + shift, rows + shift) if tree else (outline, rows))
    return _joined([rows for _, rows in parts])


def blobs(rng, n):
    k, d = int(np.exp(rng.uniform(np.log(2), np.log(70)))), rng.choice([2, 2, 3])
    stretch, unlike = rng.choice([0, 0.3]), rng.choice([0, 0.25])

    def draw(size):
        widths = np.exp(stretch * rng.normal(size=d) + unlike * rng.normal())
        return np.zeros((1, d)), rng.normal(size=(size, d)) * widths @ _turn(rng, d)

    return _packed(rng, draw, _sizes(rng, max(n, 40 * k), k), rng.uniform(4.2, 8), d)


def ellipses(rng, n):
    d = rng.choice([2, 2, 3])

    def draw(size):
        widths, turn = np.exp(rng.normal(0, 0.3, d)), _turn(rng, d)
        widths[0] *= rng.uniform(1, 6)
        spine = np.linspace(-1.5, 1.5, 9)[:, None] * (widths[0] - 1) * turn[0]
        return spine, rng.normal(size=(size, d)) * widths @ turn

    return _packed(rng, draw, _sizes(rng, n, rng.integers(2, 9)), rng.uniform(4, 8), d)


def worms(rng, n):
    d, k = rng.choice([2, 2, 2, 3]), rng.integers(2, 8)
    length = min(rng.uniform(15, 60), n / k / 4)

    def draw(size):
        angles = np.cumsum(rng.normal(rng.normal(0, 0.06), 0.08, (60, 2)), axis=0)
        steps = np.c_[np.cos(angles[:, 0]), np.sin(angles[:, 0]), np.sin(angles[:, 1])][:, :d]
        spine = np.cumsum(steps, axis=0) @ _turn(rng, d) * length * size * k / n / 60
        spine -= spine.mean(axis=0)
        return spine, spine[rng.integers(60, size=size)] + rng.normal(size=(size, d))

    return _packed(rng, draw, _sizes(rng, n, k), rng.uniform(5.5, 10), d)


def slabs(rng, n):
    """Evenly filled rectangles, discs and corners."""
    k = rng.integers(2, 9)

    def draw(size):
        rows = rng.uniform(-1, 1, (4 * size, 2))
        kept = [np.ones(len(rows), bool), (rows**2).sum(axis=1) < 1, rows.min(axis=1) < -0.3]
        rows, aspect = rows[kept[rng.integers(3)]][:size], np.exp(rng.normal(0, 0.4))
        rows = rows * [aspect, 1 / aspect] @ _turn(rng, 2) * size**0.5 * rng.uniform(0.4, 0.6)
        return rows[:: 1 + size // 400], rows

    return _packed(rng, draw, _sizes(rng, n, k), rng.uniform(2.5, 6), 2)


def rings(rng, n):
    k, d = rng.integers(2, 5), rng.choice([2, 2, 3])
    radii = np.arange(k) + rng.choice([0, 0.7])
    sizes = (n * (radii + 1) ** (d - 1) / ((radii + 1) ** (d - 1)).sum()).astype(int) + 30
    width, parts = rng.uniform(0.04, 0.15), []
    for radius, size in zip(radii, sizes, strict=True):
        rays = rng.normal(size=(size * (d - 1), d))
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        parts.append(radius * rays + width * rng.normal(size=rays.shape))
    return _joined(parts)


def spirals(rng, n):
    k, turns = rng.integers(2, 5), rng.uniform(0.5, min(2.2, 0.5 + n / 800))
    classes = rng.integers(k, size=n)
    along = np.sqrt(rng.uniform(0.3**2, (0.3 + turns) ** 2, n))
    angles = 2 * np.pi * (along + classes / k)
    rows = along[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    return rows + rng.uniform(0.04, 0.13) / k * rng.normal(size=(n, 2)), classes


def moons(rng, n):
    classes, angles = 1 * (rng.random(n) < rng.uniform(0.25, 0.5)), rng.uniform(0, np.pi, n)
    rows = np.c_[np.cos(angles), np.sin(angles)]
    rows[classes == 1] = [1, 0.5] - rows[classes == 1]
    return rows + rng.uniform(0.04, 0.12) * rng.normal(size=(n, 2)), classes


def in_clutter(rng, n):
    rows, classes = [worms, slabs, ellipses, moons, rings, blobs][rng.integers(6)](rng, n)
    size = int(len(rows) * rng.uniform(0.02, 0.15)), rows.shape[1]
    margin = rng.uniform(0, 0.4) * np.ptp(rows, axis=0)
    clutter = rng.uniform(rows.min(axis=0) - margin, rows.max(axis=0) + margin, size)
    return np.vstack([rows, clutter]), np.append(classes, np.full(len(clutter), NOISE))


KINDS = [
    blobs,
    blobs,
    ellipses,
    worms,
    slabs,
    rings,
    spirals,
    moons,
    in_clutter,
    in_clutter,
    in_clutter,
]


def _arc(rng, n, turn, peaked=False):
    angles = turn * (rng.beta(3, 3, n) if peaked else rng.random(n))
    return np.c_[np.cos(angles), np.sin(angles)] + rng.uniform(0.02, 0.12) * rng.normal(size=(n, 2))


def _sheet(rng, n, rolled):
    along = 3 * np.pi * rng.random(n)
    if rolled:
        along += 1.5 * np.pi
        curve = np.c_[along * np.cos(along), along * np.sin(along)] / 10
    else:
        along -= 1.5 * np.pi
        curve = np.c_[np.sin(along), np.sign(along) * (np.cos(along) - 1)]
    return np.c_[curve, 2 * rng.random(n)] + rng.uniform(0, 0.05) * rng.normal(size=(n, 3))


def _banana(rng, n):
    rows = rng.normal(size=(n, 2))
    return np.c_[rows[:, 0], rng.uniform(0.15, 0.5) * rows[:, 1] + 0.5 * rows[:, 0] ** 2]


#: One population each, though no ellipse describes it.
ONE_SHAPE = {
    "ring": lambda rng, n: _arc(rng, n, 2 * np.pi),
    "arc": lambda rng, n: _arc(rng, n, rng.uniform(2, 5)),
    "arc, thin at the ends": lambda rng, n: _arc(rng, n, rng.uniform(3, 5), peaked=True),
    "banana": _banana,
    "S-shaped sheet": lambda rng, n: _sheet(rng, n, rolled=False),
    "rolled sheet": lambda rng, n: _sheet(rng, n, rolled=True),
}

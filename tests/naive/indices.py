"""Internal and external indices, straight from their definitions, on a full distance matrix."""

import math
from itertools import combinations, permutations

import numpy as np
from numpy.linalg import det, inv, norm
from scipy.spatial.distance import cdist
from scipy.stats import hypergeom


def scatter_sums(X, labels):
    """Each W_j, and W, B and T."""
    groups = [X[labels == c] for c in np.unique(labels)]
    each = [(g - g.mean(0)).T @ (g - g.mean(0)) for g in groups]
    B = sum(len(g) * np.outer(g.mean(0) - X.mean(0), g.mean(0) - X.mean(0)) for g in groups)
    return each, sum(each), B, (X - X.mean(0)).T @ (X - X.mean(0))


def on_scatter(X, labels):
    each, W, B, T = scatter_sums(X, labels)
    n, k, sizes = len(X), len(each), np.bincount(labels)
    shares = np.diag(B) / np.diag(T)
    return {
        "j_w": np.trace(W),
        "j_b": sum(norm(X[labels == c].mean(0) - X.mean(0)) ** 2 for c in range(k)),
        "j1": np.trace(inv(W) @ B),
        "j2": np.trace(inv(W) @ T),
        "j3": det(inv(W) @ T),
        "j4": det(W) / det(T),
        "j5": np.trace(inv(T) @ W),
        "j6": det(inv(T) @ W),
        "log_det_ratio": n * np.log(det(T) / det(W)),
        "ksq_detw": k * k * det(W),
        "scott_symons": sizes @ np.log([det(w / s) for w, s in zip(each, sizes, strict=True)]),
        "banfeld_raftery": sizes @ np.log([*map(np.trace, each)] / sizes),
        "calinski_harabasz": np.trace(B) / (k - 1) / (np.trace(W) / (n - k)),
        "log_ss_ratio": np.log(np.trace(B) / np.trace(W)),
        "ball": np.trace(W) / k,
        "ball_hall": np.mean([*map(np.trace, each)] / sizes),
        "trace_cov_w": np.trace(W) / (n - k),
        "ratkowsky_lance": np.sqrt(shares.mean() / k),
        "ratkowsky": np.sqrt(shares).mean() / np.sqrt(k),
        "size_entropy": -(sizes / n) @ np.log(sizes / n),
    }


def _width(a, b, alone):
    return 0.0 if alone or a == b else (b - a) / max(a, b)


def _to_prototypes(table, labels):
    sizes = np.bincount(labels)
    pairs = zip(table, labels, strict=True)
    return np.mean([_width(row[c], np.delete(row, c).min(), sizes[c] == 1) for row, c in pairs])


def on_centres(X, labels):
    n, sizes = len(X), np.bincount(labels)
    k, groups = len(sizes), [X[labels == c] for c in range(len(sizes))]
    means = np.array([g.mean(0) for g in groups])
    table, gaps = cdist(X, means), cdist(means, means)
    e = table[range(n), labels]
    f = np.where(labels[:, None] == np.arange(k), np.inf, table).min(1)
    apart = gaps[np.triu_indices(k, 1)]
    norms = np.array([norm(g.var(0)) for g in groups])
    scat, sigma = norms.mean() / norm(X.var(0)), np.sqrt(norms.sum()) / k

    def overlap(s):
        return np.mean(
            [max((s[j] + s[i]) / gaps[j, i] for i in range(k) if i != j) for j in range(k)]
        )

    def density_ratio(j, i):
        both = np.vstack([groups[j], groups[i]])
        near = (cdist([(means[j] + means[i]) / 2, means[j], means[i]], both) <= sigma).sum(1)
        return near[0] / near[1:].max() if near[1:].any() else 0

    between = np.triu_indices(n, 1)
    return {
        "davies_bouldin": overlap(np.bincount(labels, e) / sizes),
        "davies_bouldin_rms": overlap(np.sqrt(np.bincount(labels, e**2) / sizes)),
        "ray_turi": (e**2).mean() / apart.min() ** 2,
        "pbm": (norm(X - X.mean(0), axis=1).sum() * apart.max() / k / e.sum()) ** 2,
        "d_index": e.mean(),
        "wemmert_gancarski": np.maximum(0, sizes - np.bincount(labels, e / f)).sum() / n,
        "simplified_silhouette": _to_prototypes(table, labels),
        "sd_scat": scat,
        "sd_dis": apart.max() / apart.min() * (1 / gaps.sum(1)).sum(),
        "s_dbw": scat + np.mean([density_ratio(*pair) for pair in combinations(range(k), 2)]),
        "gdi43": apart.min() / (2 * np.bincount(labels, e) / sizes).max(),
        "hubert_gamma": np.corrcoef(cdist(X, X)[between], gaps[labels][:, labels][between])[0, 1],
    }


def silhouette_widths(D, labels):
    sizes, widths = np.bincount(labels), []
    for row, c in zip(D, labels, strict=True):
        sums = np.bincount(labels, row)
        a, b = sums[c] / max(sizes[c] - 1, 1), np.delete(sums / sizes, c).min()
        widths.append(_width(a, b, sizes[c] == 1))
    return np.array(widths)


def on_pairs(D, labels):
    n, sizes = len(D), np.bincount(labels)
    members = [np.flatnonzero(labels == c) for c in range(len(sizes))]
    same, upper = labels[:, None] == labels, np.triu_indices(n, 1)
    every, inside = D[upper], same[upper]
    within, between = every[inside], np.sort(every[~inside])
    plus = (len(between) - between.searchsorted(within * (1 + 1e-12), "right")).sum()
    minus = (between * (1 + 1e-12)).searchsorted(within).sum()
    low, high = np.sort(every)[: len(within)].sum(), np.sort(every)[-len(within) :].sum()
    own = [D[np.ix_(m, m)] for m in members]
    across = [D[np.ix_(a, b)] for a, b in combinations(members, 2)]
    diameters = np.array([block.sum() / max(len(block) * (len(block) - 1), 1) for block in own])
    sums = [block.sum(1) for block in own]
    medoids = [m[(s <= s.min() * (1 + 1e-12)).argmax()] for m, s in zip(members, sums, strict=True)]
    widths, pairs_of_pairs = silhouette_widths(D, labels), math.comb(len(every), 2)
    average_within = diameters @ sizes / sizes[sizes > 1].sum()
    return {
        f"gdi{p}{q}": min(map(separation, across)) / diameter
        for p, separation in enumerate([np.min, np.max, np.mean], 1)
        for q, diameter in enumerate([within.max(), diameters.max()], 1)
    } | {
        "silhouette": widths.mean(),
        "silhouette_w": (np.bincount(labels, widths) / sizes).mean(),
        "medoid_silhouette": _to_prototypes(D[:, medoids], labels),
        "min_separation": between.min(),
        "max_diameter": within.max(),
        "average_within": average_within,
        "average_between": between.mean(),
        "wb_ratio": average_within / between.mean(),
        "mcclain_rao": within.mean() / between.mean(),
        "point_biserial": np.corrcoef(every, ~inside)[0, 1],
        "separation_index": np.sort(np.where(same, np.inf, D).min(1))[: max(1, n // 10)].mean(),
        "c_index": (within.sum() - low) / (high - low),
        "gamma": (plus - minus) / (plus + minus),
        "g_plus": minus / pairs_of_pairs,
        "tau": (plus - minus) / math.sqrt(len(within) * len(between) * pairs_of_pairs),
    }


def _kruskal(reach, D):
    i, j = np.triu_indices(len(D), 1)
    group, edges = np.arange(len(D)), []
    for at in np.lexsort((j, i, D[i, j], reach[i, j])):
        if group[i[at]] != group[j[at]]:
            group[group == group[i[at]]] = group[j[at]]
            edges.append((i[at], j[at]))
            if len(edges) == len(D) - 1:
                break
    return np.array(edges)


def dbcv(D, labels, d):
    members = [m for c in np.unique(labels) if len(m := np.flatnonzero(labels == c)) > 1]
    core = np.zeros(len(D))
    for m in members:
        for row in m:
            others = D[row, m][D[row, m] > 0]
            core[row] = ((others**-d).sum() / (len(m) - 1)) ** (-1 / d) if len(others) else 0
    reach = np.maximum(D, np.maximum.outer(core, core))
    inner, sparseness = [], []
    for m in members:
        edges = m[_kruskal(reach[np.ix_(m, m)], D[np.ix_(m, m)])]
        inner.append([row for row in m if (edges == row).sum() >= 2] or list(m))
        joining = edges[np.isin(edges, inner[-1]).all(1)]
        sparseness.append(max(reach[a, b] for a, b in (joining if len(joining) else edges)))
    total = 0
    for m, own, thin in zip(members, inner, sparseness, strict=True):
        apart = min(reach[np.ix_(own, other)].min() for other in inner if other is not own)
        total += len(m) * _width(thin, apart, False)
    return total / len(D)


def on_neighbours(D, labels):
    others = D + np.diag(np.full(len(D), np.inf))
    near = others <= np.sort(others)[:, 24:25] * (1 + 1e-12)
    same = labels[:, None] == labels
    closest = np.sort(D[near & ~same])[:15]
    weights = np.exp(-(np.arange(len(closest)) ** 2) / 50)
    blocks = [D[np.ix_(labels == c, labels == c)] for c in np.unique(labels)]
    return {
        "wcnn": ((near & same).sum(1) / near.sum(1)).mean(),
        "dunn_owa": np.average(closest, weights=weights) if len(closest) else np.inf,
        "widest_gap": max(b[i, j] for b in blocks for i, j in _kruskal(b, b)),
    }


def external(first, second):
    """For codes from 0 with no gaps, and few clusters."""
    n, upper = len(first), np.triu_indices(len(first), 1)
    x, y = ((codes[:, None] == codes)[upper] for codes in (first, second))
    yy, yn, ny, nn = (int(cell.sum()) for cell in (x & y, x & ~y, ~x & y, ~x & ~y))
    a, b = np.bincount(first), np.bincount(second)
    table = np.zeros((len(a), len(b)))
    np.add.at(table, (first, second), 1)
    cells = [(i, j) for i in range(len(a)) for j in range(len(b))]

    def term(count, i, j):
        return count / n * np.log(n * count / a[i] / b[j]) if count else 0

    def match(gains):
        gains = gains if len(a) <= len(b) else gains.T
        rows, columns = map(range, gains.shape)
        return max(gains[rows, chosen].sum() for chosen in permutations(columns, len(rows)))

    information = sum(term(table[i, j], i, j) for i, j in cells)
    counts = np.arange(n + 1)
    by_chance = sum(
        hypergeom.pmf(counts, n, a[i], b[j]) @ [term(count, i, j) for count in counts]
        for i, j in cells
    )
    h_a, h_b = (-(sizes / n) @ np.log(sizes / n) for sizes in (a, b))
    chance = x.sum() * y.sum() / len(x)
    shared = sum(map(min, sorted(a, reverse=True), sorted(b, reverse=True))) / n
    overlap = match(table / np.maximum.outer(a, b))
    return {
        "rand": (x == y).mean(),
        "adjusted_rand": (yy - chance) / ((x.sum() + y.sum()) / 2 - chance),
        "pair_precision": x[y].mean(),
        "pair_recall": y[x].mean(),
        "fowlkes_mallows": yy / np.sqrt(x.sum() * y.sum()),
        "czekanowski_dice": 2 * yy / (x.sum() + y.sum()),
        "kulczynski": (x[y].mean() + y[x].mean()) / 2,
        "jaccard": yy / (x | y).sum(),
        "hubert": np.corrcoef(x, y)[0, 1],
        "mcnemar": (yn - ny) / np.sqrt(yn + ny),
        "rogers_tanimoto": (yy + nn) / (yy + nn + 2 * (yn + ny)),
        "russel_rao": yy / len(x),
        "sokal_sneath1": yy / (yy + 2 * (yn + ny)),
        "sokal_sneath2": (yy + nn) / (yy + nn + (yn + ny) / 2),
        "mutual_info": information,
        "normalized_mutual_info": 2 * information / (h_a + h_b),
        "adjusted_mutual_info": (information - by_chance) / ((h_a + h_b) / 2 - by_chance),
        "homogeneity": information / h_a,
        "completeness": information / h_b,
        "variation_of_information": h_a + h_b - 2 * information,
        "purity": table.max(0).sum() / n,
        "matched_accuracy": match(table) / n,
        "normalized_clustering_accuracy": (match(table / a[:, None]) - 1) / (len(a) - 1),
        "pair_sets_index": max(0, (overlap - shared) / (max(table.shape) - shared)),
    }

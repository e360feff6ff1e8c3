"""What lies between each cluster and its closest rival, and how well Gaussians describe them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.pool import run
from partita.selection.auto.survey import Survey
from partita.summaries.likelihood import bic
from partita.summaries.proximity.graph import FEW_COLUMNS, Graph
from partita.summaries.proximity.knn import intrinsic_dimension

#: The signs that a border is real, in the order of the columns of `Borders.signs`.
SIGNS = ("link", "contact", "thinness", "contrast", "dip", "dip_surety", "separation", "share")
_ROWS, _ROWS_PER_CLUSTER = 1500, 40
_BINS = 40
_SIZE, _VOLUME, _DENSITY, _LINK, _CONTACT, _BORDER_DENSITY = range(6)


class Borders(NamedTuple):
    """Of several partitions. `starts` says where each one's clusters begin in the first three."""

    signs: Array
    shares: Array
    rivals: Array
    starts: Array
    #: For each partition: the penalised log-likelihood per row of Gaussian clusters with one shape,
    tied: Array
    #: and with shapes of their own.
    full: Array

    def sign(self, name: str) -> Array:
        return self.signs[:, SIGNS.index(name)]

    def by_partition(self, by_cluster: Array) -> Array:
        """Means over each partition's clusters, by their sizes."""
        return np.add.reduceat(by_cluster * self.shares, self.starts)


class _Clusters(NamedTuple):
    #: A line for each of `_SIZE` to `_BORDER_DENSITY`.
    facts: Array
    rivals: Array
    sizes: Array
    means: Array
    scatters: Array


def borders_of(survey: Survey, labellings: Sequence[Array]) -> Borders:
    """Labellings are of the survey's rows, and have no empty cluster."""
    main, ks = survey.main, np.array([labels.max() + 1 for labels in labellings])
    graph, distances = main.graph(wide=True), main.knn.distances
    distances = np.maximum(distances, 1e-9 * distances.max() or 1)
    # Means of these are set by the dense rows, so that clutter around a border does not thin it.
    densities = frozen(distances.mean(axis=1) ** -2.0)
    dimension = intrinsic_dimension(distances, main.view.d)  # It turns them into true densities.
    size = max(_ROWS, _ROWS_PER_CLUSTER * int(ks.max()))
    cells = main.cells if main.view.d <= FEW_COLUMNS else survey.for_mixtures[0].cells[:size]
    weights, (n, d) = frozen(main.weights / main.weights.mean()), cells.shape
    labellings = [frozen(labels, np.int32) for labels in labellings]

    def summed(at: int) -> _Clusters:
        k = ks[at]
        found = _Clusters(
            np.zeros((k, 6)),
            np.empty(k, np.intp),
            np.zeros(k),
            np.zeros((k, d)),
            np.zeros((k, d, d)),
        )
        _add_rows(cells, weights, labellings[at], found)
        _add_edges(graph, weights, densities, labellings[at], np.zeros((k, k, 3)), found)
        return found

    parts = run(summed, range(len(ks)))
    facts, rivals, sizes, means, scatters = map(np.concatenate, zip(*parts, strict=True))
    starts, total = np.cumsum(ks) - ks, weights[:n].sum()
    own, others = np.repeat(np.arange(len(ks)), ks), rivals + np.repeat(starts, ks)
    pooled = np.add.reduceat(scatters, starts) / total + 1e-4 * np.eye(d)
    covariances = (scatters + (d + 2) * pooled[own]) / (sizes + d + 2)[:, None, None]
    shifts = means[others] - means
    axes = np.linalg.solve(covariances + covariances[others], shifts[..., None])
    widths = sum(
        np.sqrt(axes.mT @ each @ axes)[:, 0, 0] for each in (covariances, covariances[others])
    )
    axes = np.ascontiguousarray(axes[..., 0])
    lengths = np.maximum(np.einsum("ja,ja->j", axes, shifts), 1e-12)
    axes /= lengths[:, None]

    def dips(at: int) -> Array:
        found, some = np.zeros((ks[at], 2)), slice(starts[at], starts[at] + ks[at])
        members = np.argsort(labellings[at][:n].astype(np.uint16), kind="stable")
        ends = np.append(0, np.cumsum(np.bincount(labellings[at][:n], minlength=ks[at])))
        _dips(cells, members, ends, parts[at], axes[some], np.empty((2, _BINS)), found)
        return found

    dip, surety = np.concatenate(run(dips, range(len(ks)))).T
    shares, link = facts[:, _SIZE] / survey.n, facts[:, _LINK]
    inside = dimension / 2 * np.log(facts[:, _DENSITY])
    between = dimension / 2 * np.log((facts[:, _BORDER_DENSITY] + 1e-300) / np.maximum(link, 1e-12))
    signs = {
        "link": np.log(link / graph.volumes.mean() + 0.05),
        "contact": np.log(facts[:, _CONTACT] + 5),
        "thinness": np.where(
            link > 0, np.clip(np.minimum(inside, inside[others]) - between, -1, 2), 1
        ),
        "contrast": np.minimum(np.abs(inside - inside[others]), 3),
        "dip": np.minimum(dip, 2),
        "dip_surety": np.minimum(surety, 5),
        "separation": np.log(np.clip(2 * lengths / np.maximum(widths, 1e-9), 2.5, 8)),
        "share": np.log(np.minimum(shares, shares[others])),
    }
    labelling = np.add.reduceat(shares * np.log(shares), starts)
    price = -bic(0, d + 1, n) * ks / n
    spreads = np.add.reduceat(sizes * np.linalg.slogdet(covariances)[1], starts) / total
    return Borders(
        np.column_stack([signs[name] for name in SIGNS]),
        shares,
        rivals,
        starts,
        labelling - np.linalg.slogdet(pooled)[1] / 2 - price,
        labelling - spreads / 2 - price * (d + 2) / 4,
    )


@kernel
def _add_rows(cells: Array, weights: Array, labels: Array, found: _Clusters) -> None:
    sizes, means, scatters, (n, d) = found.sizes, found.means, found.scatters, cells.shape
    for row in range(n):
        j = np.uintp(labels[row])
        sizes[j] += weights[row]
        for a in range(d):
            weighted = weights[row] * cells[row, a]
            means[j, a] += weighted
            for b in range(d):
                scatters[j, a, b] += weighted * cells[row, b]
    for cluster in range(len(sizes)):
        for a in range(d):
            means[cluster, a] /= max(sizes[cluster], 1e-300)
        for a in range(d):
            for b in range(d):
                scatters[cluster, a, b] -= sizes[cluster] * means[cluster, a] * means[cluster, b]


@kernel
def _add_edges(
    graph: Graph, weights: Array, densities: Array, labels: Array, between: Array, found: _Clusters
) -> None:
    """A cluster's rival has the strongest link to it or, if none has any, the nearest mean."""
    facts, means, starts, ends = found.facts, found.means, graph.starts, graph.ends
    for row in range(len(labels)):
        own, foreign = labels[row], 0
        facts[own, _SIZE] += weights[row]
        facts[own, _VOLUME] += graph.volumes[row]
        facts[own, _DENSITY] += weights[row] * densities[row]
        for edge in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            foreign |= labels[np.uintp(ends[edge])] ^ own
        for edge in range(starts[row], starts[row + 1] if foreign else 0):
            other, weight = labels[ends[edge]], graph.weights[edge]
            between[own, other, 0] += weight
            between[own, other, 1] += 1
            between[own, other, 2] += weight * np.sqrt(densities[row] * densities[ends[edge]])
    for j in range(len(facts)):
        best, found.rivals[j] = -np.inf, j
        for rival in range(len(facts)):
            closeness = between[j, rival, 0] / np.sqrt(
                min(facts[j, _VOLUME], facts[rival, _VOLUME])
            )
            for a in range(means.shape[1] if closeness == 0 else 0):
                closeness -= (means[j, a] - means[rival, a]) ** 2
            if rival != j and closeness > best:
                best, found.rivals[j] = closeness, rival
        facts[j, _DENSITY] /= facts[j, _SIZE]
        for fact in range(3):
            facts[j, _LINK + fact] = between[j, found.rivals[j], fact]


@kernel
def _dips(
    cells: Array,
    members: Array,
    ends: Array,
    found: _Clusters,
    axes: Array,
    bins: Array,
    dips: Array,
) -> None:
    """Along the axis that best parts two clusters: the deepest valley of their rows' histogram,
    as a log ratio of counts and as a difference of their roots."""
    for j in range(len(axes)):
        for at in range(_BINS):
            bins[0, at] = 0.0
        for cluster in (j, found.rivals[j]):
            for member in range(ends[cluster], ends[cluster + 1]):
                place, row = 0.5, np.uintp(members[member])
                for a in range(cells.shape[1]):
                    place += (cells[row, a] - found.means[j, a]) * axes[j, a]
                if 0 <= place < 2:
                    bins[0, int(place * _BINS / 2)] += 1
        counts, smooth = bins[0], bins[1]
        for at in range(2, _BINS - 2):
            smooth[at] = counts[at - 1] + counts[at] + counts[at + 1]
            smooth[at] += (counts[at - 2] + counts[at + 2]) / 2
        for at in range(_BINS // 4, 3 * _BINS // 4):
            before = after = 0.0
            for other in range(2, _BINS - 2):
                before = max(before, smooth[other] * (other <= at))
                after = max(after, smooth[other] * (other >= at))
            peak = min(before, after)
            dips[j, 0] = max(dips[j, 0], np.log((peak + 3) / (smooth[at] + 3)))
            dips[j, 1] = max(dips[j, 1], np.sqrt(peak) - np.sqrt(smooth[at]))

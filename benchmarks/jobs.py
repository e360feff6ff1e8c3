"""Every public call, with the peers that do the same job and a way to compare the answers."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.cluster import HDBSCAN, KMeans, SpectralClustering
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.metrics.pairwise import haversine_distances
from sklearn.mixture import GaussianMixture

import partita as pt
from benchmarks.harness import peer

_EXTERNAL = [
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "completeness_score",
    "contingency_matrix",
    "fowlkes_mallows_score",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "rand_score",
    "v_measure_score",
]


class Table(NamedTuple):
    """Rows in some container, their true classes, and another labelling."""

    X: Any
    truth: Any
    labels: Any
    k: int

    def head(self, n: int) -> "Table":
        return Table(self.X[:n], self.truth[:n], self.labels[:n], self.k)


def difference(_: Table, ours: Any, theirs: Any) -> str:
    ours, theirs = (np.atleast_1d(np.asarray(answer))[:2000] for answer in (ours, theirs))
    return f"differ by {np.abs(ours - theirs).max() / np.abs(theirs).max():.0e}"


def by_index(name: str, table: Table, ours: Any, theirs: Any) -> str:
    found, other = (pt.score(table.X, labels, name)[name] for labels in (ours, theirs))
    return f"{name} {100 * (found / other - 1):+.2f}%"


def by_truth(table: Table, ours: Any, theirs: Any) -> str:
    found, other = (pt.metrics.adjusted_rand_score(table.truth, each) for each in (ours, theirs))
    return f"ARI {found:.2f}, peer {other:.2f}"


def side_by_side(name: str, _: Table, ours: Any, theirs: Any) -> str:
    return f"{name} {ours:.4g}, peer {theirs:.4g}"


class Job(NamedTuple):
    name: str
    ours: Callable[[Table], Any]
    peers: dict[str, Callable[[Table], Any]]
    judge: Callable[[Table, Any, Any], str] = difference
    #: The peers get at most this many rows. Their time is scaled by the ratio of rows to `power`.
    peer_rows: float = math.inf
    power: int = 1


def _same_call(name: str, *fields: str, **options: Any) -> Job:
    def call(module: Any, table: Table) -> Any:
        return getattr(module, name)(*(getattr(table, field) for field in fields), **options)

    title = ", ".join([name, *options.values()])
    return Job(title, partial(call, pt.metrics), {"scikit-learn": partial(call, metrics.cluster)})


def external(table: Table) -> Iterator[Job]:
    for name in _EXTERNAL:
        yield _same_call(name, "truth", "labels")._replace(peer_rows=50_000)
    cells, n = pt.metrics.contingency_matrix(table.truth, table.labels, sparse=True), len(table.X)
    yield Job(
        "expected_mutual_information",
        lambda _: pt.metrics.expected_mutual_information(cells, n),
        {"scikit-learn": lambda _: metrics.cluster.expected_mutual_information(cells, n)},
    )
    yield Job(
        "compare",
        lambda t: pt.compare(t.truth, t.labels, "adjusted_rand")["adjusted_rand"],
        {"scikit-learn": lambda t: metrics.adjusted_rand_score(t.truth, t.labels)},
        peer_rows=50_000,
    )


def internal(table: Table) -> Iterator[Job]:
    n, d = table.X.shape
    for name in ("calinski_harabasz_score", "davies_bouldin_score"):
        yield _same_call(name, "X", "truth")._replace(peer_rows=200_000)
    quadratic = {"peer_rows": 5000, "power": 2}
    if n <= 20_000:
        yield _same_call("silhouette_samples", "X", "truth")._replace(**quadratic)
        yield _same_call("silhouette_score", "X", "truth", metric="cosine")._replace(**quadratic)
    names = ["calinski_harabasz", "davies_bouldin"]
    scorers = [getattr(metrics, f"{name}_score") for name in names]
    yield Job(
        "score, two indices",
        lambda t: list(pt.score(t.X, t.truth, names).values()),
        {"scikit-learn": lambda t: [scorer(t.X, t.truth) for scorer in scorers]},
        peer_rows=200_000,
    )
    if n > 2 * d:
        analysis = LinearDiscriminantAnalysis(solver="eigen", store_covariance=True)
        yield Job(
            "scatter",
            lambda t: pt.scatter(t.X, t.truth).within,
            {"scikit-learn": lambda t: analysis.fit(t.X, t.truth).covariance_},
            peer_rows=200_000,
        )


def distances(table: Table) -> Iterator[Job]:
    n, d = table.X.shape
    Y = table.X[-min(n, 1000, 10_000_000 // n) :]
    for metric in ("euclidean", "cosine", "cityblock"):
        peers = {"scikit-learn": lambda t, m=metric: metrics.pairwise_distances(t.X, Y, m)}
        if d < 100:
            peers["SciPy"] = lambda t, m=metric: cdist(t.X, Y, m)
        yield Job(f"pairwise, {metric}", lambda t, m=metric: pt.pairwise(t.X, Y, m), peers)
    yield Job(
        "similarity",
        lambda t: pt.similarity(t.X, Y),
        {"scikit-learn": lambda t: metrics.pairwise.cosine_similarity(t.X, Y)},
    )
    members = table.X[-min(n // 2, 1000, 100_000_000 // n) :]
    nearest = {"scikit-learn": lambda t: metrics.pairwise_distances_argmin_min(t.X, members)[1]}
    if d <= 10:
        nearest["SciPy"] = lambda t: KDTree(members).query(t.X, workers=-1)[0]
    yield Job("point_to_set, min", lambda t: pt.point_to_set(t.X, members, "min"), nearest)
    means = {"scikit-learn": lambda t: metrics.pairwise_distances(t.X, members).mean()}
    if d < 100:
        means["SciPy"] = lambda t: cdist(t.X, members).mean()
    average = partial(pt.between_sets, B=members, method="average")
    yield Job("between_sets, average", lambda t: average(t.X), means, peer_rows=100_000)


def hierarchies(table: Table) -> Iterator[Job]:
    n, d = table.X.shape
    if n > 20_000:
        return
    X, fastcluster = table.X[: 4000 if d < 100 else 2000], peer("fastcluster")
    for method in ("single", "average", "ward"):
        builders = {"fastcluster": fastcluster.linkage}
        if method != "average" and d < 100:
            builders["fastcluster, vector"] = fastcluster.linkage_vector
        if n <= 200:
            builders["SciPy"] = hierarchy.linkage
        yield Job(
            f"linkage, {method}" + (f", {len(X):,} of the rows" if len(X) < n else ""),
            lambda _, m=method: pt.linkage(X, m)[:, 2],
            {name: lambda _, m=method, b=build: b(X, m)[:, 2] for name, build in builders.items()},
        )


def _labels(kind: Any, table: Table, **options: Any) -> Any:
    return kind(table.k, random_state=0, **options).fit(table.X).labels_


def _applied(model: Any, method: str, table: Table) -> Any:
    return getattr(model, method)(table.X)


def k_means(table: Table) -> Iterator[Job]:
    kinds = {"scikit-learn": KMeans, "intelex": peer("sklearnex.cluster").KMeans}
    for starts in (1, 10):
        yield Job(
            f"KMeans.fit, n_init={starts}",
            partial(_labels, pt.KMeans, n_init=starts),
            {name: partial(_labels, kind, n_init=starts) for name, kind in kinds.items()},
            partial(by_index, "j_w"),
            peer_rows=math.inf if starts == 1 else 1_000_000 // table.X.shape[1],
        )
    some = table.X[:5000]
    centres = KMeans(table.k, random_state=0).fit(some).cluster_centers_
    ours = pt.KMeans(table.k, init=centres).fit(some)
    fitted = {name: kind(table.k, init=centres, n_init=1).fit(some) for name, kind in kinds.items()}
    ours.cluster_centers_ = fitted["scikit-learn"].cluster_centers_
    for method in ("predict", "transform", "score"):
        calls = {name: partial(_applied, model, method) for name, model in fitted.items()}
        yield Job(f"KMeans.{method}", partial(_applied, ours, method), calls)


def _ten_fasterpams(table: Table) -> float:
    matrix, search = metrics.pairwise_distances(table.X), peer("kmedoids").fasterpam
    return min(search(matrix, table.k, random_state=seed).loss for seed in range(10))


def _mixture_by_bic(table: Table) -> Any:
    X = np.asarray(table.X)
    mixtures = (GaussianMixture(k, random_state=0).fit(X) for k in range(1, 13))
    return min(mixtures, key=lambda mixture: mixture.bic(X)).predict(X)


def _best_of_nine(table: Table) -> Any:
    fits = (KMeans(k, n_init=10, random_state=0).fit(table.X).labels_ for k in range(2, 11))
    return max(fits, key=lambda labels: metrics.calinski_harabasz_score(table.X, labels))


def searches(table: Table) -> Iterator[Job]:
    if len(table.X) <= 20_000:
        yield Job(
            "KMedoids.fit",
            lambda t: pt.KMedoids(t.k).fit(t.X).inertia_,
            {"FasterPAM, ten runs": _ten_fasterpams},
            partial(side_by_side, "cost"),
            peer_rows=1500,
            power=2,
        )
    if table.k > 10:
        return
    mixtures = {"scikit-learn, mixtures by BIC": _mixture_by_bic}
    yield Job("cluster", lambda t: pt.cluster(t.X).labels, mixtures, by_truth, 5000)
    yield Job(
        "AutoClustering.fit, k given",
        partial(_labels, pt.AutoClustering),
        {
            "scikit-learn": lambda t: GaussianMixture(t.k, n_init=10, random_state=0).fit_predict(
                t.X
            )
        },
        by_truth,
        5000,
    )
    yield Job(
        "sweep, k-means by Calinski-Harabasz",
        lambda t: pt.sweep(t.X, "j_w", indices="calinski_harabasz").labels,
        {"scikit-learn": _best_of_nine},
        by_truth,
        20_000,
    )


def _j1_of_columns(table: Table, ours: Any, theirs: Any) -> str:
    X = np.asarray(table.X)
    found, other = (pt.score(X[:, kept], table.truth, "j1")["j1"] for kept in (ours, theirs))
    return f"j1 {found:.4g}, peer {other:.4g}"


def _same_span(_: Table, ours: Any, theirs: Any) -> str:
    ours, theirs = ours[:2000], theirs[:2000] - theirs[:2000].mean(axis=0)
    fit = np.linalg.lstsq(ours - ours.mean(axis=0), theirs)[0]
    return difference(_, (ours - ours.mean(axis=0)) @ fit, theirs)


def features(table: Table) -> Iterator[Job]:
    n, d = table.X.shape
    if n <= 2 * d:
        return
    ours, theirs = pt.ScatterProjection(), LinearDiscriminantAnalysis(solver="eigen")
    yield Job(
        "ScatterProjection.fit_transform",
        lambda t: ours.fit_transform(t.X, t.truth),
        {"scikit-learn": lambda t: theirs.fit_transform(t.X, t.truth)},
        _same_span,
        200_000,
    )
    some = table.head(5000)
    fitted = pt.ScatterProjection().fit(some.X, some.truth)
    other = LinearDiscriminantAnalysis(solver="eigen").fit(some.X, some.truth)
    yield Job(
        "ScatterProjection.transform",
        lambda t: fitted.transform(t.X),
        {"scikit-learn": lambda t: other.transform(t.X)},
        _same_span,
    )
    if table.k <= 10:
        sequential = SequentialFeatureSelector(LinearDiscriminantAnalysis(), n_features_to_select=2)
        yield Job(
            "ScatterSelector.fit",
            lambda t: pt.ScatterSelector(2).fit(t.X, t.truth).support_,
            {"scikit-learn": lambda t: sequential.fit(t.X, t.truth).support_},
            _j1_of_columns,
            10_000,
        )


def _hdbscans(X: Callable[[Table], Any], **options: Any) -> dict[str, Callable[[Table], Any]]:
    kinds = {"scikit-learn": partial(HDBSCAN, copy=True), "hdbscan": peer("hdbscan").HDBSCAN}
    return {
        name: lambda t, kind=kind: (
            kind(min_cluster_size=len(t.X) // 50, min_samples=5, **options).fit(X(t)).labels_
        )
        for name, kind in kinds.items()
    }


def ellipses(table: Table) -> Iterator[Job]:
    ten_starts = GaussianMixture(table.k, n_init=10, random_state=0)
    peers = {"scikit-learn, ten starts": lambda t: ten_starts.fit_predict(t.X)}
    yield Job("Mixture.fit, k given", partial(_labels, pt.Mixture), peers, by_truth)
    peers = {"scikit-learn, by BIC": _mixture_by_bic}
    yield Job("Mixture.fit", lambda t: pt.Mixture().fit(t.X).labels_, peers, by_truth)


def any_shape(table: Table) -> Iterator[Job]:
    lumbermark = peer("lumbermark").Lumbermark
    yield Job(
        "DensityClustering.fit",
        lambda t: pt.DensityClustering().fit(t.X).labels_,
        _hdbscans(lambda t: t.X),
        by_truth,
    )
    yield Job(
        "DensityClustering.fit, k given",
        lambda t: pt.DensityClustering(t.k).fit(t.X).labels_,
        {"Lumbermark": lambda t: lumbermark(t.k).fit_predict(t.X)},
        by_truth,
    )
    yield Job(
        "GraphClustering.fit, k given",
        lambda t: pt.GraphClustering(t.k).fit(t.X).labels_,
        {"scikit-learn": partial(_labels, SpectralClustering, affinity="nearest_neighbors")},
        by_truth,
    )
    validity = peer("hdbscan.validity").validity_index
    yield Job(
        "score, dbcv",
        lambda t: pt.score(t.X, t.truth, "dbcv")["dbcv"],
        {"hdbscan": lambda t: validity(t.X, t.truth)},
        partial(side_by_side, "dbcv"),
    )


def _latent_classes(table: Table, counts: range) -> Any:
    codes = table.X.apply(lambda cells: cells.factorize()[0]).to_numpy()
    model = partial(peer("stepmix.stepmix").StepMix, measurement="categorical", progress_bar=0)
    fits = [model(n_components=k, random_state=0).fit(codes) for k in counts]
    return min(fits, key=lambda fit: fit.bic(codes)).predict(codes)


def categories(table: Table) -> Iterator[Job]:
    for name, k, counts in [
        ("cluster", None, range(1, 9)),
        ("cluster, k given", table.k, range(table.k, table.k + 1)),
    ]:
        peers = {"StepMix": partial(_latent_classes, counts=counts)}
        yield Job(name, lambda t, k=k: pt.cluster(t.X, k).labels, peers, by_truth)

    def mismatches(t: Table) -> Any:
        codes = t.X.apply(lambda cells: cells.factorize()[0]).to_numpy()
        return cdist(codes, codes, "hamming")

    yield Job("pairwise, gower", lambda t: pt.pairwise(t.X, metric="gower"), {"SciPy": mismatches})


def directions(table: Table) -> Iterator[Job]:
    def by_faiss(t: Table) -> Any:
        model = peer("faiss").Kmeans(t.X.shape[1], t.k, nredo=10, spherical=True)
        model.train(t.X)
        return model.index.search(t.X, 1)[1][:, 0]

    peers = {"faiss, ten starts, k given": by_faiss}
    yield Job("cluster", lambda t: pt.cluster(t.X).labels, peers, by_truth)
    yield Job(
        "cluster, spherical k-means",
        lambda t: pt.cluster(t.X, t.k, "j_w", metric="cosine").labels,
        peers,
        by_truth,
    )


def places(table: Table) -> Iterator[Job]:
    yield Job(
        "pairwise, haversine",
        lambda t: pt.pairwise(t.X, metric="haversine"),
        {"scikit-learn": lambda t: 6371.0088 * haversine_distances(np.radians(t.X))},
    )
    yield Job(
        "silhouette_score, haversine",
        lambda t: pt.metrics.silhouette_score(t.X, t.truth, metric="haversine"),
        {
            "scikit-learn": lambda t: metrics.silhouette_score(
                np.radians(t.X), t.truth, metric="haversine"
            )
        },
    )
    yield Job(
        "cluster, haversine",
        lambda t: pt.cluster(t.X, metric="haversine").labels,
        _hdbscans(lambda t: np.radians(t.X), metric="haversine"),
        by_truth,
    )


FAMILIES = [external, internal, distances, hierarchies, k_means, searches, features]

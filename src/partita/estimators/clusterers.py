"""Each estimator's arguments are those of `cluster`, with `n_clusters` for k."""

from collections.abc import Iterable
from typing import Any

from sklearn.utils.validation import check_is_fitted

from partita.blocks.kernel import Array
from partita.estimators.base import Clusterer


class _Choosing(Clusterer):
    """Chooses the number of clusters, unless it is given."""

    _takes_sparse = True

    def __init__(
        self,
        n_clusters: int | Iterable[int] | None = None,
        *,
        metric: str = "euclidean",
        min_size: int | None = None,
        max_size: int | None = None,
        outliers: bool = False,
        missing: str = "error",
        effort: str = "normal",
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.min_size = min_size
        self.max_size = max_size
        self.outliers = outliers
        self.missing = missing
        self.effort = effort
        self.random_state = random_state

    @property
    def n_clusters_(self) -> int:
        check_is_fitted(self)
        return self.result_.k


class AutoClustering(_Choosing):
    """Clusters of any kind: it chooses the method and, unless it is given, their number.

    This is `partita.cluster(X)`. The columns' units do not matter, and a frame may hold words.

    Parameters
    ----------
    n_clusters : int, range or None, default=None
        The number of clusters, the numbers to choose from, or None to leave it open.
    metric : str, default="euclidean"
        A metric of `partita.pairwise`. Under any but "euclidean" and "cosine" it finds medoids.
    min_size : int or None, default=None
        The fewest rows that a cluster may have.
    max_size : int or None, default=None
        The most rows that a cluster may have.
    outliers : bool, default=False
        Whether rows that fit no cluster get the label -1.
    missing : {"error", "place"}, default="error"
        "place" labels a row by the cells that it has.
    effort : {"quick", "normal", "thorough"}, default="normal"
        How long to search.
    random_state : int, RandomState or None, default=0
        An int fixes the result, on any number of threads.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered by falling size.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The clusters' centres, in the columns' own units.
    n_clusters_ : int
        The number of clusters found.
    value_ : float
        The criterion of the method that won, which `result_.criterion` names.
    n_iter_ : int
        The passes of the winning search.
    result_ : Clustering
        What `partita.cluster` returned, without the rows.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from partita import AutoClustering
    >>> X, _ = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> AutoClustering().fit(X).n_clusters_
    3
    """

    _takes_words = True


class Mixture(AutoClustering):
    """Elliptical clusters, by a mixture of Student's t distributions.

    The columns' units do not matter, and a frame may hold words.

    Parameters
    ----------
    n_clusters : int, range or None, default=None
        The number of clusters, the numbers to choose from, or None to leave it open.
    metric : {"euclidean"}, default="euclidean"
        It takes no other.
    min_size : int or None, default=None
        The fewest rows that a cluster may have.
    max_size : int or None, default=None
        The most rows that a cluster may have.
    outliers : bool, default=False
        Whether rows that fit no cluster get the label -1.
    missing : {"error", "place"}, default="error"
        "place" labels a row by the cells that it has.
    effort : {"quick", "normal", "thorough"}, default="normal"
        How long to search.
    random_state : int, RandomState or None, default=0
        An int fixes the result, on any number of threads.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered by falling size.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The clusters' means.
    n_clusters_ : int
        The number of clusters found.
    value_ : float
        The criterion of the labels, in the transformed columns.
    n_iter_ : int
        The passes of the winning search.
    result_ : Clustering
        What `partita.cluster` returned, without the rows.

    References
    ----------
    Peel and McLachlan (2000), "Robust mixture modelling using the t distribution", Statistics and
    Computing 10, 339-348.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from partita import Mixture
    >>> Mixture().fit(load_wine().data).n_clusters_
    3
    """

    _criterion = "mixture"


class DensityClustering(_Choosing):
    """Dense regions of any shape, by cuts of the mutual-reachability spanning tree.

    With `outliers=True`, rows in sparse regions get -1, as in HDBSCAN.

    Parameters
    ----------
    n_clusters : int, range or None, default=None
        The number of clusters, the numbers to choose from, or None to leave it open.
    metric : {"euclidean", "cosine"}, default="euclidean"
        The distance between rows.
    min_size : int or None, default=None
        The fewest rows that a cluster may have.
    max_size : int or None, default=None
        The most rows that a cluster may have.
    outliers : bool, default=False
        Whether rows that fit no cluster get the label -1.
    missing : {"error", "place"}, default="error"
        "place" labels a row by the cells that it has.
    effort : {"quick", "normal", "thorough"}, default="normal"
        How long to search.
    random_state : int, RandomState or None, default=0
        An int fixes the result, on any number of threads.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered by falling size.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The clusters' means.
    n_clusters_ : int
        The number of clusters found.
    value_ : float
        The `density` index of the labels.
    n_iter_ : int
        The passes of the winning search.
    result_ : Clustering
        What `partita.cluster` returned, without the rows.

    References
    ----------
    Campello, Moulavi and Sander (2013), "Density-based clustering based on hierarchical density
    estimates", PAKDD, 160-172.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from partita import DensityClustering
    >>> X, _ = make_moons(400, noise=0.05, random_state=0)
    >>> DensityClustering().fit(X).n_clusters_
    2
    """

    _criterion = "density"


class GraphClustering(_Choosing):
    """Groups of close neighbours, by a low normalised cut of the nearest-neighbour graph.

    Parameters
    ----------
    n_clusters : int, range or None, default=None
        The number of clusters, the numbers to choose from, or None to leave it open.
    metric : {"euclidean", "cosine"}, default="euclidean"
        The distance between rows.
    min_size : int or None, default=None
        The fewest rows that a cluster may have.
    max_size : int or None, default=None
        The most rows that a cluster may have.
    outliers : bool, default=False
        Whether rows that fit no cluster get the label -1.
    missing : {"error", "place"}, default="error"
        "place" labels a row by the cells that it has.
    effort : {"quick", "normal", "thorough"}, default="normal"
        How long to search.
    random_state : int, RandomState or None, default=0
        An int fixes the result, on any number of threads.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered by falling size.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The clusters' means.
    n_clusters_ : int
        The number of clusters found.
    value_ : float
        The `graph` index of the labels.
    n_iter_ : int
        The passes of the winning search.
    result_ : Clustering
        What `partita.cluster` returned, without the rows.

    References
    ----------
    Shi and Malik (2000), "Normalized cuts and image segmentation", IEEE Transactions on Pattern
    Analysis and Machine Intelligence 22 (8).

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from partita import GraphClustering
    >>> X, _ = make_moons(400, noise=0.05, random_state=0)
    >>> GraphClustering(2).fit(X).result_.sizes
    (200, 200)
    """

    _criterion = "graph"


class ScatterClustering(Clusterer):
    """Clusters that optimise a criterion of the scatter matrices.

    W, B and T are the scatter within clusters, between them and in total. All but `j_b` and `j_b2`
    give the same clusters under any linear map of the columns.

    Parameters
    ----------
    n_clusters : int, default=3
        The number of clusters.
    criterion : str, default="j4"
        "j1" or "j2" for the trace of W⁻¹B; "j3", "j4" or "j6" for the determinant of W; "j5" for
        the trace of T⁻¹W; "scott_symons" for a covariance per cluster; "j_b" or "j_b2" for the
        spread of the means.
    min_size : int or None, default=None
        The fewest rows that a cluster may have.
    max_size : int or None, default=None
        The most rows that a cluster may have.
    outliers : bool, default=False
        Whether rows that fit no cluster get the label -1.
    effort : {"quick", "normal", "thorough"}, default="normal"
        How long to search.
    random_state : int, RandomState or None, default=0
        An int fixes the result, on any number of threads.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered by falling size.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The clusters' means.
    value_ : float
        The criterion of the labels.
    n_iter_ : int
        The passes of the winning search.
    result_ : Clustering
        What `partita.cluster` returned, without the rows.

    References
    ----------
    Friedman and Rubin (1967), "On some invariant criteria for grouping data", Journal of the
    American Statistical Association 62, 1159-1178.

    Scott and Symons (1971), "Clustering methods based on likelihood ratio criteria", Biometrics 27
    (2), 387-397.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from partita import ScatterClustering
    >>> round(ScatterClustering(3).fit(load_iris().data).value_, 5)
    0.02204
    """

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        criterion: str = "j4",
        min_size: int | None = None,
        max_size: int | None = None,
        outliers: bool = False,
        effort: str = "normal",
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.criterion = criterion
        self.min_size = min_size
        self.max_size = max_size
        self.outliers = outliers
        self.effort = effort
        self.random_state = random_state


class KMedoids(Clusterer):
    """Clusters around rows of the data, under any metric.

    Parameters
    ----------
    n_clusters : int, default=3
        The number of clusters.
    metric : str, default="euclidean"
        A metric of `partita.pairwise`, such as "manhattan", "gower" or "precomputed".
    metric_params : dict or None, default=None
        The metric's options, such as `{"p": 3}` for "minkowski".
    criterion : {"medoid", "median_centre"}, default="medoid"
        Whether a centre has the least sum, or the least median, of distances to its cluster.
    min_size : int or None, default=None
        The fewest rows that a cluster may have.
    max_size : int or None, default=None
        The most rows that a cluster may have.
    outliers : bool, default=False
        Whether rows that fit no cluster get the label -1.
    effort : {"quick", "normal", "thorough"}, default="normal"
        How long to search.
    random_state : int, RandomState or None, default=0
        An int fixes the result, on any number of threads.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered by falling size.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The medoids.
    medoid_indices_ : ndarray of shape (n_clusters,)
        Their positions in X.
    inertia_ : float
        The same as `value_`.
    value_ : float
        The sum of distances from rows to their medoids.
    n_iter_ : int
        The passes of the winning search.
    result_ : Clustering
        What `partita.cluster` returned, without the rows.

    References
    ----------
    Schubert and Rousseeuw (2021), "Fast and eager k-medoids clustering", Information Systems 101,
    101804.

    Examples
    --------
    >>> from partita import KMedoids
    >>> X = [[0, 0], [1, 0], [2, 1], [10, 10], [11, 10], [13, 10]]
    >>> KMedoids(2, metric="manhattan").fit(X).medoid_indices_.tolist()
    [1, 4]
    """

    _takes_sparse = True

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        criterion: str = "medoid",
        min_size: int | None = None,
        max_size: int | None = None,
        outliers: bool = False,
        effort: str = "normal",
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.criterion = criterion
        self.min_size = min_size
        self.max_size = max_size
        self.outliers = outliers
        self.effort = effort
        self.random_state = random_state

    @property
    def medoid_indices_(self) -> Array | None:
        check_is_fitted(self)
        return self.result_.centre_rows

    @property
    def inertia_(self) -> float:
        return self.value_


class _Shapes(Clusterer):
    def __init__(
        self,
        n_clusters: int = 2,
        *,
        min_size: int | None = None,
        max_size: int | None = None,
        outliers: bool = False,
        effort: str = "normal",
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_size = min_size
        self.max_size = max_size
        self.outliers = outliers
        self.effort = effort
        self.random_state = random_state

    @property
    def models_(self) -> tuple[Any, ...]:
        check_is_fitted(self)
        return self.result_.models


class KPlanes(_Shapes):
    """Clusters along lines, planes or hyperplanes.

    A plane has one dimension fewer than the rows, and no edges. There may be up to 256 columns.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    min_size : int or None, default=None
        The fewest rows that a cluster may have.
    max_size : int or None, default=None
        The most rows that a cluster may have.
    outliers : bool, default=False
        Whether rows that fit no cluster get the label -1.
    effort : {"quick", "normal", "thorough"}, default="normal"
        How long to search.
    random_state : int, RandomState or None, default=0
        An int fixes the result, on any number of threads.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered by falling size.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The clusters' means.
    models_ : tuple of Plane
        Each has a unit `normal` and an `offset`, with normal·x + offset = 0.
    value_ : float
        The sum of squared distances from rows to their planes.
    n_iter_ : int
        The passes of the winning search.
    result_ : Clustering
        What `partita.cluster` returned, without the rows.

    References
    ----------
    Bradley and Mangasarian (2000), "k-plane clustering", Journal of Global Optimization 16.

    Examples
    --------
    >>> from partita import KPlanes
    >>> X = [[x, x] for x in range(1, 7)] + [[x, -2 * x] for x in range(1, 5)]
    >>> KPlanes(2).fit_predict(X).tolist()
    [0, 0, 0, 0, 0, 0, 1, 1, 1, 1]
    """

    _criterion = "hyperplane"


class KShells(_Shapes):
    """Clusters along circles, spheres or hyperspheres.

    Each fit minimises true distances to the sphere, from Taubin's algebraic fit as a start. There
    may be up to 256 columns.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    min_size : int or None, default=None
        The fewest rows that a cluster may have.
    max_size : int or None, default=None
        The most rows that a cluster may have.
    outliers : bool, default=False
        Whether rows that fit no cluster get the label -1.
    effort : {"quick", "normal", "thorough"}, default="normal"
        How long to search.
    random_state : int, RandomState or None, default=0
        An int fixes the result, on any number of threads.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered by falling size.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The spheres' centres.
    models_ : tuple of Sphere
        Each has a `centre` and a `radius`.
    value_ : float
        The sum of squared distances from rows to their spheres.
    n_iter_ : int
        The passes of the winning search.
    result_ : Clustering
        What `partita.cluster` returned, without the rows.

    References
    ----------
    Taubin (1991), "Estimation of planar curves, surfaces, and nonplanar space curves defined by
    implicit equations with applications to edge and range image segmentation", IEEE Transactions
    on Pattern Analysis and Machine Intelligence 13 (11), 1115-1138.

    Examples
    --------
    >>> import numpy as np
    >>> from partita import KShells
    >>> ring = np.c_[np.cos(np.arange(40)), np.sin(np.arange(40))]
    >>> [round(sphere.radius, 6) for sphere in KShells(2).fit(np.r_[ring, 3 * ring]).models_]
    [1.0, 3.0]
    """

    _criterion = "hypersphere"

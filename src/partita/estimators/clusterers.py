"""Each estimator's arguments are those of `cluster`, with `n_clusters` for k."""

from collections.abc import Iterable
from typing import Any

from sklearn.utils.validation import check_is_fitted

from partita.blocks.kernel import Array
from partita.data.frames import named_series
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
        outliers: bool = False,
        missing: str = "error",
        effort: str = "normal",
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.min_size = min_size
        self.outliers = outliers
        self.missing = missing
        self.effort = effort
        self.random_state = random_state

    @property
    def n_clusters_(self) -> int:
        check_is_fitted(self)
        return self.result_.k


class AutoClustering(_Choosing):
    """Chooses the criterion and, unless it is given, the number of clusters."""

    def _takes_words(self, frame: Any) -> bool:
        """Columns that are not all numbers go to `cluster` as they are."""
        return not all(cells.dtype.is_numeric() for cells in named_series(frame).values())


class Mixture(AutoClustering):
    """Elliptical clusters, whatever the columns' units, by a mixture of Student's t distributions.

    >>> from sklearn.datasets import load_wine
    >>> Mixture().fit(load_wine().data).n_clusters_
    3
    """

    _criterion = "mixture"


class DensityClustering(_Choosing):
    """Dense regions of any shape. With `outliers=True`, rows on thin ground get -1, as in HDBSCAN.

    >>> from sklearn.datasets import make_moons
    >>> DensityClustering().fit(make_moons(400, noise=0.05, random_state=0)[0]).n_clusters_
    2
    """

    _criterion = "density"


class GraphClustering(_Choosing):
    """Groups of close neighbours, by a low normalised cut of the nearest-neighbour graph.

    >>> from sklearn.datasets import make_moons
    >>> GraphClustering(2).fit(make_moons(400, noise=0.05, random_state=0)[0]).result_.sizes
    (200, 200)
    """

    _criterion = "graph"


class ScatterClustering(Clusterer):
    """Optimises `j1` to `j6`, `j_b`, `j_b2` or `scott_symons`."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        criterion: str = "j4",
        min_size: int | None = None,
        outliers: bool = False,
        effort: str = "normal",
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.criterion = criterion
        self.min_size = min_size
        self.outliers = outliers
        self.effort = effort
        self.random_state = random_state


class KMedoids(Clusterer):
    """Clusters around rows of the data, under any metric. `metric_params` are its options."""

    _takes_sparse = True

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        criterion: str = "medoid",
        min_size: int | None = None,
        outliers: bool = False,
        effort: str = "normal",
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.criterion = criterion
        self.min_size = min_size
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
        outliers: bool = False,
        effort: str = "normal",
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_size = min_size
        self.outliers = outliers
        self.effort = effort
        self.random_state = random_state

    @property
    def models_(self) -> tuple[Any, ...]:
        check_is_fitted(self)
        return self.result_.models


class KPlanes(_Shapes):
    """Clusters along lines, planes or hyperplanes, which are in `models_`."""

    _criterion = "hyperplane"


class KShells(_Shapes):
    """Clusters along circles, spheres or hyperspheres, which are in `models_`."""

    _criterion = "hypersphere"

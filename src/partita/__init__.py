"""Find, judge and explain partitions of data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from partita.api.cluster import cluster as cluster
    from partita.api.clustering import Clustering as Clustering
    from partita.api.clustering import load as load
    from partita.api.features import select_features as select_features
    from partita.api.measures import between_sets as between_sets
    from partita.api.measures import linkage as linkage
    from partita.api.measures import pairwise as pairwise
    from partita.api.measures import point_to_set as point_to_set
    from partita.api.measures import similarity as similarity
    from partita.api.scatter import scatter as scatter
    from partita.api.score import compare as compare
    from partita.api.score import score as score
    from partita.api.stability import stability as stability
    from partita.api.sweep import Sweep as Sweep
    from partita.api.sweep import sweep as sweep
    from partita.api.warming import warm as warm
    from partita.blocks.pool import thread_limit as thread_limit
    from partita.data.files.table import read_table as read_table
    from partita.data.files.table import scan_table as scan_table
    from partita.estimators import AutoClustering as AutoClustering
    from partita.estimators import DensityClustering as DensityClustering
    from partita.estimators import GraphClustering as GraphClustering
    from partita.estimators import KMeans as KMeans
    from partita.estimators import KMedoids as KMedoids
    from partita.estimators import KPlanes as KPlanes
    from partita.estimators import KShells as KShells
    from partita.estimators import Mixture as Mixture
    from partita.estimators import ScatterClustering as ScatterClustering
    from partita.estimators import ScatterProjection as ScatterProjection
    from partita.estimators import ScatterSelector as ScatterSelector
    from partita.estimators import make_scorer as make_scorer
    from partita.indices.scores import Scores as Scores

# Names load on first use, so that `import partita` and `partita --help` need no NumPy or Numba.
_HOMES = {
    "AutoClustering": "estimators",
    "DensityClustering": "estimators",
    "GraphClustering": "estimators",
    "Mixture": "estimators",
    "KMeans": "estimators",
    "KMedoids": "estimators",
    "KPlanes": "estimators",
    "KShells": "estimators",
    "ScatterClustering": "estimators",
    "ScatterProjection": "estimators",
    "ScatterSelector": "estimators",
    "make_scorer": "estimators",
    "Clustering": "api.clustering",
    "Scores": "indices.scores",
    "Sweep": "api.sweep",
    "between_sets": "api.measures",
    "cluster": "api.cluster",
    "compare": "api.score",
    "linkage": "api.measures",
    "load": "api.clustering",
    "pairwise": "api.measures",
    "point_to_set": "api.measures",
    "read_table": "data.files.table",
    "scan_table": "data.files.table",
    "scatter": "api.scatter",
    "score": "api.score",
    "select_features": "api.features",
    "similarity": "api.measures",
    "stability": "api.stability",
    "sweep": "api.sweep",
    "thread_limit": "blocks.pool",
    "warm": "api.warming",
}
_MODULES = ("metrics", "plot")

__all__ = sorted(_HOMES)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"partita.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'partita' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"partita.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_MODULES, "__version__"])

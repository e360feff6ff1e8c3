"""scikit-learn estimators over partita's calls."""

from partita.estimators.clusterers import (
    AutoClustering,
    DensityClustering,
    GraphClustering,
    KMedoids,
    KPlanes,
    KShells,
    Mixture,
    ScatterClustering,
)
from partita.estimators.features import ScatterProjection, ScatterSelector
from partita.estimators.kmeans import KMeans
from partita.estimators.scoring import make_scorer

__all__ = [
    "AutoClustering",
    "DensityClustering",
    "GraphClustering",
    "KMeans",
    "KMedoids",
    "KPlanes",
    "KShells",
    "Mixture",
    "ScatterClustering",
    "ScatterProjection",
    "ScatterSelector",
    "make_scorer",
]

"""scikit-learn estimators over partita's calls."""

from partita.estimators.clusterers import (
    AutoClustering,
    KMedoids,
    KPlanes,
    KShells,
    ScatterClustering,
)
from partita.estimators.features import ScatterProjection, ScatterSelector
from partita.estimators.kmeans import KMeans
from partita.estimators.scoring import make_scorer

__all__ = [
    "AutoClustering",
    "KMeans",
    "KMedoids",
    "KPlanes",
    "KShells",
    "ScatterClustering",
    "ScatterProjection",
    "ScatterSelector",
    "make_scorer",
]

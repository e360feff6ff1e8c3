import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn import metrics as theirs
from sklearn.cluster import AgglomerativeClustering
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV

import partita as pt
from partita import metrics

WEIGHTS = np.arange(120) % 5 + 1.0
EVEN, ODD = np.arange(0, 120, 2), np.arange(1, 120, 2)


def held_out_score(estimator, X, scoring, **given):
    search = GridSearchCV(
        estimator, {"n_clusters": [3]}, scoring=scoring, cv=[(EVEN, ODD)], refit=False
    )
    results = search.set_params(error_score="raise").fit(X, **given).cv_results_
    return results["mean_test_score"][0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_scorer(blobs, several, routing):
    (X, truth), scorer, model = blobs, pt.make_scorer("j_w"), pt.KMeans(random_state=0)
    with config_context(enable_metadata_routing=routing):
        if routing:
            model.set_fit_request(sample_weight=True)
            with pytest.raises(UnsetMetadataPassedError):
                held_out_score(model, X, scorer, sample_weight=WEIGHTS)
            scorer.set_score_request(sample_weight=True)
        scoring = {"score": scorer} if several else scorer
        value = held_out_score(model, X, scoring, sample_weight=WEIGHTS)
    assert -value == pytest.approx(pt.score(X[ODD], truth[ODD], "j_w", weights=WEIGHTS[ODD])["j_w"])


def test_precomputed_distances_are_scored_whole_or_held_out(blobs):
    X, truth = blobs
    distances, scorer = cdist(X, X), pt.make_scorer("silhouette")
    means = np.array([distances[ODD][:, EVEN[truth[EVEN] == j]].mean(axis=1) for j in range(3)])
    a, b = np.sort(means, axis=0)[:2]
    medoids = pt.KMedoids(3, metric="precomputed")
    assert held_out_score(medoids, distances, scorer) == pytest.approx(np.mean(1 - a / b))
    for model in (medoids, AgglomerativeClustering(3, metric="precomputed", linkage="average")):
        whole = scorer(model.fit(distances), distances)
        assert whole == pytest.approx(theirs.silhouette_score(X, truth))
        fold = scorer(model.fit(distances[EVEN][:, EVEN]), distances[ODD][:, EVEN])
        assert fold == pytest.approx(np.mean(1 - a / b))
    with pytest.raises(ValueError, match="held-out"):
        held_out_score(medoids, distances, pt.make_scorer("dunn"))


@pytest.mark.parametrize("sample_size", [None, 80])
@pytest.mark.parametrize(
    "options",
    [
        {"metric": "minkowski", "w": [1, 0, 4]},
        {"metric": "minkowski", "p": 3, "w": [1, 2, 4]},
        {"metric": "minkowski", "p": np.inf, "w": [1, 0, 4]},
        {"metric": "sqeuclidean", "w": [1, 2, 4]},
        {"metric": "canberra", "w": [1, 2, 4]},
        {"metric": "seuclidean", "V": [1, 2, 4]},
        {"metric": "euclidean", "squared": True},
    ],
)
def test_the_silhouette_takes_scikit_learns_metric_keywords(blobs, options, sample_size):
    ours, peer = (
        module.silhouette_score(*blobs, sample_size=sample_size, random_state=0, **options)
        for module in (metrics, theirs)
    )
    assert ours == pytest.approx(peer)


def test_column_weights_are_checked(blobs):
    with pytest.raises(ValueError, match="3 numbers"):
        metrics.silhouette_score(*blobs, metric="minkowski", w=[1, -1, 1])

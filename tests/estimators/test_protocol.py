import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import partita as pt

CLUSTERERS = [
    pt.KMeans,
    pt.ScatterClustering,
    pt.KMedoids,
    pt.KPlanes,
    pt.KShells,
    pt.AutoClustering,
    pt.DensityClustering,
    pt.GraphClustering,
    pt.Mixture,
]
ESTIMATORS = [*CLUSTERERS, pt.ScatterSelector, pt.ScatterProjection]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_scikit_learns_checks(kind):
    excused = {f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")}
    if kind in (pt.KPlanes, pt.KShells):
        excused.add("check_clustering")
    failures = {
        outcome["check_name"]: str(outcome["exception"].__cause__ or outcome["exception"])[:150]
        for outcome in check_estimator(kind(), on_fail=None)
        if outcome["status"] == "failed" and outcome["check_name"] not in excused
    }
    assert failures == {}


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_frames_pipelines_and_pickles(kind, blobs):
    frame = pd.DataFrame(blobs[0], columns=[*"xyz"], index=range(500, 620))
    pipeline = make_pipeline(StandardScaler(), kind()).set_output(transform="pandas")
    pipeline = clone(pipeline).fit(frame, blobs[1])
    output = pickle.loads(pickle.dumps(pipeline)).transform(frame)
    assert output.equals(pipeline.transform(frame))
    assert output.index.equals(frame.index)
    assert list(output.columns) == list(pipeline.get_feature_names_out())
    assert list(pipeline[-1].feature_names_in_) == [*"xyz"]
    with pytest.raises(ValueError, match="feature names"):
        pipeline[-1].transform(frame[[*"zyx"]])


@pytest.mark.parametrize("index", ["silhouette", "davies_bouldin"])
def test_a_grid_search_in_two_processes_finds_k(index, blobs):
    search = GridSearchCV(
        make_pipeline(StandardScaler(with_std=False), pt.KMeans(random_state=0)),
        {"kmeans__n_clusters": [2, 3, 5]},
        scoring=pt.make_scorer(index),
        cv=KFold(2, shuffle=True, random_state=0),
        n_jobs=2,
    )
    assert search.fit(blobs[0]).best_params_ == {"kmeans__n_clusters": 3}


def test_a_scorer_takes_estimators_that_cannot_predict(blobs):
    value = pt.make_scorer("j_w")(DBSCAN(3).fit(blobs[0]), blobs[0])
    assert value == pytest.approx(-pt.score(*blobs, "j_w")["j_w"])
    with pytest.raises(ValueError, match="describes"):
        pt.make_scorer("size_entropy")


def test_a_scorer_judges_the_rows_that_a_pipelines_last_step_sees(blobs):
    X = blobs[0] * [1000, 1, 1]
    model = make_pipeline(StandardScaler(), make_pipeline(pt.KMeans(3, random_state=0))).fit(X)
    assert pt.make_scorer("j_w")(model, X) == pytest.approx(-model[-1][-1].inertia_)


def test_only_some_estimators_take_words(blobs):
    frame = pd.DataFrame({"x": blobs[0][:, 0], "kind": np.array([*"abc"])[blobs[1]]})
    assert len(pt.AutoClustering(3).fit_predict(frame)) == 120
    with pytest.raises(ValueError, match="could not convert string"):
        pt.ScatterClustering().fit(frame)


def test_medoids_of_mixed_frames_and_metric_options(blobs):
    frame = pd.DataFrame({"x": blobs[0][:, 0], "kind": np.array([*"abc"])[blobs[1]]})
    assert np.array_equal(pt.KMedoids(metric="gower").fit(frame).predict(frame), blobs[1])
    fitted = pt.KMedoids(metric="minkowski", metric_params={"p": 3}).fit(blobs[0])
    assert np.array_equal(fitted.cluster_centers_, blobs[0][fitted.medoid_indices_])
    assert fitted.inertia_ == pt.cluster(blobs[0], 3, "medoid", metric="minkowski", p=3).value


def test_the_projection_is_linear_discriminant_analysis(wine):
    X, classes = wine
    ours = pt.ScatterProjection().fit_transform(X, classes - 1)
    theirs = LinearDiscriminantAnalysis().fit_transform(X, classes)
    np.testing.assert_allclose(np.abs(np.corrcoef(ours.T, theirs.T)[:2, 2:].diagonal()), 1)


def test_the_selector_keeps_the_chosen_columns(wine):
    chosen = pt.select_features(*wine, 3, "j4").columns
    selector = pt.ScatterSelector(3, criterion="j4").fit(*wine)
    assert np.array_equal(selector.transform(wine[0]), wine[0][:, chosen])


def test_one_number_serves_as_every_rows_weight(blobs):
    plain, doubled = (pt.KMeans(3, random_state=0).fit(blobs[0], None, w) for w in (None, 2))
    assert doubled.inertia_ == pytest.approx(2 * plain.inertia_)

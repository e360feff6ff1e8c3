import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.neighbors import NearestNeighbors

import partita as pt
from partita.data.rows import as_rows
from partita.report.examination import Examination, gather_findings
from partita.report.picture import best_view
from partita.report.projection import Projection
from partita.report.style import colour


def fidelity(picture):
    nearest = NearestNeighbors(n_neighbors=1).fit(picture.points).kneighbors()[1][:, 0]
    return np.mean(picture.labels[nearest] == picture.labels)


def with_noise(X, columns=3):
    noise = np.random.default_rng(0).normal(0, 0.02, (len(X), columns))
    return pl.DataFrame(np.hstack([noise, X]))


@pytest.mark.parametrize(
    "X",
    [
        make_moons(400, noise=0.03, random_state=0)[0],
        make_circles(400, noise=0.02, factor=0.4, random_state=0)[0],
    ],
    ids=["moons", "rings"],
)
def test_two_columns_that_carry_the_clusters_are_drawn_as_they_are(X):
    picture = Examination(pt.cluster(with_noise(X), 2, "nearest")).projection
    assert picture.axes == ("column_3", "column_4")
    assert picture.points == pytest.approx(X)


def test_three_columns_are_seen_from_an_angle():
    directions = np.random.default_rng(0).normal(size=(1200, 3))
    X = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    X[:400] *= 0.55
    picture = Examination(pt.cluster(with_noise(X, 2), 2, "nearest")).projection
    assert [name for name, _ in picture.arrows] == ["column_2", "column_3", "column_4"]


def test_200_clusters_of_embeddings_stand_apart():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(200, 64))
    X = centres.repeat(15, axis=0) + rng.normal(0, 0.6, (3000, 64))
    result = pt.cluster(X, 200, "j_w", init=centres)
    picture = Examination(result).projection
    assert (picture.kind, fidelity(picture) > 0.95) == ("neighbours", True)


def test_axes_give_their_share_of_the_variance(blobs):
    X = np.tile(blobs[0], 50)
    shares = np.linalg.eigvalsh(np.cov(X.T))[::-1] / X.var(axis=0, ddof=1).sum()
    assert Examination(pt.cluster(X, 3, "j_w")).projection.axes == (
        f"First principal axis ({shares[0]:.0%})",
        f"Second principal axis ({shares[1]:.0%})",
    )


def test_a_cluster_that_persists_keeps_its_colour(blobs):
    result = pt.cluster(blobs[0], range(2, 5), "j_w")
    two, three, four = gather_findings(result).answers
    assert (three.chosen, three.colours) == (True, (0, 1, 2))
    for answer in (two, four):
        labels = result.alternatives[answer.k].labels
        same = [
            (new, old)
            for new in range(answer.k)
            for old in range(3)
            if np.array_equal(labels == new, result.labels == old)
        ]
        assert same
        assert all(answer.colours[new] == old for new, old in same)
        assert len(set(answer.colours)) == answer.k
        assert answer.agreement == pytest.approx(pt.compare(result.labels, labels)["adjusted_rand"])
    assert four.flows.sum(axis=1) == pytest.approx(three.shares)


@pytest.mark.parametrize(
    ("arguments", "said", "unsaid"),
    [
        ({"criterion": "mixture"}, ["mixture of", "common scale", "chosen among"], "distance"),
        ({"k": 3, "criterion": "ward", "standardise": True}, ["Ward", "standardised"], "among"),
        ({"k": 3, "criterion": "density"}, ["spanning tree", "own units", "in advance"], "EM"),
        ({"k": 3, "criterion": "weighted"}, ["weighted linkage"], "scatter"),
        ({"k": 3, "criterion": "hyperplane", "max_size": 60}, ["more than 60 rows"], "at least"),
        ({"k": 3, "criterion": "j4", "min_size": 9}, ["criterion j4", "least 9 rows"], "more than"),
        ({"k": 3, "criterion": "j_w", "metric": "cosine"}, ["spherical k-means"], "own units"),
        ({"k": 3, "criterion": "medoid", "metric": "l1"}, ["manhattan distance"], "Euclid"),
    ],
)
def test_the_methods_paragraph_is_of_this_run(blobs, arguments, said, unsaid):
    X = blobs[0]
    X[:2, 0] = np.nan
    text = pt.cluster(X, missing="place", **arguments).methods()
    assert [each for each in (*said, "120 rows", "2 rows with missing") if each not in text] == []
    assert unsaid not in text


def test_the_methods_paragraph_says_how_the_columns_were_reduced():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(3, 200))[np.arange(300) % 3] + rng.normal(size=(300, 200))
    result = pt.cluster(vectors, metric="cosine")
    axes = result.transform(vectors).shape[1]
    assert f"each row length 1; then projected on {axes} axes." in result.methods()
    assert "own units" not in result.methods()


def test_columns_with_long_tails_are_drawn_as_logarithms():
    rng = np.random.default_rng(0)
    labels = np.arange(600, dtype=np.int32) % 2
    X = np.c_[rng.lognormal(9 * labels, 1.2), rng.normal(size=(600, 2))]
    flat = Projection(X[:, 1:], labels, ("", ""), "principal")
    picture = best_view(as_rows(X), X, flat, curved=False)
    assert (picture.kind, picture.axes[0]) == ("logged columns", "column 0 (log)")
    assert fidelity(picture) > 0.95


def test_no_new_cluster_takes_the_colour_of_a_chosen_one():
    result = pt.cluster(np.random.default_rng(0).random((300, 2)), range(2, 13), "j_w")
    answers = gather_findings(result).answers
    used = {each for answer in answers for each in answer.colours}
    assert len({*map(colour, used)}) == len(used) > 13


def test_complete_rows_are_not_called_a_sample(blobs, tmp_path):
    X = blobs[0]
    X[::4, 2] = np.nan
    pt.cluster(X, 3, "j_w", missing="place").report(tmp_path / "r")
    page = (tmp_path / "r").read_text("utf-8")
    assert "Rows with gaps are not drawn" in page
    assert "from a sample" not in page


def test_the_methods_paragraph_says_how_far_the_answer_holds(blobs):
    clear = pt.cluster(blobs[0], 3, "j_w").methods()
    assert "on 2 subsamples" in clear
    assert clear.endswith("this one was 1.00.")
    assert "slices" not in clear
    noise = np.random.default_rng(0).normal(size=(300, 6))
    sliced = pt.cluster(noise, 4, "j_w")
    agreements = sliced.reruns.agreements
    assert "the clusters are slices" in sliced.methods()
    assert f"{agreements.min():.2f} to {agreements.max():.2f}." in sliced.methods()
    one = pt.cluster(noise)
    assert f"preferred to {len(one.candidates) - 1} partitions" in one.methods()


def test_the_methods_paragraph_names_the_columns_that_were_logged(blobs):
    X, labels = blobs
    spend = np.random.default_rng(0).lognormal(1.5 * labels, 0.5)
    frame = pl.DataFrame({"x": X[:, 0], "y": X[:, 1], "spend": spend})
    result = pt.cluster(frame.with_columns(z=X[:, 2]), 3, "mixture")
    assert "taken as logarithms where skewed (" in result.methods()
    assert "spend" in result.methods().split("skewed (")[1].split(")")[0]

"""Requests that cannot be met get an error that names the cause."""

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

import partita as pt


def test_graph_refuses_to_fill_in_a_wide_sparse_matrix():
    X = sparse.random_array((30, 2001), density=0.1, rng=0, format="csr")
    with pytest.raises(ValueError, match="takes up to 2,000 columns, not 2,001"):
        pt.cluster(X, 2, "graph")


def test_medoids_have_a_greatest_k():
    with pytest.raises(ValueError, match="takes k up to 4000, not 4001"):
        pt.cluster(np.arange(5000.0), 4001, "medoid")


def test_chunks_without_rows_cannot_be_scored():
    with pytest.raises(ValueError, match="no rows are left"):
        pt.score(da.zeros((0, 2)), np.empty(0, int))


def test_data_cannot_describe_rows_in_chunks(blobs, tmp_path):
    result = pt.cluster(da.from_array(blobs[0], chunks=50), 3, "kmeans")
    with pytest.raises(ValueError, match="data cannot describe rows that come in chunks"):
        result.report(tmp_path / "page.html", data=blobs[0])


def test_names_must_be_a_mapping(blobs):
    with pytest.raises(TypeError, match="must map clusters' numbers to text"):
        pt.cluster(blobs[0], 3, "kmeans").renamed(["a", "b", "c"])


@pytest.mark.parametrize("call", ["typical", "rules", "methods", "profile"])
def test_a_loaded_model_says_that_it_has_no_rows(blobs, tmp_path, call):
    pt.cluster(blobs[0], 3, "kmeans").save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="a loaded model holds no rows"):
        getattr(pt.load(tmp_path / "model.npz"), call)()


@pytest.mark.parametrize("kind", [pt.ScatterSelector, pt.ScatterProjection])
def test_one_class_cannot_be_separated(blobs, kind):
    with pytest.raises(ValueError, match="only one class"):
        kind().fit(blobs[0], np.zeros(120, int))


def test_three_classes_have_two_axes(blobs):
    with pytest.raises(ValueError, match="differ along only 2 axes"):
        pt.ScatterProjection(3).fit(*blobs)

"""scikit-learn's installed tests of k-means and the clustering metrics, run against partita.

Each module is loaded while partita's names stand in for scikit-learn's. The tests that then fail
are listed here by reason.
"""

import warnings
from contextlib import ExitStack
from importlib.util import find_spec, module_from_spec
from inspect import isfunction
from unittest.mock import patch

import numpy as np
import pytest
import sklearn.cluster
import sklearn.metrics
import sklearn.metrics.cluster

import partita as pt
from partita import metrics

pytestmark = pytest.mark.filterwarnings("ignore")

#: These read attributes or call methods whose names start with an underscore.
PRIVATE_NAMES = {
    "test_kmeans_init_auto_with_initial_centroids",
    "test_n_init_auto",
    "test_sample_weight_init",
    "test_sample_weight_zero",
}
#: These must still raise or warn as expected, but in any words.
WORDING = {
    "test_kmeans_warns_less_centers_than_unique_points",
    "test_wrong_params",
    "test_error_messages_on_wrong_input",
    "test_silhouette_nonzero_diag",
    "test_silhouette_score_integer_precomputed",
}
#: Each with its entry in docs/migrating.md.
DIFFERENCES = {
    "test_warning_elkan_1_cluster": "`algorithm` has no effect",
    "test_silhouette_samples_precomputed_sparse": "a sparse precomputed matrix is refused",
    "test_calinski_harabasz_score": "NaN where all rows are equal",
    "test_davies_bouldin_score": "NaN where all rows are equal",
}

OURS = {"KMeans": pt.KMeans} | {name: getattr(metrics, name) for name in metrics.__all__}


def suite(name):
    """A class of the module's tests that use something of partita's."""
    module = module_from_spec(spec := find_spec(name))
    with ExitStack() as stack:
        for package in (sklearn.cluster, sklearn.metrics, sklearn.metrics.cluster):
            for public in OURS.keys() & vars(package):
                stack.enter_context(patch.object(package, public, OURS[public]))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        spec.loader.exec_module(module)
    tests = {
        title: test
        for title, test in vars(module).items()
        if title.startswith("test_") and isfunction(test) and reaches_partita(test, module)
    }
    return type(name, (), {title: staticmethod(marked(test)) for title, test in tests.items()})


def reaches_partita(test, module):
    """By a global name or a parameter, which may hold ours in a collection or a `partial`."""
    used = repr([vars(test), *(vars(module).get(name) for name in test.__code__.co_names)])
    return any(repr(ours) in used for ours in OURS.values())


def marked(test):
    """Without the cases for `MiniBatchKMeans`, and with any expected failure."""
    marks = []
    for mark in getattr(test, "pytestmark", ()):
        if mark.name == "parametrize":
            cases = [case for case in mark.args[1] if "MiniBatchKMeans" not in repr(case)]
            mark = pytest.mark.parametrize(mark.args[0], cases, **mark.kwargs).mark
        marks.append(mark)
    test.pytestmark = marks
    if test.__name__ in PRIVATE_NAMES:
        return pytest.mark.xfail(reason="private names", raises=AttributeError, strict=True)(test)
    if test.__name__ in DIFFERENCES:
        return pytest.mark.xfail(reason=DIFFERENCES[test.__name__], strict=True)(test)
    return pytest.mark.usefixtures("any_words")(test) if test.__name__ in WORDING else test


@pytest.fixture
def any_words(monkeypatch):
    raises, warns = pytest.raises, pytest.warns
    monkeypatch.setattr(pytest, "raises", lambda kind, match=None: raises(kind))
    monkeypatch.setattr(pytest, "warns", lambda kind, match=None: warns(kind))


@pytest.fixture
def global_random_seed():
    return 42


@pytest.fixture(params=[np.float32, np.float64])
def global_dtype(request):
    return request.param


TestKMeans = suite("sklearn.cluster.tests.test_k_means")
TestCommon = suite("sklearn.metrics.cluster.tests.test_common")
TestSupervised = suite("sklearn.metrics.cluster.tests.test_supervised")
TestUnsupervised = suite("sklearn.metrics.cluster.tests.test_unsupervised")
TestBicluster = suite("sklearn.metrics.cluster.tests.test_bicluster")

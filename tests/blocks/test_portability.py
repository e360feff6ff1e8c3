"""The kernels without a compiler, and with a Numba that has lost some of its private names."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

ANSWERS = """
import numpy as np
import partita as pt
from partita.measures.registry import METRICS

def answers():
    truth = np.arange(36) // 12
    X = np.random.default_rng(0).normal(size=(36, 3)) + 9 * np.eye(3)[truth]
    found = dict(pt.score(X, truth, "all"))
    inputs = dict.fromkeys(["jaccard", "dice", "simple_matching"], X > 1)
    inputs |= {"haversine": X[:, :2], "precomputed": pt.pairwise(X)}
    for metric in METRICS:
        found[metric] = pt.pairwise(inputs.get(metric, X), metric=metric).sum()
    found["power"] = pt.pairwise(X, metric="minkowski", p=1.5).sum()
    for criterion in ("auto", "j_w", "j4", "medoid", "density", "graph", "nearest"):
        result = pt.cluster(X, 3, criterion, effort="quick")
        assert (result.labels == truth).all() and (result.predict(X) == truth).all(), criterion
        found[f"cluster {criterion}"] = result.value
    return found
"""


def printed(script, **settings):
    command = [sys.executable, "-W", "ignore", "-c", script]
    return subprocess.check_output(command, env=os.environ | settings, text=True)


def test_kernels_run_as_plain_python_and_give_the_same_answers():
    script = f"{ANSWERS}\nimport json; print(json.dumps(answers()))"
    plain, scope = json.loads(printed(script, NUMBA_DISABLE_JIT="1")), {}
    exec(ANSWERS, scope)
    assert plain == pytest.approx(scope["answers"](), rel=1e-6, nan_ok=True)


@pytest.mark.parametrize(
    "loss",
    [
        "del caching.FunctionCache; sys.modules['numba.cpython.builtins'] = None",
        "del caching.Cache._index_key",
        "del caching.IndexDataCacheFile.__init__, numba.core.event; "
        "sys.modules['numba.core.event'] = None",
    ],
    ids=["classes", "attributes", "events"],
)
def test_a_private_name_that_has_gone_costs_only_the_cache(loss):
    script = f"""
import sys, numba
from numba.core import caching
numba.njit(lambda: 0)()
{loss}
import partita as pt
from partita.cli.terminal import working
from partita.data.rows import _sum_of_squares
with working():
    print(pt.pairwise([[0, 0], [3, 4]])[0, 1], _sum_of_squares.stats.cache_path)
"""
    assert printed(script).split() == ["5.0", "None"]


def test_a_vector_beyond_its_array_is_an_error_under_bounds_checks():
    script = """
import numpy as np
from partita.blocks.kernel import kernel
from partita.blocks.simd import lane_sum, load, width
cells, total = np.ones(20), kernel(lambda cells, at: lane_sum(load(cells, at)))
last = 20 - width(cells)
for at in (-1, 0, last, last + 1):
    try:
        print(total(cells, at) / width(cells))
    except IndexError:
        print(np.nan)
"""
    found = list(map(float, printed(script, NUMBA_BOUNDSCHECK="1").split()))
    np.testing.assert_array_equal(found, [np.nan, 1, 1, np.nan])

"""Criteria are records: what one declares is what it does, and a new one needs nothing else."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import partita as pt
from partita.data.chunked import Scan
from partita.data.mapped import mapped_chunks
from partita.models.centres import NearestCentre
from partita.models.transforms import Select
from partita.search.problem import Criterion, Solution
from partita.selection import criteria
from partita.selection.choice import Choice


@pytest.mark.parametrize("name", criteria.MODULE_OF)
def test_a_record_tells_the_truth(name, blobs):
    record, X = criteria.criterion_named(name), blobs[0]

    def works(X=X, **options):
        try:
            return pt.cluster(X, 2, name, effort="quick", **options).k == 2
        except ValueError:
            return False

    assert works(da.from_array(X, chunks=(50, -1))) == record.streams
    assert works(init=blobs[1] % 2) == (not record.no_init)
    assert works(max_passes=3) == (not record.no_max_passes)
    assert works(metric="manhattan") == (record.takes("manhattan") or bool(record.resolve))
    if record.unit_free:
        plain, stretched = (pt.cluster(rows, 3, name).labels for rows in (X, X * [1, 1024, 1 / 64]))
        assert np.array_equal(plain, stretched)


@pytest.fixture
def signs(monkeypatch):
    """A criterion that parts rows by the sign of their last column, and how many rows it saw."""
    seen, rule = [], NearestCentre(np.array([[-1.0], [1.0]]))

    def choose(problem, counts):
        step = Select(np.array([problem.rows.d - 1]))
        labels = rule.assign(step.apply(problem.rows.values))
        seen.append(len(labels))
        return Choice(2, "signs", "euclidean", Solution(labels, len(labels), rule), (step,))

    record = Criterion(
        "signs",
        choose=choose,
        sample_rows=500,
        value=lambda problem, labels, rule: problem.rows.n,
        refit=lambda problem, rule: rule.assign(problem.rows.values),
    )
    monkeypatch.setitem(criteria._NAMES, "signs", "")
    monkeypatch.setattr(criteria, "_imported", {"signs": record}.get)
    return seen


@pytest.mark.parametrize("chunks", [None, 25_000])
def test_a_new_criterion_is_only_a_record(signs, chunks, tmp_path):
    X = np.random.default_rng(0).normal(size=(60_000, 2))
    given = X if chunks is None else da.from_array(X, chunks=(chunks, -1))
    result = pt.cluster(given, criterion="signs")
    assert signs == [500 if chunks else 60_000]
    assert (result.value, sum(result.sizes)) == (60_000, 60_000)
    labels = np.asarray(result.labels)
    assert adjusted_rand_score(X[:, 1] > 0, labels) == 1
    np.testing.assert_allclose(result.centres[0], X[labels == 0].mean(axis=0))
    assert pt.stability(given, result, resamples=2).overall == 1
    result.save(tmp_path / "model.npz")
    assert np.array_equal(pt.load(tmp_path / "model.npz").predict(X), labels)


def test_a_scan_stands_for_rows_and_labels(blobs):
    class Cells(Scan):
        def __init__(self, cells):
            self.cells = cells

        def source(self, like=None):
            return mapped_chunks(self.cells)

    X, labels = blobs
    result = pt.cluster(Cells(X), 3, "j_w")
    assert np.array_equal(result.labels, pt.cluster(X, 3, "j_w").labels)
    assert np.array_equal(result.predict(Cells(X)), result.labels)
    assert dict(pt.score(Cells(X), Cells(labels))) == pytest.approx(dict(pt.score(X, labels)))


def test_the_public_calls_import_each_other_one_way():
    def imports(path):
        nodes = [
            n for n in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(n, ast.ImportFrom)
        ]
        return {name for n in nodes for a in n.names for name in (n.module, f"{n.module}.{a.name}")}

    files = (Path(pt.__file__).parent / "api").glob("*.py")
    TopologicalSorter({f"partita.api.{path.stem}": imports(path) for path in files}).prepare()

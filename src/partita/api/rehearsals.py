"""Small jobs that are run only for the kernels that they compile.

`python -m partita.api.rehearsals NAME...` runs some of them, and ends when its input is closed.
"""

import gc
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

import partita as pt
from partita.blocks.kernel import Array
from partita.measures.registry import METRICS
from partita.selection.criteria import MODULE_OF
from partita.summaries.proximity.knn import knn
from partita.summaries.proximity.mst import reachability_mst


def _blobs(n: int = 60, d: int = 4) -> tuple[Array, Array]:
    rng, labels = np.random.default_rng(0), np.arange(n) % 3
    return 4 * rng.normal(size=(3, d))[labels] + rng.normal(size=(n, d)), labels


def _forms(X: Array) -> Iterator[tuple[Array, Array | None]]:
    """Each type of cell, with weights and without, is another compilation."""
    for dtype in (np.float64, np.float32):
        for weights in (None, 1.0 + np.arange(len(X)) % 2):
            yield X.astype(dtype), weights


def mixture() -> None:
    from partita.search.mixture import fit

    X, labels = _blobs()
    fit.best_fit(fit.Sample(X, np.ones(len(X))), fit.FULL, [labels], 3)


def kmeans() -> None:
    pt.cluster(_blobs()[0], 3, "j_w", effort="quick")


def density() -> None:
    reachability_mst(_blobs()[0], 5)


def placing() -> None:
    X = _blobs()[0]
    pt.cluster(X, 3, "j_w", effort="quick").predict(X)


def evidence() -> None:
    from partita.report.examination import Examination

    _ = Examination(pt.cluster(_blobs()[0], 3, "j_w", effort="quick")).scores


def criteria() -> None:
    X = _blobs()[0]
    for name in MODULE_OF:
        for cells, weights in _forms(X):
            takes_weights = not MODULE_OF[name].endswith("hierarchy")
            given = weights if takes_weights else None
            pt.cluster(cells, 2, name, weights=given, effort="quick").predict(cells)
    pt.cluster(X, 3, "j_w", min_size=20)
    pt.cluster(X, 3, "j_w", outliers=True)
    X[0, 0] = np.nan
    result = pt.cluster(X, 3, "j_w", missing="place")
    result.model.certainty(result.clustered_rows(), result.row_labels)


def scores() -> None:
    X, labels = _blobs()
    for cells, weights in _forms(X):
        pt.score(cells, labels, "all", weights=weights)
    many = np.tile(labels, 500)
    for kind in (np.int32, np.float64, np.str_):
        pt.compare(many.astype(kind), np.sort(many), "all")
    pt.select_features(_blobs(d=12)[0], labels, 4)


def metrics() -> None:
    X, labels = _blobs()
    special = {"haversine": X[:, :2], "precomputed": pt.pairwise(X)}
    special |= dict.fromkeys(["hamming", "jaccard", "dice", "simple_matching"], np.signbit(X))
    for metric in METRICS:
        cells = special.get(metric, X)
        pt.score(cells, labels, ["silhouette", "dunn"], metric=metric)
        pt.score(cells, labels, "silhouette", metric=metric)
        pt.pairwise(cells, metric=metric)
        for method in ("single", "average"):
            pt.linkage(cells, method, metric)
    for cells in (X, _blobs(300, 100)[0]):
        for rows in (cells, cells.astype(np.float32)):
            pt.pairwise(rows)
            pt.similarity(rows)
            pt.point_to_set(rows, rows, "min")
            pt.point_to_set(rows, rows, "average")


def sparse_rows() -> None:
    from scipy.sparse import csr_array

    X, labels = _blobs(d=2000)
    X[X < 6] = 0
    for cells, weights in _forms(X):
        for metric in ("euclidean", "cosine"):
            rows = csr_array(cells)
            pt.cluster(rows, 3, "j_w", metric=metric, weights=weights).predict(rows)
            pt.score(rows, labels, metric=metric, weights=weights)
    pt.pairwise(csr_array(X), metric="manhattan")


def large_tables() -> None:
    for cells, weights in _forms(_blobs(100_000)[0]):
        for criterion in ("auto", "j_w", "j1"):
            pt.cluster(cells, 3, criterion, weights=weights)
    pt.linkage(_blobs(20_000, 2)[0], "single")


def wide_tables() -> None:
    for cells, weights in _forms(_blobs(200, 100)[0]):
        pt.cluster(cells, 3, weights=weights, effort="quick")
        pt.cluster(cells, 3, weights=weights, metric="cosine")
    knn(_blobs(1000, 128)[0], 5)


def reports() -> None:
    import polars as pl

    from partita.report.examination import gather_findings
    from partita.report.layout import neighbour_layout
    from partita.report.page import render

    X, labels = _blobs(120)
    pt.cluster(X)
    X[::9, 0] = np.nan
    table = pl.DataFrame(X).with_columns(kind=np.array(["a", "b", "c"])[labels])
    render(gather_findings(pt.cluster(table, missing="place")))
    neighbour_layout(X[:, 1:], X[:, 2:])


#: What a first `partita cluster` needs, in order, besides what it compiles itself meanwhile.
FOR_THE_COMMAND = [mixture, kmeans, density, placing, evidence]
ALL = [*FOR_THE_COMMAND, reports, criteria, scores, large_tables, wide_tables, sparse_rows, metrics]


def rehearse(rehearsals: Iterable[Callable[[], Any]]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for rehearsal in rehearsals:
            rehearsal()


def _end_with_the_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    gc.set_threshold(2_000_000)
    threading.Thread(target=_end_with_the_input, daemon=True).start()
    rehearse(globals()[name] for name in sys.argv[1:])
    os._exit(0)  # An orderly exit would hold a core that the command can use.

"""`sweep` with every index against R's NbClust."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import partita as pt
from benchmarks.harness import blobs, header, row, run_r, timed

_NBCLUST = """
library(NbClust)
rows <- as.matrix(read.csv(commandArgs(TRUE)[1], header = FALSE))
pdf(NULL)
seconds <- system.time(capture.output(
  found <- NbClust(rows, min.nc = 2, max.nc = 10, method = "kmeans", index = "all")
))[["elapsed"]]
cat(seconds, max(found$Best.partition))
"""


def every_index(_):
    rows = blobs(2000, 10, 8)[0]
    header("8 clusters in 2,000 × 10, k = 2 to 10", "seconds", "k chosen")
    for clusterer, indices in [("j_w", "all"), ("ward", "all"), ("j_w", None)]:
        call = partial(pt.sweep, rows, clusterer, indices=indices)
        call()
        seconds, result = timed(call)
        row(f"partita, {clusterer}, {indices or 'default'} indices", seconds, result.k)


def nbclust(_):
    header("8 clusters in 2,000 × 10, k = 2 to 10", "seconds", "k chosen")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        np.savetxt(path, blobs(2000, 10, 8)[0], delimiter=",")
        seconds, k = run_r(_NBCLUST, path).split()
    row('NbClust, k-means, index = "all"', float(seconds), k)


PARTS = {"every_index": every_index, "nbclust": nbclust}

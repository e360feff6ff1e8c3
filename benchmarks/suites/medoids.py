"""Medoids beside FasterPAM, on graphs with proven optima and on rows."""

import csv
import subprocess
import sys
from functools import partial

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from sklearn.metrics import pairwise_distances

import partita as pt
from benchmarks.harness import data_folder, geometric_mean, header, peer, row, timed

ROW_CASES = [
    ("pima", 10),
    ("u1060", 30),
    ("image_segmentation", 7),
    ("image_segmentation", 50),
    ("pcb3038", 20),
    ("pcb3038", 100),
    ("page_blocks", 10),
]


def graphs(data):
    """Each p-median problem: its line of `optima.csv`, and its matrix of path lengths."""
    folder = data_folder(data, "pmedian")
    for case in csv.DictReader((folder / "optima.csv").read_text().splitlines()):
        i, j, cost = np.loadtxt(folder / f"{case['name']}.csv", int, delimiter=",", skiprows=1).T
        edges = coo_array((cost, (i - 1, j - 1)), shape=(int(case["n"]),) * 2)
        yield case, shortest_path(edges.tocsr(), directed=False)


def ten_fasterpams(distances, k):
    fasterpam = peer("kmedoids").fasterpam
    return min(fasterpam(distances, k, random_state=seed).loss for seed in range(10))


def on_matrix(distances, k, effort="normal"):
    return pt.cluster(distances, k, "medoid", metric="precomputed", effort=effort).value


def summarise(problems, name, solve, budget):
    solve(problems[0][1], 2)  # Loads the compiled code.
    times, gaps = [], []
    for case, distances in problems:
        seconds, cost = timed(partial(solve, distances, int(case["p"])), budget)
        times.append(seconds)
        gaps.append(100 * (cost / float(case["optimum"]) - 1))
    row(name, gaps.count(0), np.mean(gaps), sum(times))
    return np.array(times)


def default(data):
    problems = list(graphs(data))
    header("method", "optima of 40", "mean gap, %", "seconds for all")
    theirs = summarise(problems, "best of ten FasterPAM runs", ten_fasterpams, 0.03)
    ratios = theirs / summarise(problems, "partita", on_matrix, 0.03)
    print(
        f"\nSpeed-up by graph: geometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}"
    )


def thorough(data):
    header("method", "optima of 40", "mean gap, %", "seconds for all")
    summarise(list(graphs(data)), "partita, thorough", partial(on_matrix, effort="thorough"), 0)


def rows(data):
    """From the rows, so the peer's time includes its matrix."""
    header(
        "set", "rows", "k", "ten FasterPAM runs, s", "partita, s", "ratio", "cost above theirs, %"
    )
    for name, k in ROW_CASES:
        X = np.loadtxt(data_folder(data, "kmeans") / f"{name}.csv", delimiter=",", skiprows=1)
        theirs, cost = timed(lambda X=X, k=k: ten_fasterpams(pairwise_distances(X), k), 0.1)
        ours, result = timed(partial(pt.cluster, X, k, "medoid"), 0.1)
        row(name, len(X), k, theirs, ours, theirs / ours, round(100 * (result.value / cost - 1), 3))


def in_own_process(call, *shape):
    """Seconds and peak megabytes of a call on X = `blobs(*shape)`, in a fresh Python on Linux."""
    script = (
        "import partita as pt; from benchmarks.harness import blobs, peak_gb, timed\n"
        f"run = lambda X: {call}; X = blobs{shape}[0]; run(X[:3000])\n"
        "print(timed(lambda: run(X), 0)[0], 1000 * peak_gb())"
    )
    return map(float, subprocess.check_output([sys.executable, "-c", script]).split())


def large(data):
    header("criterion", "rows", "columns", "k", "seconds", "peak memory of the process, MB")
    cases = [
        ("medoid", 100_000, 16, 10),
        ("medoid", 100_000, 64, 200),
        ("medoid", 1_000_000, 8, 10),
    ]
    for criterion, n, d, k in [*cases, ("median_centre", 100_000, 16, 10)]:
        row(criterion, n, d, k, *in_own_process(f"pt.cluster(X, {k}, '{criterion}')", n, d, k))


PARTS = {"default": default, "thorough": thorough, "rows": rows, "large": large}

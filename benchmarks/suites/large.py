"""Rows that come in chunks: memory, scaling, Dask-ML, and what crosses between workers."""

import json
import pickle
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import numpy as np

import partita as pt
from benchmarks.harness import blobs, header, peak_gb, peer, row
from partita.summaries.census import Census

ROWS, COLUMNS, CLUSTERS, CHUNK_ROWS = 25_000_000, 16, 8, 250_000


def chunk(number, rows=CHUNK_ROWS):
    """Overlapping clusters with uniform noise, which is cheap enough to make on every read."""
    centres = 0.35 * np.random.default_rng(0).standard_normal((CLUSTERS, COLUMNS))
    rng = np.random.Generator(np.random.SFC64(number))
    cells = rng.random((rows, COLUMNS))
    for part in np.array_split(cells, 100):
        part += centres[rng.integers(CLUSTERS, size=len(part))]
    return cells


def generated(n):
    da = peer("dask.array")
    chunks = (CHUNK_ROWS,) * (n // CHUNK_ROWS), (COLUMNS,)
    return da.map_blocks(_chunk_at, chunks=chunks, meta=np.empty((0, COLUMNS)))


def _chunk_at(block_id=None):
    return chunk(block_id[0])


@contextmanager
def workers(count=2):
    distributed = peer("distributed")
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(count, **options) as cluster, cluster.get_client() as client:
        yield client


def _measure(source, n, criterion):
    """Runs in a process of its own, and prints its figures."""
    with workers() if source == "cluster" else nullcontext() as client:
        X = np.load(source, mmap_mode="r") if source.endswith(".npy") else generated(n)
        warm = X[: 3 * CHUNK_ROWS]
        pt.score(warm, pt.cluster(warm, CLUSTERS, criterion).labels)
        start = time.perf_counter()
        result = pt.cluster(X, CLUSTERS, criterion)
        middle = time.perf_counter()
        scores = pt.score(X, result.labels)
        seconds = middle - start, time.perf_counter() - middle
        memory = peak_gb() + (sum(client.run(peak_gb).values()) if client else 0)
        print(json.dumps([*seconds, memory, scores["j_w"] / len(X)]))


def _report(title, source, n, criterion="j_w"):
    command = [sys.executable, "-m", __name__, str(source), str(n), criterion]
    row(title, f"{n:,}", criterion, *json.loads(subprocess.check_output(command)))


def _titles():
    header("Source", "Rows", "Criterion", "cluster, s", "score, s", "Peak GB", "j_w per row")


def _write_array(path):
    with path.open("wb") as file:
        shape = {"descr": "<f8", "fortran_order": False, "shape": (ROWS, COLUMNS)}
        np.lib.format.write_array_header_1_0(file, shape)
        for number in range(ROWS // CHUNK_ROWS):
            chunk(number).tofile(file)


def memory(_):
    _titles()
    _report("Dask threads", "threads", ROWS)
    _report("Dask, 2 worker processes", "cluster", ROWS)
    with tempfile.TemporaryDirectory() as folder:
        _write_array(path := Path(folder, "rows.npy"))
        for criterion in ("j_w", "j4", "auto"):
            _report("Mapped .npy", path, ROWS, criterion)


def tenfold(_):
    _titles()
    for n in (ROWS, 10 * ROWS):
        _report("Dask threads", "threads", n)


_COMMAND = """
import sys
from benchmarks.harness import peak_gb
from partita.cli import main
main(sys.argv[1:])
print(peak_gb())
"""


def command(_):
    import polars as pl

    header("Input", "Rows", "Seconds", "Peak GB")
    with tempfile.TemporaryDirectory() as folder:
        for number in range(ROWS // CHUNK_ROWS):
            frame = pl.DataFrame(chunk(number))
            frame.write_parquet(Path(folder, f"{number:03}.parquet"), compression="uncompressed")
            if number < 10:
                frame.write_csv(Path(folder, f"{number:03}.csv"))
        for pattern, n in [
            ("00?.csv", ROWS // 10),
            ("00?.parquet", ROWS // 10),
            ("*.parquet", ROWS),
        ]:
            words = ["cluster", f"{folder}/{pattern}", "-k", str(CLUSTERS), "--criterion", "j_w"]
            words += ["--out", f"{folder}/results", "--overwrite"]
            start = time.perf_counter()
            printed = subprocess.check_output([sys.executable, "-c", _COMMAND, *words])
            row(pattern, f"{n:,}", time.perf_counter() - start, float(printed.split()[-1]))


def dask_ml(_):
    """Both sides read the same chunks, held in memory."""
    KMeans, da = peer("dask_ml.cluster").KMeans, peer("dask.array")
    header("Rows", "Columns", "k", "partita, s", "Dask-ML, s", "Ratio", "j_w over Dask-ML's")
    for n, d, k, spread in [
        (4_000_000, 16, 8, 3.0),
        (2_000_000, 16, 8, 0.5),
        (1_000_000, 64, 32, 1.0),
    ]:
        X = da.from_array(blobs(n, d, k, spread)[0], (CHUNK_ROWS, d)).persist()
        pt.cluster(X[:200_000], k, "j_w")
        KMeans(k, random_state=0, max_iter=2).fit(X[:5000])
        start = time.perf_counter()
        ours = pt.cluster(X, k, "j_w").labels.compute()
        middle = time.perf_counter()
        theirs = KMeans(k, random_state=0).fit(X).labels_.compute()
        mine, other = middle - start, time.perf_counter() - middle
        values = [pt.score(X, labels, "j_w")["j_w"] for labels in (ours, theirs)]
        row(f"{n:,}", d, k, mine, other, other / mine, f"{values[0] / values[1]:.5f}")


def quality(_):
    """Where clusters overlap, the search in memory also varies with its seed."""
    da, n = peer("dask.array"), 500_000
    header("Columns", "k", "Spread", "Criterion", "Passes", "In chunks", "In memory, next seed")
    for d, k, spread in [(16, 8, 3.0), (16, 8, 1.0), (4, 10, 0.7)]:
        X = blobs(n, d, k, spread)[0] @ (np.eye(d) + 0.2 * np.tri(d))
        for criterion in ("j_w", "j1", "j4", "scott_symons", "auto"):
            found = pt.cluster(da.from_array(X, (50_000, d)), k, criterion)
            known, again = (pt.cluster(X, k, criterion, seed=seed).value for seed in (0, 1))
            worse = (-1 if criterion == "j1" else 1) / abs(known)
            gaps = (f"{(value - known) * worse:+.3%}" for value in (found.value, again))
            row(d, k, spread, criterion, len(found.history), *gaps)


def _count_true_sizes():
    """Dask's guess at a summary's size would not look inside it."""
    peer("dask.sizeof").sizeof.register(Census, lambda census: len(pickle.dumps(census)))


def _received(dask_worker):
    return sum(transfer["total"] for transfer in dask_worker.transfer_incoming_log)


def traffic(_):
    """What workers fetch from one another, by their logs; and all bytes on loopback, by Linux's."""
    X = generated(40 * CHUNK_ROWS)
    header("Work", "Passes", "Between workers, per pass", "All traffic, per pass")
    with workers() as client:
        client.run(_count_true_sizes)

        def counters():
            loopback = peer("psutil").net_io_counters(pernic=True)["lo"].bytes_sent
            return np.array([sum(client.run(_received).values()), loopback])

        def measure(title, passes, work):
            before = counters()
            result = work()
            row(title, passes, *(f"{moved // passes:,}" for moved in counters() - before))
            return result

        result = measure("cluster, with its sample", 2, lambda: pt.cluster(X, CLUSTERS, "j_w"))
        assert len(result.history) == 1
        for name, passes in [("calinski_harabasz", 1), ("j4", 1), ("davies_bouldin", 2)]:
            measure(f"score {name}", passes, partial(pt.score, X, result.labels, name))


PARTS = {
    "memory": memory,
    "tenfold": tenfold,
    "command": command,
    "dask_ml": dask_ml,
    "quality": quality,
    "traffic": traffic,
}

if __name__ == "__main__":
    _measure(sys.argv[1], int(sys.argv[2]), sys.argv[3])

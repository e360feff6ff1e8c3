"""A real cluster of worker processes, on loopback."""

import json
import os

import dask.array as da
import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster

import partita as pt
from partita.cli import main


@pytest.fixture(scope="module")
def cluster():
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(2, processes=True, **options) as started:
        yield started


def test_workers_give_the_values_that_memory_does(cluster, groups):
    X, labels = groups(900)
    names = ["silhouette", "davies_bouldin", "simplified_silhouette", "j4"]
    lazy = da.from_array(X, ((400, 0, 1, 499), 4)), da.from_array(labels, 300)
    with cluster.get_client():
        scores, agreement = pt.score(*lazy, names), pt.compare(labels, lazy[1], "adjusted_rand")
    assert dict(scores) == pytest.approx(dict(pt.score(X, labels, names)), rel=1e-9)
    assert agreement["adjusted_rand"] == 1


def test_a_worker_that_ends_during_a_search_changes_nothing(cluster, groups, tmp_path):
    X, _ = groups(200_000, spread=1.5)
    mark, here = tmp_path / "ended", os.getpid()

    def read(chunk, block_id=None):
        if block_id[0] == 13 and os.getpid() != here and not mark.exists():
            mark.touch()
            os._exit(1)
        return chunk

    stored = da.from_array(X, (10_000, 4))
    expected = pt.cluster(stored, 3, "j_w")
    labels = expected.labels.compute()
    with cluster.get_client() as client:
        result = pt.cluster(stored.map_blocks(read, meta=X[:0]), 3, "j_w")
        assert mark.exists()
        assert (result.value, result.sizes) == (expected.value, expected.sizes)
        assert (result.labels.compute() == labels).all()
        client.wait_for_workers(2)


def test_the_command_runs_on_a_scheduler(cluster, groups, tmp_path, monkeypatch, capsys):
    X, truth = groups(60_000, spread=20)
    monkeypatch.chdir(tmp_path)
    for number, part in enumerate(np.array_split(X, 3)):
        pl.DataFrame(part).write_parquet(f"{number}.parquet")
    before = cluster.scheduler.n_tasks
    words = f"cluster *.parquet -k 3 --criterion j_w --json --scheduler {cluster.scheduler_address}"
    assert main(words.split()) == 0
    assert cluster.scheduler.n_tasks > before
    labels = pl.read_parquet(json.loads(capsys.readouterr().out)["files"]["labels"])["cluster"]
    assert pt.compare(truth, labels, "adjusted_rand")["adjusted_rand"] == 1


def test_a_table_for_workers_cannot_be_transposed(cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("x,1,2,4\ny,3,5,9\n")
    assert main(["cluster", "t.csv", "--transpose", "--scheduler", cluster.scheduler_address]) == 2
    assert "--transpose needs the whole table in memory" in capsys.readouterr().err

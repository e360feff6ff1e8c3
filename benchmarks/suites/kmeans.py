"""k-means beside scikit-learn, faiss, scikit-learn-intelex and bkmeans."""

import numpy as np

import partita as pt
from benchmarks.harness import blobs, data_folder, peer


def read(data, name):
    return np.loadtxt(data_folder(data, "kmeans") / f"{name}.csv", delimiter=",", skiprows=1)


def j_w(X, labels):
    return pt.score(X, labels, "j_w")["j_w"]


def photograph():
    return peer("sklearn.datasets").load_sample_image("china.jpg") / 255


def patches():
    grey = photograph().mean(axis=2).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(grey, (8, 8))
    return np.ascontiguousarray(windows[::2, ::2].reshape(-1, 64))


def large_inputs(data):
    yield "letter", read(data, "letter"), 50
    yield "overlapping", blobs(20_000, 16, 50, 1.0)[0], 50
    yield "separated", blobs(200_000, 32, 20, 3.0)[0], 20
    yield "pixels", photograph().reshape(-1, 3), 32
    yield "separated", blobs(1_000_000, 4, 10, 6.0)[0], 10
    yield "overlapping", blobs(1_000_000, 4, 10, 1.5)[0], 10
    yield "patches", patches(), 64
    yield "separated", blobs(50_000, 128, 100, 2.0, dtype=np.float32)[0], 100
    yield "overlapping", blobs(50_000, 128, 100, 0.3, dtype=np.float32)[0], 100


def describe(name, X, k):
    single = ", float32" if X.dtype == np.float32 else ""
    return f"{name}, {X.shape[0]:,} × {X.shape[1]:,}{single}, k = {k}"


def by_partita(X, k, seed=0, **options):
    return pt.cluster(X, k, "j_w", seed=seed, **options).labels


def by_sklearn(X, k, starts, seed=0, module="sklearn.cluster"):
    return peer(module).KMeans(k, n_init=starts, random_state=seed).fit(X).labels_


def by_faiss(X, k, starts, seed=0):
    X = np.ascontiguousarray(X, np.float32)
    model = peer("faiss").Kmeans(X.shape[1], k, nredo=starts, seed=seed)
    model.train(X)
    return model.index.search(X, 1)[1].ravel()


def by_bkmeans(X, k):
    model = peer("bkmeans").BKMeans(n_clusters=k, random_state=0)
    model.fit(X)
    return model.labels_


BEST_OF_TEN = {
    "scikit-learn": lambda X, k: by_sklearn(X, k, 10),
    "faiss": lambda X, k: by_faiss(X, k, 10),
    "intelex": lambda X, k: by_sklearn(X, k, 10, module="sklearnex.cluster"),
    "bkmeans": by_bkmeans,
}

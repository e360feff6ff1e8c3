"""The labelled embeddings that the automatic rule is fitted and judged on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import corpus
from benchmarks.corpus import Case
from benchmarks.harness import data_folder
from partita.data.rows import as_rows
from partita.search.problem import Problem
from partita.selection.auto import AUTO
from partita.selection.auto.topics import proposals, rule
from partita.selection.auto.topics.measures import TopicField
from partita.selection.choice import Counts

#: How much one set of each kind counts.
KINDS = {
    "embeddings": 3.0,
    "topic subsets": 1.0,
    "blends": 1.0,
    "other texts": 1.5,
    "other subsets": 0.6,
    "tf-idf": 1.0,
    "generated directions": 0.4,
}
_SUBSETS, _LEAST_TOPICS = 10, 8


def suite(data: Path | None) -> list[Case]:
    return [
        case._replace(rows=case.rows.astype(np.float32), references=[_codes(case.references[0])])
        for case in corpus.suite(data, "embeddings")
    ]


def other_texts(data: Path | None) -> Iterator[Case]:
    """What `embed_texts.py` wrote, as vectors and as TF-IDF."""
    for path in sorted(data_folder(data, "embedded").glob("*.npz")):
        saved, name = np.load(path), path.stem
        yield Case("other texts", name, saved["rows"].astype(np.float32), [saved["labels"]], name)
        words = TfidfVectorizer(sublinear_tf=True, stop_words="english").fit_transform(
            saved["texts"]
        )
        kept = np.diff(words.indptr) > 0
        yield Case("tf-idf", name, words[kept], [saved["labels"][kept]], name)


def subsets(parent: Case, count: int = _SUBSETS) -> Iterator[Case]:
    """Some of a set's topics. Every other subset has topics of very unequal sizes."""
    topics = parent.references[0]
    k = topics.max() + 1
    for turn in range(count):
        rng = np.random.default_rng([turn, *parent.name.encode()])
        kept = round(np.exp(rng.uniform(np.log(min(_LEAST_TOPICS, k)), np.log(k))))
        shares = np.exp(rng.uniform(-2 * (turn % 2), 0, k)) * (rng.permutation(k) < kept)
        shares *= rng.uniform(0.7, 1) / shares.max()
        rows = np.flatnonzero(rng.random(len(topics)) < shares[topics])
        kind = "topic subsets" if parent.kind == "embeddings" else "other subsets"
        name = f"{parent.name} {turn}"
        yield Case(kind, name, parent.rows[rows], [_codes(topics[rows])], parent.parent)


def blended(parents: list[Case], n: int, k: int, seed: int = 0, noise: float = 0.3):
    """Each row is a random blend of three real vectors of one topic, plus noise of this length."""
    rng = np.random.default_rng(seed)
    pools = [c.rows[c.references[0] == j] for c in parents for j in range(c.counts[0])]
    pools = sorted(pools, key=len, reverse=True)[:k]
    topics, d = rng.integers(k, size=n), pools[0].shape[1]
    rows = np.empty((n, d), np.float32)
    for topic, pool in enumerate(pools):
        at = np.flatnonzero(topics == topic)
        shares = rng.dirichlet(np.ones(3), len(at)).astype(np.float32)
        some = np.einsum("ij,ijk->ik", shares, pool[rng.integers(len(pool), size=shares.shape)])
        some += noise / d**0.5 * rng.standard_normal(some.shape, np.float32)
        rows[at] = some / np.linalg.norm(some, axis=1, keepdims=True)
    return rows, topics


def generated(count: int) -> Iterator[Case]:
    """Clouds around random directions, in few columns or many, and sometimes in families."""
    for turn in range(count):
        rng = np.random.default_rng([turn, 15])
        d = int(rng.choice([4, 8, 32, 128, 384]))
        k = int(np.exp(rng.uniform(np.log(2), np.log(min(d + 2, 150)))))
        n = int(np.clip(k * np.exp(rng.uniform(np.log(15), np.log(300))), 100, 3000))
        topics = _codes(rng.choice(k, n, p=rng.dirichlet(np.full(k, rng.choice([2, 20])))))
        centres = rng.normal(size=(k, d)) + rng.choice([0, 1]) * rng.normal(size=d)
        rows = centres[topics] + rng.uniform(0.4, 1) * d**0.5 / 8 * rng.normal(size=(n, d))
        yield Case("generated directions", f"clouds {turn}", rows, [topics], f"clouds {turn}")


def cases(data: Path | None) -> list[Case]:
    four, others = suite(data), [*other_texts(data)]
    found = [*four, *others, *generated(30)]
    found += [case for parent in four for case in subsets(parent)]
    found += [case for each in others if each.kind != "tf-idf" for case in subsets(each, 6)]
    for parent in four[1:]:
        for share in (1, 2):
            k = min(parent.counts[0], 70) // share
            rows, topics = blended([parent], 60 * k, k, share)
            found.append(Case("blends", f"{parent.name} {k}", rows, [topics], parent.parent))
        rows, topics = blended([parent], 9000, k, 3)
        found.append(Case("blends", f"{parent.name} long", rows, [topics], parent.parent))
    return found


def surveyed(case: Case):
    """The survey, how many proposals it made with k unknown, its field, and its rows' places."""
    survey = rule.sampled(Problem(as_rows(case.rows), 1, AUTO), Counts(), (), case.rows.shape[0])
    proposals.explore(survey, Counts())
    unasked = len(survey.proposals)
    proposals.propose(survey, case.counts)
    return survey, unasked, TopicField.of(survey, survey.proposals), survey.drawn.positions


def _codes(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]

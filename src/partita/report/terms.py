"""The words of a free-text column that tell each cluster from the rest."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from partita.blocks.kernel import Array
from partita.data.labels import cluster_sums
from partita.data.positions import stratified
from partita.report.profiles import SHARE, Grouping, Profile, share_line
from partita.report.significance import g_statistic

_MOST_TEXTS, _MOST_CHARACTERS, _MOST_TERMS = 30_000, 1000, 10_000
_PER_CLUSTER = 4
# G beyond this has a chance of one in a thousand.
_LEAST_G, _LEAST_LIFT = 10.8, 2.0
_CONTACT = re.compile(r"\S*(@|://|www\.)\S*")
# Chinese and Japanese have no spaces, so each pair of characters stands for a word.
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|((?:[^\W\d_{_UNSPACED}]|[\u0900-\u0dff]){{3,30}})")
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        "about after all also and any are been but can could did didn does doesn don for from get "
        "had has have hasn haven her here him his how into isn its just not our out she should "
        "some than that the their them then there these they this was wasn were what when where "
        "which who why will with would you your",
    )
)


def of_words(name: str, texts: Sequence[str | None], grouping: Grouping) -> Profile:
    """A line for each telling word: the share of each cluster's texts that have it."""
    k, labels = grouping.k, grouping.where(np.array([bool(text) for text in texts]))
    drawn = stratified(labels, _MOST_TEXTS, np.random.default_rng(0))
    drawn = drawn[labels[drawn] >= 0]
    labels, bags = labels[drawn], [_words_in(texts[at] or "") for at in drawn.tolist()]
    tally = Counter(word for bag in bags for word in bag).most_common(_MOST_TERMS)
    terms = [word for word, rows in tally if rows >= max(grouping.least_rows, 2)]
    places = {word: at for at, word in enumerate(terms)}
    pairs = [(row, places[word]) for row, bag in enumerate(bags) for word in bag if word in places]
    rows, found = np.array(pairs, np.int64).reshape(-1, 2).T
    weights = np.ones(len(drawn)) if grouping.weights is None else grouping.weights[drawn]
    hits, masses = (
        np.bincount(found * k + labels[rows], each, len(terms) * k).reshape(-1, k)
        for each in (None, weights[rows])
    )
    counts, sizes = cluster_sums(labels, k), cluster_sums(labels, k, weights)
    shown = grouping.shown(counts)
    lines = (
        share_line(SHARE, terms[at], masses[at], sizes, shown) for at in _telling(hits, counts)
    )
    return Profile(name, "words", tuple(lines), counts, 0.0, used=False)


def _words_in(text: str) -> list[str]:
    found = _WORD.findall(_CONTACT.sub(" ", text[:_MOST_CHARACTERS]).casefold())
    return sorted({pair or word for pair, word in found} - _FUNCTION_WORDS)


def _telling(hits: Array, counts: Array) -> list[int]:
    others, rest = hits.sum(axis=1, keepdims=True) - hits, counts.sum() - counts
    with np.errstate(invalid="ignore", divide="ignore"):
        evidence = g_statistic(hits, counts, others, rest)
    evidence = np.where(hits * rest > _LEAST_LIFT * others * counts, evidence, 0)
    best = np.argsort(-evidence, axis=0, kind="stable")[:_PER_CLUSTER].T
    chosen = (at for label, own in enumerate(best) for at in own if evidence[at, label] > _LEAST_G)
    return list(dict.fromkeys(map(int, chosen)))

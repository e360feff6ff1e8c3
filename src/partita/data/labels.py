"""Every form of labels becomes codes here, without sorting the rows."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.chunked import PerRow, source_of
from partita.blocks.kernel import Array, frozen, kernel
from partita.data.positions import row_at
from partita.data.rows import is_frame

NOISE = -1

_FEW_ROWS = 2000
# Among this many words, two share a 64-bit hash less than once in 10¹⁴ times.
_MOST_HASHED = 500


@dataclass(frozen=True)
class Labels:
    """`codes` are int32 positions in `names`, or -1 for noise. Sortable names are sorted."""

    codes: Array
    names: list[Any]

    @property
    def k(self) -> int:
        return len(self.names)


class Headcount(NamedTuple):
    """For each cluster: how many rows it has, and the position of the first."""

    sizes: Array
    firsts: Array

    @classmethod
    def of(cls, k: int, codes: Array, start: int = 0) -> "Headcount":
        sizes, firsts = np.zeros((2, k + 1), np.int64)
        _count_backwards(frozen(codes, np.int32), sizes, firsts)
        return cls(sizes[1:], firsts[1:] + start)

    @classmethod
    def of_all(cls, codes: PerRow, k: int) -> "Headcount":
        source = source_of(codes)
        return source.fold(partial(cls.of, k), cls.merged, source.first_rows())

    def merged(self, later: "Headcount") -> "Headcount":
        return Headcount(self.sizes + later.sizes, np.where(self.sizes, self.firsts, later.firsts))

    @property
    def order(self) -> Array:
        """The clusters by falling size, ties by first row."""
        return np.lexsort((self.firsts, -self.sizes))

    @property
    def numbers(self) -> Array:
        """Each code's place in that order. Noise, as the last entry, stays -1."""
        numbers = np.empty(len(self.sizes) + 1, np.int32)
        numbers[:-1], numbers[-1] = self.order.argsort(), NOISE
        return numbers


def as_labels(
    labels: Any, n: int | None = None, *, noise: bool = True, name: str = "labels"
) -> Labels:
    """With `noise=False`, -1 is a label like any other."""
    if (coded := _from_series(labels, noise, name)) and n in (None, len(coded.codes)):
        return coded
    values = _flat(labels, name)
    if n is not None and len(values) != n:
        raise ValueError(f"{name} has {len(values)} entries, but there are {n} rows")
    if values.dtype.kind in "iu" and (coded := _from_close_integers(values, noise)):
        return coded
    if values.dtype.kind in "biufSU" and len(values) > _FEW_ROWS:
        # Only one label of each bit pattern becomes a Python object.
        patterns, firsts = _equal_bytes(values)
        if coded := _from_distinct(patterns, values[firsts].tolist(), noise, name):
            return coded
    return _from_hashables(values.tolist(), noise, name)


def cluster_sums(codes: Array, k: int, values: Array | None = None) -> Array:
    """Each cluster's number of rows, or its sum of `values`. Noise counts in none."""
    return np.bincount(codes + 1, values, k + 1)[1:]


def numbered_by_size(codes: Array, k: int) -> tuple[Array, Array, Array]:
    """New codes by falling size, ties by first row; the old code of each; and their sizes."""
    counts = Headcount.of(k, codes)
    return counts.numbers.take(codes), counts.order, counts.sizes[counts.order]


def _flat(labels: Any, name: str) -> Array:
    if isinstance(labels, list | tuple):
        kinds = set(map(type, labels))
        if not all(issubclass(kind, int | np.integer | list | np.ndarray) for kind in kinds):
            # NumPy would spell 1 and "1" alike, and spread tuples over columns.
            return np.fromiter(labels, object, len(labels))
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must have one entry per row, but has shape {values.shape}")
    return values


def _from_series(labels: Any, noise: bool, name: str) -> Labels | None:
    """Text and categories, without a Python object for each row."""
    if not is_frame(labels):
        return None
    from partita.data.frames import factorised, text_hashes

    if (hashes := text_hashes(labels)) is not None:
        patterns, firsts = _equal_bytes(hashes)
        if len(firsts) <= _MOST_HASHED:
            return _from_distinct(patterns, [*map(labels.item, firsts.tolist())], noise, name)
    found = factorised(labels)
    return None if found is None or found.has_gaps else _from_distinct(*found[:2], noise, name)


def _from_distinct(positions: Array, distinct: list[Any], noise: bool, name: str) -> Labels | None:
    """None if a label is missing: the slow way names its row."""
    try:
        coded = _from_hashables(distinct, noise, name)
    except ValueError:
        return None
    return Labels(frozen(coded.codes.take(positions)), coded.names)


def _from_close_integers(values: Array, noise: bool) -> Labels | None:
    n = len(values)
    if not n or (values.dtype == np.uint64 and values.max() >= 2**63):
        return None
    # Only the part of the table that the labels' range needs is ever touched.
    table, codes, names = np.empty(4 * n + 1024, np.int32), np.empty(n, np.int32), np.empty(n, int)
    k = _number_integers(frozen(values, np.int64), noise, table, codes, names)
    return Labels(frozen(codes), names[:k].tolist()) if k >= 0 else None


def _equal_bytes(values: Array) -> tuple[Array, Array]:
    """A number for each row, the same where their bytes are, and the first row with each."""
    if values.itemsize % 4:
        padded = f"S{values.itemsize + -values.itemsize % 4}"
        values = values.astype(padded if values.dtype.kind == "S" else np.float32)
    word = np.uint32 if values.itemsize % 8 else np.uint64
    words = frozen(values).view(word).reshape(len(values), -1)
    patterns, firsts = np.empty(len(values), np.intp), np.empty(len(values), np.intp)
    table = np.zeros(1 << 12, np.int32)
    while (count := _number_patterns(words, table, patterns, firsts)) < 0:
        table = np.zeros(32 * len(table), np.int32)
    return patterns, firsts[:count]


def _from_hashables(values: list[Any], noise: bool, name: str) -> Labels:
    try:
        distinct = list(dict.fromkeys(values))
    except TypeError as error:
        raise TypeError(f"{name} must be hashable values: {error}") from None
    for label in distinct:
        if _is_missing(label):
            row = next(at for at, value in enumerate(values) if value is label)
            raise ValueError(f"{name} has a missing label in {row_at(row)}. Use -1 for noise")
    names = [label for label in distinct if not (noise and label == NOISE)]
    with suppress(TypeError):
        names = sorted(names)
    code_of = {NOISE: NOISE} | {label: code for code, label in enumerate(names)}
    codes = np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
    return Labels(frozen(codes), names)


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA refuses to be true or false.
        return True


@kernel
def _count_backwards(codes: Array, sizes: Array, firsts: Array) -> None:
    for row in range(codes.size - 1, -1, -1):
        sizes[codes[row] + 1] += 1
        firsts[codes[row] + 1] = row


@kernel
def _number_integers(values: Array, noise: bool, table: Array, codes: Array, names: Array) -> int:
    """Gives the number of names, or -1 if their range outgrows the table."""
    lowest = highest = values[0]
    seen = np.uint64(0)
    for row in range(values.size):
        lowest, highest = min(lowest, values[row]), max(highest, values[row])
        seen |= np.uint64(1) << np.uint64(values[row] & 63)
        codes[row] = np.int32(values[row])
    # Most labels are 0 to k - 1, and so their own codes.
    if lowest == 0 and highest < 63 and seen == (np.uint64(2) << np.uint64(highest)) - np.uint64(1):
        for code in range(highest + 1):
            names[code] = code
        return highest + 1
    if np.uint64(highest) - np.uint64(lowest) >= np.uint64(table.size):
        return -1
    for offset in range(highest - lowest + 1):
        table[offset] = NOISE
    for row in range(values.size):
        table[np.uint64(values[row] - lowest)] = 0
    k = 0
    for offset in range(highest - lowest + 1):
        if noise and lowest + offset == NOISE:
            table[offset] = NOISE
        elif table[offset] == 0:
            table[offset], names[k] = k, lowest + offset
            k += 1
    for row in range(values.size):
        codes[row] = table[np.uint64(values[row] - lowest)]
    return k


@kernel
def _number_patterns(words: Array, table: Array, patterns: Array, firsts: Array) -> int:
    """By open addressing. Gives the number of patterns, or -1 once the table is half full."""
    count, mask = 0, np.uint64(table.size - 1)
    for row in range(len(words)):
        mixed = np.uint64(0)
        for at in range(words.shape[1]):
            mixed = (mixed + words[row, at]) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        slot = (mixed * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & mask
        while table[slot] and _differ(words, row, firsts[table[slot] - 1]):
            slot = (slot + np.uint64(1)) & mask
        if not table[slot]:
            if 2 * count >= table.size:
                return -1
            firsts[count] = row
            count += 1
            table[slot] = count
        patterns[row] = table[slot] - 1
    return count


@kernel
def _differ(words: Array, row: int, other: int) -> bool:
    at = 0
    while at < words.shape[1] and words[np.uint64(row), at] == words[np.uint64(other), at]:
        at += 1
    return at < words.shape[1]

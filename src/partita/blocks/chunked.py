"""Sources of rows: a recipe for each chunk and passes over them, or one chunk that is in memory.

`PerRow` data has an entry for each row of a source: an array beside `OneChunk`, and `Chunked`
with the same lengths beside `Chunked`. Code that only hands it on serves both. The records that
searches in memory read, such as `Problem`, declare arrays, so chunks enter them through a `cast`.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import accumulate, pairwise
from operator import getitem
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np

from partita.blocks.calls import Call, groups, merging, result_of, tree
from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import run, thread_count
from partita.blocks.progress import announce

Summary = TypeVar("Summary")

_CHUNKS_PER_THREAD = 8


@dataclass(frozen=True, eq=False)
class Chunked:
    """A method's `others` have the same `lengths`, or are None. No task sees an empty chunk."""

    #: For each chunk: a `Call`, a Dask `Delayed`, or the rows themselves.
    chunks: Sequence[Any]
    lengths: tuple[int, ...]
    on_dask: bool
    #: An array of no rows, with the chunks' type and columns. None if they are not arrays.
    blank: Any = None
    #: What the caller passed, so that it is known again without a pass.
    origin: object = None

    in_memory = False

    @cached_property
    def starts(self) -> list[int]:
        """Each chunk's first row, and then the number of rows."""
        return [0, *accumulate(self.lengths)]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *np.shape(self.blank)[1:]

    @property
    def dtype(self) -> Any:
        return self.blank.dtype

    def __len__(self) -> int:
        return self.starts[-1]

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("this needs all rows in memory, and these are read a chunk at a time")

    def __getitem__(self, positions: Array | slice) -> Array:
        """Fetches the rows at these positions, reading only the chunks that hold one."""
        if isinstance(positions, slice):
            positions = np.arange(*positions.indices(len(self)))
        order = np.argsort(positions, kind="stable")
        return self.picked(positions[order]).gathered()[order.argsort()]

    def first_rows(self) -> "Chunked":
        """Gives each chunk's task the position of its first row."""
        return replace(self, chunks=self.starts[:-1], blank=None)

    def sizes(self) -> "Chunked":
        """Gives each chunk's task its number of rows."""
        return replace(self, chunks=self.lengths, blank=None)

    def beside(self, column: "Chunked | OneChunk", name: str) -> "Chunked":
        """The column's entries, cut where these rows are."""
        return column.cut_like(self, name)

    def cut_like(self, rows: "Chunked", name: str) -> "Chunked":
        _require_length(name, len(self), len(rows))
        if self.on_dask and not rows.on_dask:
            raise TypeError(f"{name} is a Dask collection, so X must be one too")
        entries = self.map(np.asarray, blank=np.asarray(self.blank))._recut(rows.lengths)
        return replace(entries, on_dask=rows.on_dask)

    def map(self, task: Callable[..., Any], *others: Any, blank: Any = None) -> "Chunked":
        chunks = [Call(task, *parts) for parts in self._beside(others)]
        return replace(self, chunks=chunks, blank=blank)

    def stacked(self, task: Callable[..., Any], *others: Any) -> "Chunked":
        """`map` for arrays, whose type the task shows on one row of zeros."""
        with np.errstate(all="ignore"):
            blank = task(*map(_one_row_like, (self, *others)))[:0]
        return self.map(task, *others, blank=blank)

    def picked(self, positions: Array, take: Callable[..., Any] = getitem) -> "Chunked":
        """The rows at these ascending positions."""
        places = np.split(positions, positions.searchsorted(self.starts[1:-1]))
        parts = zip(self.chunks, places, self.starts, strict=False)
        chunks = [Call(take, chunk, at - start) for chunk, at, start in parts]
        return replace(self, chunks=chunks, lengths=tuple(map(len, places)))

    def where(self, kept: Any) -> Callable[[Any], Any]:
        """One pass. Gives the function that narrows anything beside these rows to those `kept`."""
        counts = kept.each(np.count_nonzero, stage="counting rows")
        lengths = tuple(int(next(counts)) if length else 0 for length in self.lengths)

        def narrowed(rows: Chunked) -> Chunked:
            some = replace(rows.map(_kept, kept, blank=rows.blank), lengths=lengths)
            return rows if lengths == self.lengths else some

        return narrowed

    def delivered(self) -> Any:
        """What a caller gets: a lazy Dask array, or else an array mapped from a temporary file."""
        if self.on_dask:
            from partita.blocks.on_dask import lazy_array

            calls = [Call(np.array, chunk) for chunk in self._filled]
            return lazy_array(calls, self.lengths, self.blank)
        if not len(self):
            return self.blank
        with tempfile.TemporaryFile() as file:
            for chunk in self.each(_same, stage="writing"):
                file.write(np.ascontiguousarray(chunk, self.dtype).data)
            file.flush()
            return np.memmap(file, self.dtype, "r+", shape=self.shape)

    def _recut(self, lengths: tuple[int, ...]) -> "Chunked":
        """The same rows of an array, in chunks of these lengths."""
        if lengths == self.lengths:
            return self
        # Several new chunks may need one old chunk, which is then made once.
        old = [Call(np.asarray, chunk, apart=True) for chunk in self.chunks]
        starts = np.array(self.starts)

        def joined(start: int, stop: int) -> Call:
            held = range(starts.searchsorted(start, "right") - 1, starts.searchsorted(stop))
            cuts = {at: slice(max(start - starts[at], 0), stop - starts[at]) for at in held}
            parts = (Call(getitem, old[at], cuts[at]) for at in held if self.lengths[at])
            return Call(_concatenated, *parts)

        chunks = [joined(*ends) for ends in pairwise([0, *accumulate(lengths)])]
        return replace(self, chunks=chunks, lengths=lengths)

    def each(
        self, task: Callable[..., Summary], *others: Any, stage: str = ""
    ) -> Iterator[Summary]:
        """One pass: the task's result for each chunk that has rows."""
        return results(self._tasks(task, others), self.on_dask, stage)

    def fold(
        self,
        task: Callable[..., Summary],
        merge: Callable[[Summary, Summary], Summary],
        *others: Any,
        stage: str = "",
    ) -> Summary:
        """One pass: merges neighbouring results as a tree, the same on either back end."""
        tasks = self._tasks(task, others)
        if self.on_dask:
            return next(results([merging(tasks, merge)], True, stage))
        return tree(results(tasks, False, stage), len(tasks), partial(reduce, merge))

    def merged(self, merge: Callable[[Summary, Summary], Summary], stage: str = "") -> Summary:
        """One pass, where each chunk is a summary already."""
        return self.fold(_same, merge, stage=stage)

    def against_all(
        self, task: Callable[[Any, Any], Any], merge: Callable[[Any, Any], Any]
    ) -> "Chunked":
        """For each chunk, `task(that chunk, another)` merged over all chunks."""
        made = [Call(_same, chunk, apart=True) for chunk in self.chunks]
        filled = [chunk for chunk, length in zip(made, self.lengths, strict=True) if length]
        pairs = ([Call(task, own, other, apart=True) for other in filled] for own in made)
        return replace(self, chunks=[merging(row, merge) for row in pairs], blank=None)

    def gathered(self) -> Array:
        return frozen(np.concatenate([np.asarray(self.blank), *self.each(_same)]))

    @property
    def _filled(self) -> list[Any]:
        parts = zip(self.chunks, self.lengths, strict=True)
        return [chunk if length else self.blank for chunk, length in parts]

    def _beside(self, others: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
        columns = ([None] * len(self.chunks) if each is None else each._filled for each in others)
        return zip(self.chunks, *columns, strict=True)

    def _tasks(self, task: Callable[..., Any], others: Sequence[Any]) -> list[Call]:
        parts = zip(self._beside(others), self.lengths, strict=True)
        return [Call(task, *chunks, apart=True) for chunks, length in parts if length]


class OneChunk:
    """Rows in memory. Tasks run at once, on the arrays themselves."""

    __slots__ = ("_values",)
    in_memory, on_dask, origin, blank = True, False, None, None

    def __init__(self, values: Any) -> None:
        self._values = values

    def first_rows(self) -> int:
        return 0

    def sizes(self) -> int:
        return int(self._values.shape[0])

    def map(self, task: Callable[..., Any], *others: Any, **_: Any) -> Any:
        return task(self._values, *others)

    stacked = map

    def fold(
        self, task: Callable[..., Summary], merge: Any, *others: Any, stage: str = ""
    ) -> Summary:
        return task(self._values, *others)

    def beside(self, column: "Chunked | OneChunk", name: str) -> Any:
        return column.gathered()

    def cut_like(self, rows: Chunked, name: str) -> Chunked:
        given = self._values
        is_plain = isinstance(given, list | tuple)
        entries = np.fromiter(given, object, len(given)) if is_plain else np.asarray(given)
        _require_length(name, len(entries) if entries.ndim else 1, len(rows))
        chunks = [entries[start:stop] for start, stop in pairwise(rows.starts)]
        return replace(rows, chunks=chunks, blank=entries[:0], origin=None)

    def picked(self, positions: Array) -> Any:
        return self._values[positions]

    def where(self, kept: Any) -> Callable[[Any], Any]:
        positions = np.flatnonzero(kept)
        return lambda rows: rows if len(positions) == len(kept) else _taken(rows, positions)

    def gathered(self) -> Any:
        return self._values

    delivered = gathered


PerRow: TypeAlias = Array | Chunked
#: What a task may be given with each chunk: also nothing, or one number such as `first_rows`.
Beside: TypeAlias = PerRow | int | None


def source_of(values: Any) -> Chunked | OneChunk:
    return values if isinstance(values, Chunked) else OneChunk(values)


def results(calls: Sequence[Call], on_dask: bool, stage: str = "") -> Iterator[Any]:
    """In order. On threads, only a few are made before they are handed on."""
    if stage:
        announce(stage, 0.0)
    if on_dask:
        from partita.blocks.on_dask import computed

        yield from computed(calls)
        return
    size = _CHUNKS_PER_THREAD * thread_count()
    for done, group in enumerate(groups(calls, size), 1):
        yield from run(result_of, group)
        if stage:
            announce(stage, min(done * size / len(calls), 1.0))


def _require_length(name: str, entries: int, rows: int) -> None:
    if entries != rows:
        raise ValueError(f"{name} has {entries} entries, but there are {rows} rows")


def _same(chunk: Any) -> Any:
    return chunk


def _one_row_like(rows: Chunked | None) -> Array | None:
    return None if rows is None else np.zeros((1, *rows.shape[1:]), rows.dtype)


def _taken(rows: Any, positions: Array) -> Any:
    return frozen(rows[positions]) if isinstance(rows, np.ndarray) else rows[positions]


def _kept(chunk: Array, kept: Array) -> Array:
    return chunk if kept.all() else chunk[kept]


def _concatenated(*parts: Array) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)

"""Turns calls into Dask graphs, which run under whichever scheduler is active."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from scipy.sparse import issparse

from partita.blocks.blas import single_threaded_blas
from partita.blocks.calls import Call, result_of
from partita.blocks.chunked import Chunked
from partita.blocks.kernel import Array
from partita.blocks.pool import thread_limit


def computed(calls: Sequence[Call]) -> list[Any]:
    graph = _Graph("pass")
    keys = [graph.key_of(call) for call in calls]
    graph.tasks[graph.name] = (list, keys)
    return Delayed(graph.name, graph.finished()).compute()


def lazy_array(calls: Sequence[Call], lengths: Sequence[int], blank: Array) -> Any:
    """A Dask array with the calls' results as its chunks."""
    graph = _Graph("rows")
    for number, call in enumerate(calls):
        graph.tasks[(graph.name, number, *[0] * (blank.ndim - 1))] = graph.task_of(call)
    chunks = tuple(lengths), *((width,) for width in blank.shape[1:])
    return dask.array.Array(graph.finished(), graph.name, chunks, meta=blank)


def chunks_of(X: Any, name: str) -> Chunked:
    """Of a Dask array, frame or series."""
    if not hasattr(X, "chunks"):
        return _counted(_in_fixed_order(X), X._meta)
    # An array that was made from a frame has that frame's shuffle built in.
    if any(isinstance(key, tuple) and str(key[0]).startswith("zpartd-") for key in X.dask):
        raise ValueError(
            f"{name} comes from a shuffle on disk, which gives its rows in a new order each time. "
            "Pass the Dask frame itself, or shuffle with shuffle_method='tasks'"
        )
    if X.ndim == 2 and X.numblocks[1] > 1:
        X = X.rechunk({1: -1} if np.isnan(X.shape[0]) else {0: "auto", 1: -1})
    # Unfused, an array and the labels that come from it share their tasks.
    chunks = X.to_delayed(optimize_graph=False).ravel().tolist()
    blank = X._meta if issparse(X._meta) else np.empty((0, *X.shape[1:]), X.dtype)
    if np.isnan(X.shape[0]):
        return _counted(chunks, blank)
    return Chunked(chunks, tuple(map(int, X.chunks[0])), True, blank)


def _counted(chunks: list[Delayed], blank: Any) -> Chunked:
    return Chunked(chunks, tuple(computed([Call(len, chunk) for chunk in chunks])), True, blank)


def _in_fixed_order(frame: Any) -> list[Delayed]:
    """A frame's partitions, with their rows in the same order in every pass and every column.

    Dask's disk and peer-to-peer shuffles leave rows in the order in which they arrive, so they
    are swapped for its shuffle by tasks.
    """
    from dask.dataframe.dask_expr import new_collection
    from dask.dataframe.dask_expr._shuffle import DiskShuffle, P2PShuffle, TaskShuffle

    with dask.config.set({"dataframe.shuffle.method": "tasks"}):
        plan = frame.optimize(fuse=False).expr
        while (racing := next(plan.find_operations((DiskShuffle, P2PShuffle)), None)) is not None:
            plan = plan.substitute(racing, TaskShuffle(*racing.operands))
        return new_collection(plan).to_delayed()


class _Graph:
    def __init__(self, purpose: str) -> None:
        self.name = f"partita-{purpose}-{uuid4().hex}"
        self.tasks: dict[Hashable, Any] = {}
        self._keys: dict[Call, Hashable] = {}
        self._sources: dict[int, Delayed] = {}

    def key_of(self, work: Call | Delayed) -> Hashable:
        if isinstance(work, Delayed):
            self._sources[id(work.dask)] = work
            return work.key
        if work not in self._keys:
            task = self.task_of(work)
            self._keys[work] = key = (f"step-{self.name}", len(self._keys))
            self.tasks[key] = task
        return self._keys[work]

    def task_of(self, call: Call) -> tuple[Any, ...]:
        """The call, with a stand-in for each input that another task makes."""
        inputs: dict[Hashable, Call] = {}
        copies: dict[Call, Call] = {}

        def cut(work: Any) -> Any:
            is_call = isinstance(work, Call)
            if isinstance(work, Delayed) or (is_call and work.apart and work is not call):
                return inputs.setdefault(self.key_of(work), Call(NotImplementedError))
            if is_call and work not in copies:
                copies[work] = Call(work.function, *map(cut, work.arguments))
            return copies[work] if is_call else work

        return partial(_on_worker, cut(call), list(inputs.values())), *inputs

    def finished(self) -> HighLevelGraph:
        return HighLevelGraph.from_collections(self.name, self.tasks, [*self._sources.values()])


def _on_worker(call: Call, stand_ins: list[Call], *inputs: Any) -> Any:
    # Dask keeps the cores busy with other chunks.
    with thread_limit(1), single_threaded_blas():
        return result_of(call, dict(zip(stand_ins, inputs, strict=True)))

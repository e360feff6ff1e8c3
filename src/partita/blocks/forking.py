"""Items that are mostly Python share the cores only as processes, since threads take turns at it.

Only the command forks. A library cannot know what its caller's other threads are holding.
"""

import io
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from partita.blocks.progress import listening

_meanwhile: ContextVar[dict[str, Callable[[], Any]] | None] = ContextVar("meanwhile", default=None)


@contextmanager
def in_processes(stage: str, meanwhile: Callable[[], Any]) -> Iterator[None]:
    """Has `pool.run` fork for the stage of this name, whose tasks must only return their results.

    This process calls `meanwhile` as it waits. Other systems than Linux cannot fork safely.
    """
    token = _meanwhile.set({stage: meanwhile} if sys.platform == "linux" else None)
    try:
        yield
    finally:
        _meanwhile.reset(token)


def forks(stage: str) -> bool:
    return stage in (_meanwhile.get() or ())


def forked(task: Callable[[Any], Any], items: Sequence[Any], stage: str, count: int) -> list[Any]:
    """What a process fails to deliver is done here, which also raises any error as usual."""
    import multiprocessing

    context, answers = multiprocessing.get_context("fork"), []
    found: dict[int, Any] = {}
    with ExitStack() as processes:
        with suppress(OSError), warnings.catch_warnings(action="ignore"):
            for first in range(count):
                answer, sender = context.Pipe(duplex=False)
                share = range(first, len(items), count)
                with sender:
                    process = context.Process(target=_work, args=(task, items, share, sender))
                    process.start()
                processes.callback(process.join)
                processes.callback(process.kill)
                answers.append(processes.enter_context(answer))
        (_meanwhile.get() or {})[stage]()
        for answer in answers:
            with suppress(EOFError, OSError):
                found |= answer.recv()
    return [found[at] if at in found else task(item) for at, item in enumerate(items)]


def _work(task: Callable[[Any], Any], items: Sequence[Any], share: range, sender: Any) -> None:
    # The thread that draws the progress bar may have held the terminal's lock at the fork.
    sys.stdout = sys.stderr = io.StringIO()
    with listening(lambda *_: None):
        sender.send({at: task(items[at]) for at in share})

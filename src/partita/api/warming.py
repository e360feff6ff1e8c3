"""Compiling kernels before they are needed, on every core.

Numba compiles one function at a time in a process. So further processes run rehearsals, and this
one finds their kernels in the cache on disk. What none of them has begun it compiles itself, to the
same code.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from partita.api import rehearsals
from partita.blocks.pool import thread_count
from partita.data.rows import as_rows

_ONE_THREAD = dict.fromkeys(["PARTITA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1")


def warm() -> None:
    """Compiles every kernel, so that no later call on this machine waits for the compiler.

    Call it when building an image, or at the start of a CI job. The kernels go to Numba's cache on
    disk, which `NUMBA_CACHE_DIR` can move, and serve processors of the same model. A rare mix of
    options, such as float32 rows under an unusual metric, can still compile for a moment.

    Examples
    --------
    >>> import partita as pt
    >>> pt.warm()
    """
    with compiling_beside(rehearsals.ALL[::-1]):
        rehearsals.rehearse(rehearsals.ALL)


@contextmanager
def compiling_for_the_command() -> Iterator[None]:
    with compiling_beside(rehearsals.FOR_THE_COMMAND):
        as_rows([0.0])  # Every job needs its kernel, so an empty cache shows at once.
        yield


@contextmanager
def compiling_beside(jobs: Sequence[Callable[[], Any]]) -> Iterator[None]:
    """If this process has to compile, the other cores run these rehearsals until the block ends."""
    with ExitStack() as processes:

        def start() -> None:
            count = 0 if hasattr(sys, "frozen") else min(thread_count() - 1, len(jobs))
            for first in range(count):
                with suppress(OSError):
                    process = processes.enter_context(_rehearsing(jobs[first::count]))
                    processes.callback(process.kill)

        with at_first_compilation(start):
            yield


def _rehearsing(jobs: Sequence[Callable[[], Any]]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", rehearsals.__name__, *(job.__name__ for job in jobs)]
    settings = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    unheard = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=unheard, stderr=unheard, env=settings
    )


@contextmanager
def at_first_compilation(act: Callable[[], None]) -> Iterator[None]:
    try:
        from numba.core import event
    except ImportError:
        yield
        return

    unspent = threading.Semaphore(1)

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            if unspent.acquire(blocking=False):
                act()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield

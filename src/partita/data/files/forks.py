"""Polars' threads do not survive a fork, and it then waits for them for ever."""

import os
import threading

import polars as pl

_TURNS, _SECONDS_A_TURN = 50, 0.1
_answered_in: set[int] = set()


def require_live_polars() -> None:
    """Anything may have started Polars before a fork, so the only sure test is to ask it."""
    if os.getpid() in _answered_in:
        return
    if _answered_in or not _answers():
        raise RuntimeError(
            "this process was forked from one that had used Polars, which would hang in it. "
            "Start it with multiprocessing's 'spawn' or 'forkserver' method"
        )
    _answered_in.add(os.getpid())


def _answers() -> bool:
    probe = threading.Thread(target=pl.read_csv, args=[b"a\n1"], daemon=True)
    probe.start()
    # Short waits, so that time for which the process is suspended does not count.
    for _ in range(_TURNS):
        probe.join(_SECONDS_A_TURN)
    return not probe.is_alive()

import multiprocessing
import os
import sys

import pytest

from partita.blocks import pool
from partita.blocks.forking import in_processes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(pool, "thread_count", lambda: 2)


def test_only_the_named_stage_forks_and_its_results_keep_their_order():
    waited = []
    with in_processes("named", lambda: waited.append(os.getpid())):
        here = pool.run(lambda _: os.getpid(), range(5), "other")
        squares, there = zip(
            *pool.run(lambda n: (n * n, os.getpid()), range(5), "named"), strict=True
        )
    assert squares == (0, 1, 4, 9, 16)
    assert {*here} == {*waited} == {os.getpid()}
    assert len({*there} - {os.getpid()}) == 2
    assert not multiprocessing.active_children()


def test_the_work_of_a_process_that_dies_is_done_here():
    parent = os.getpid()

    def fragile(n):
        return os._exit(1) if n == 3 and os.getpid() != parent else n

    with in_processes("named", list):
        assert pool.run(fragile, range(5), "named") == [0, 1, 2, 3, 4]
        with pytest.raises(ZeroDivisionError):
            pool.run(lambda n: 1 / n, range(5), "named")


def test_an_interrupt_ends_the_processes():
    def interrupted():
        raise KeyboardInterrupt

    never, _ = os.pipe()
    with in_processes("named", interrupted), pytest.raises(KeyboardInterrupt):
        pool.run(lambda _: os.read(never, 1), range(2), "named")
    assert not multiprocessing.active_children()

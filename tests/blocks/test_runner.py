import multiprocessing
import operator
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from partita.blocks.blas import single_threaded_blas
from partita.blocks.pool import checkpoint, run, thread_count, thread_limit
from partita.blocks.progress import listening
from partita.blocks.runner import fold, per_row, spans

CELLS = np.random.default_rng(0).normal(size=50_001)


def total():
    return fold(np.sum, [CELLS], operator.add, row_cost=10_000)


@pytest.mark.parametrize("n", [0, 1, 63, 1000, 99_999])
def test_spans_cover_every_row_once(n):
    rows = np.arange(n)
    assert np.array_equal(np.concatenate([rows[span] for span in spans(n, 5000)]), rows)


def test_sums_do_not_depend_on_the_threads():
    with thread_limit(1):
        alone = total()
    assert total() == alone == pytest.approx(CELLS.sum())


def test_per_row_keeps_order_and_passes_none():
    doubled = per_row(lambda block, none: none or 2 * block, [CELLS, None], row_cost=10_000)
    assert np.array_equal(doubled, 2 * CELLS)


def test_the_earliest_failure_is_raised():
    def task(item):
        if item >= 7:
            raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match=r"item 7$"):
        run(task, range(100))


def test_an_interrupt_stops_the_other_threads_inside_their_items():
    if thread_count() < 2:
        pytest.skip("needs two cores")
    started, stopped = threading.Event(), threading.Event()

    def task(_):
        if threading.current_thread() is threading.main_thread():
            started.wait(10)
            raise KeyboardInterrupt
        started.set()
        try:
            while not stopped.wait(0.001):
                checkpoint()
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        run(task, range(4))
    assert stopped.wait(10)


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "PARTITA_NUM_THREADS"])
def test_a_limit_in_the_environment_is_respected(variable, monkeypatch):
    monkeypatch.delenv("PARTITA_NUM_THREADS", raising=False)
    monkeypatch.setenv(variable, "1")
    assert set(run(lambda _: threading.get_ident(), range(200))) == {threading.get_ident()}


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_affinity_is_respected():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert thread_count() == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_concurrent_callers_agree_and_blas_gets_its_threads_back():
    before = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(4) as callers:
        assert set(callers.map(lambda _: total(), range(16))) == {total()}
    with single_threaded_blas():
        assert {i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"} <= {1}
    assert [library["num_threads"] for library in threadpool_info()] == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_the_pool_works_after_a_fork():
    expected, context = total(), multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(target=lambda: answers.put(total()))
    child.start()
    assert answers.get(timeout=60) == expected
    child.join()


def test_progress_rises_to_one():
    heard = []
    with listening(lambda stage, done: heard.append((stage, done))):
        run(abs, range(20), "work")
    assert heard == sorted(heard)
    assert heard[-1] == ("work", 1.0)


def test_threadpool_limits_is_respected():
    with threadpool_limits(1):
        assert thread_count() == 1
        with single_threaded_blas():
            assert thread_count() == 1


def run_alone(program):
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True
    )
    return done.stdout.split()


def test_a_closed_local_cluster_leaves_no_limit():
    before, after = run_alone("""
from distributed import LocalCluster
from partita.blocks.pool import thread_count
print(thread_count())
LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None).close()
print(thread_count())
""")
    assert before == after


def test_a_quota_is_respected():
    program = "import joblib; joblib.cpu_count = lambda: 1\n"
    assert run_alone(program + "from partita.blocks.pool import *; print(thread_count())") == ["1"]


@pytest.mark.parametrize("earlier", ["", "work()"])
def test_a_thread_may_outlive_the_main_one(earlier):
    program = f"""
import threading
def work():
    import numpy as np, partita
    X = np.random.default_rng(0).normal(size=(3000, 3))
    partita.score(X, partita.cluster(X, 3, "j_w").labels)
    return partita.cluster(X[:200]).k
{earlier}
threading.Thread(target=lambda: (threading.main_thread().join(), print(work()))).start()
"""
    assert run_alone(program) == ["1"]


def test_a_limit_of_no_threads_is_refused():
    with pytest.raises(ValueError, match="at least 1"), thread_limit(0):
        pass

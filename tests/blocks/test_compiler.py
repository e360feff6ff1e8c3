"""The short path through the compiler, against Python and against Numba's usual path."""

import pickle
import subprocess
import sys

import numba
import numpy as np
import pytest

from partita.blocks.kernel import inlined, strict_kernel
from partita.data.rows import _sum_of_squares

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


def counts_references(dispatcher):
    return all(each.target_context.enable_nrt for each in dispatcher.overloads.values())


def subscripts(cells, i, j):
    cells[j, 0, i] += cells[-1, -2, -3] + cells[i][np.uint8(1), j]
    cells[0, 0, 0] = cells[i, j, 1] * cells.shape[2] + len(cells[1:, 0])
    return cells[i, -1, j]


@pytest.mark.parametrize(
    "arranged",
    [np.array, np.asfortranarray, lambda cells: cells.astype(np.int32), lambda cells: cells[::-1]],
)
def test_subscripts_mean_what_they_do_in_numpy(arranged):
    compiled = inlined(subscripts)
    for i, j in [(0, 0), (2, 1), (-1, 2), (1, -3), (-3, -1)]:
        ours, numpys = (arranged(np.arange(60.0).reshape(3, 4, 5)) for _ in range(2))
        assert compiled(ours, i, j) == subscripts(numpys, i, j)
        np.testing.assert_array_equal(ours, numpys)
    assert not counts_references(compiled)


def loops(start, stop, step):
    total, last, older = 0, -7, -9
    for outer in range(stop):
        for inner in range(start, outer):
            total += inner
            if inner == 3:
                break
        last, older = outer, last
    for at in range(start, stop, step):
        total = 3 * total + at
    return total, last, older


def test_loops_mean_what_they_do_in_python():
    compiled = inlined(loops)
    for bounds in [(0, 0, 1), (0, 9, 2), (-4, 6, 1), (5, -5, -3), (5, 2, 1), (2, 5, -1)]:
        assert compiled(*bounds) == loops(*bounds)
    with pytest.raises(ValueError, match="must not be zero"):
        compiled(0, 1, 0)
    assert not counts_references(compiled)


def arithmetic(a, b):
    return min(a, b), max(a, b), max(a, 0), a // b, a % b, a / b, a**2, a < b


def test_arithmetic_is_numbas():
    ours, usual = inlined(arithmetic), numba.njit(arithmetic, error_model="numpy")
    for a, b in [(-7, 2), (7, 0), (np.nan, 1.0), (1.0, np.nan), (3, 2.5), (np.uint8(3), -2)]:
        assert repr(ours(a, b)) == repr(usual(a, b))
    assert not counts_references(ours)


@strict_kernel
def halves(cells):
    return cells[: len(cells) // 2], cells[len(cells) // 2 :]


@inlined
def sum_of_ends(cells):
    first, second = halves(cells)
    return first[0] + second[-1]


@inlined
def sum_of_doubled_ends(cells):
    first, second = halves(2 * cells)
    return first[0] + second[-1]


def test_a_kernel_that_makes_or_returns_arrays_counts_references():
    cells = np.arange(1.0, 7.0)
    assert (sum_of_ends(cells), sum_of_doubled_ends(cells)) == (7, 14)
    assert not counts_references(sum_of_ends)
    assert counts_references(sum_of_doubled_ends)
    assert [half.tolist() for half in halves(cells)] == [[1, 2, 3], [4, 5, 6]]


def test_a_mistake_is_reported_as_numba_reports_it():
    with pytest.raises(numba.TypingError, match="no_such_thing"):
        inlined(lambda cells: cells.no_such_thing)(np.ones(1))


def test_a_kernel_is_sent_to_other_processes_by_name():
    assert pickle.loads(pickle.dumps(_sum_of_squares)) is _sum_of_squares


@pytest.mark.parametrize(
    "loss",
    ["del numba.core.codegen.JITCodeLibrary", "del numba.core.analysis.dead_branch_prune"],
)
def test_a_private_name_that_has_gone_costs_only_time(loss):
    script = f"import numba\n{loss}\nfrom partita.blocks.kernel import inlined\n"
    script += "twice = inlined(lambda x: 2 * x)\nprint(inlined(lambda x: twice(x) + 1)(3))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["7"]

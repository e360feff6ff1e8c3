import importlib
import os
import pkgutil
import subprocess
import sys

import numba
import pytest

import partita
from partita.api import rehearsals, warming
from partita.blocks.kernel import inlined

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

#: Run in a process of its own, where no other test has compiled anything.
WARM = """
import partita
from tests.api.test_warm import missed
assert "data.rows._sum_of_squares" in missed()
partita.warm()
print(missed())
"""


def kernels():
    for module in pkgutil.walk_packages(partita.__path__, "partita."):
        if module.name != "partita.__main__":
            for name, value in vars(importlib.import_module(module.name)).items():
                if numba.extending.is_jitted(value) and value.__module__ == module.name:
                    yield f"{module.name.removeprefix('partita.')}.{name}", value


def names_in(code):
    inner = (names_in(each) for each in code.co_consts if hasattr(each, "co_names"))
    return {*code.co_names}.union(*inner)


def missed():
    """The kernels that have no machine code, and are no part of one that has."""
    every = dict(kernels())
    waiting, reached = [each for each in every.values() if each.signatures], set()
    fillers = importlib.import_module("partita.measures.tiles")._FILLERS.values()
    waiting += fillers
    while waiting:
        reached.add(found := waiting.pop())
        function = getattr(found, "py_func", found)
        used = [function.__globals__.get(name) for name in names_in(function.__code__)]
        for cell in function.__closure__ or ():
            used.append(cell.cell_contents)
        waiting += set(filter(numba.extending.is_jitted, used)) - reached
    return [name for name, each in every.items() if each not in reached]


@pytest.fixture
def started(monkeypatch):
    """The processes that are started, as if there were three cores."""
    processes, start = [], warming._rehearsing
    monkeypatch.setattr(warming, "thread_count", lambda: 3)
    monkeypatch.setattr(
        warming, "_rehearsing", lambda jobs: processes.append(start(jobs)) or processes[-1]
    )
    return processes


def test_no_process_starts_unless_something_is_compiled(started):
    with warming.compiling_beside(rehearsals.ALL):
        pass
    assert not started


def test_processes_start_once_and_end_with_the_block_even_on_an_error(started):
    def fail():
        with warming.compiling_beside(rehearsals.ALL):
            assert inlined(lambda x: x + 1)(1) == inlined(lambda x: 2 * x)(1)
            assert [process.poll() for process in started] == [None, None]
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert all(process.returncode for process in started)


def test_a_process_ends_when_the_command_is_killed(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with warming._rehearsing(rehearsals.ALL) as process:
        process.stdin.close()
    assert process.returncode == 0
    assert len(list(tmp_path.rglob("*.nbc"))) < 10


def test_a_first_run_gives_the_same_files_as_a_later_one(tmp_path):
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "partita", "cluster", "--example", "wine", "--probabilities"]
    for name, env in [("first", settings), ("later", None)]:
        out = ["--out", str(tmp_path / name)]
        subprocess.run(command + out, env=env, check=True)
    for file in ("labels.csv", "report.html"):
        assert (tmp_path / "first" / file).read_bytes() == (tmp_path / "later" / file).read_bytes()


def test_warm_misses_no_kernel(request):
    root = request.config.rootpath
    done = subprocess.run([sys.executable, "-c", WARM], cwd=root, stdout=subprocess.PIPE, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "[]")

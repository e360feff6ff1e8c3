import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numba.core.caching
import pytest

import partita
from partita.blocks.kernel import kernel


def test_an_interrupt_waits_until_the_cache_has_been_read(monkeypatch, request):
    finished = []
    # A job that a shell has put in the background starts with interrupts ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def interrupted_load(*_):
        signal.raise_signal(signal.SIGINT)
        finished.append(True)

    monkeypatch.setattr(numba.core.caching.Cache, "_load_overload", interrupted_load)
    with pytest.raises(KeyboardInterrupt):
        kernel(lambda x: x + 1)(1)
    assert finished


def test_the_cache_works_where_the_package_cannot_be_written(tmp_path):
    package = tmp_path / "site" / "partita"
    shutil.copytree(Path(partita.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    # Permissions would not stop root, but a file in the folder's place stops everyone.
    (package / "data" / "__pycache__").touch()
    settings = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    settings |= {name: str(tmp_path) for name in ("HOME", "XDG_CACHE_HOME")}
    script = "from partita.data import rows; rows.as_rows([1.0])\n"
    script += "print(len(rows._sum_of_squares.stats.cache_hits))"
    command = [sys.executable, "-c", script]
    settings["PYTHONPATH"] = str(package.parent)
    hits = [subprocess.check_output(command, env=settings, text=True).strip() for _ in range(2)]
    assert hits == ["0", "1"]


HELPER = """
from partita.blocks.kernel import kernel
SCALE = {scale}

@kernel
def shifted(x):
    return x + {shift}
"""
CALLER = """
from partita.blocks.kernel import kernel
from partita.helper import SCALE, shifted

@kernel
def answer(x):
    return SCALE * shifted(x)
"""


@pytest.fixture
def site(tmp_path):
    """A copy of the kernel machinery, with a kernel whose helper is in another file."""
    package = tmp_path / "partita"
    source = Path(partita.__file__).parent / "blocks"
    shutil.copytree(source, package / "blocks", ignore=lambda *_: ["__pycache__"])
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    (package / "helper.py").write_text(HELPER.format(scale=2, shift=6))
    return tmp_path


def run_in(site, script, **settings):
    settings |= {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(site / "cache")}
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, env=os.environ | settings, text=True).split()


def answer_and_hits(site, before=""):
    script = f"from partita.caller import answer\n{before}\n"
    return run_in(site, script + "print(answer(1), len(answer.stats.cache_hits))")


def test_a_changed_helper_or_constant_in_another_file_is_compiled_again(site):
    assert [answer_and_hits(site) for _ in range(2)] == [["14", "0"], ["14", "1"]]
    (site / "partita" / "helper.py").write_text(HELPER.format(scale=1, shift=6))
    assert answer_and_hits(site) == ["7", "0"]
    (site / "partita" / "helper.py").write_text(HELPER.format(scale=1, shift=2))
    assert answer_and_hits(site) == ["3", "0"]


@pytest.mark.parametrize(("pattern", "kept"), [("*.nbi", 0), ("*.nbc", 100)])
def test_a_damaged_cache_is_compiled_again_and_mended(site, pattern, kept):
    answer_and_hits(site)
    files = list((site / "cache").rglob(pattern))
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[:kept])
    assert [answer_and_hits(site) for _ in range(2)] == [["14", "0"], ["14", "1"]]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_cache_that_fills_its_disk_costs_only_time(site):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))"
    assert answer_and_hits(site, full) == ["14", "0"]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 features")
def test_the_vector_width_follows_the_features_that_are_compiled_for(site, monkeypatch):
    script = "from partita.blocks.simd import VECTOR_BYTES; print(VECTOR_BYTES)"
    monkeypatch.delenv("PARTITA_VECTOR_BYTES", raising=False)
    generic = run_in(site, script, NUMBA_CPU_NAME="generic")
    assert generic == run_in(site, script, NUMBA_CPU_FEATURES="") != ["64"]
    assert run_in(site, script, NUMBA_CPU_FEATURES="+avx512f") == ["64"]
    assert run_in(site, script, NUMBA_CPU_FEATURES="+avx,+avx2") == ["32"]


def test_a_shared_cache_keeps_widths_and_bounds_checks_apart(site):
    script = "from partita.caller import answer; print(answer(1), len(answer.stats.cache_hits))"
    runs = [("16", "0"), ("64", "0"), ("64", "1"), ("16", "0")]
    hits = [
        run_in(site, script, PARTITA_VECTOR_BYTES=size, NUMBA_BOUNDSCHECK=checks)[1]
        for size, checks in runs
    ]
    assert hits == ["0", "0", "0", "1"]

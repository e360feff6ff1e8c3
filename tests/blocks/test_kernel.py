import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numba.core.caching
import pytest

import partita
from partita.blocks.kernel import kernel


def test_an_interrupt_waits_until_the_cache_has_been_read(monkeypatch):
    finished = []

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

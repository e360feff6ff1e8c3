"""The command: how soon it starts, and what files cost beside the clustering."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import partita as pt
from benchmarks.harness import blobs, header, row, timed
from partita.api.labelling import write_outputs
from partita.api.source import Choosing
from partita.api.tables import features_of
from partita.report.examination import Brief, gather_findings

_YARDSTICK = "import sklearn.cluster, matplotlib.pyplot"


def _seconds(*arguments: str, first_run: bool = False) -> float:
    def run() -> None:
        with tempfile.TemporaryDirectory() as empty:
            settings = os.environ | ({"NUMBA_CACHE_DIR": empty} if first_run else {})
            settings.pop("PYTHONDONTWRITEBYTECODE", None)
            command = [sys.executable, *arguments]
            subprocess.run(command, check=True, capture_output=True, env=settings)

    run()  # Fills the caches.
    return timed(run, 2)[0]


def start(data: Path | None) -> None:
    yardstick = _seconds("-c", _YARDSTICK)
    header("job", "seconds", "imports", "with an empty cache", "imports")
    row(_YARDSTICK, yardstick, 1.0, "", "")
    for job in [("-c", "import partita"), ("-m", "partita", "--help")]:
        seconds = _seconds(*job)
        row(" ".join(job[1:]), seconds, seconds / yardstick, "", "")
    with tempfile.TemporaryDirectory() as folder:
        numbers = Path(folder, "numbers.csv")
        pl.DataFrame(blobs(5000, 10, 6)[0]).write_csv(numbers, float_precision=4)
        tables = {"iris": ["--example", "iris"], "5,000 × 10 numbers": [str(numbers)]}
        if data:
            tables["penguins"] = [str(data / "penguins_raw.csv")]
        for name, table in tables.items():
            job = "-m", "partita", "cluster", *table, "--overwrite", "--out", f"{folder}/out"
            later, first = _seconds(*job), _seconds(*job, first_run=True)
            row(f"partita cluster, {name}", later, later / yardstick, first, first / yardstick)


def _steps(path: Path) -> list[float]:
    marks = [time.perf_counter()]
    table = pt.read_table(path)
    features = features_of(table, Choosing())
    marks.append(time.perf_counter())
    result = pt.cluster(features.rows, missing="place")
    marks.append(time.perf_counter())
    findings = gather_findings(result, Brief(table.frame, features.roles))
    marks.append(time.perf_counter())
    with tempfile.TemporaryDirectory() as folder:
        write_outputs(Path(folder, "labels.csv"), result, table, findings)
        marks.append(time.perf_counter())
    return [marks[at + 1] - marks[at] for at in range(4)]


def files(_: Path | None) -> None:
    frame = pl.DataFrame(blobs(1_000_000, 16, 8)[0])
    writers = {
        "CSV, 6 decimals": lambda rows, path: rows.write_csv(path, float_precision=6),
        "CSV, all digits": pl.DataFrame.write_csv,
        "Parquet": pl.DataFrame.write_parquet,
    }
    header("1,000,000 × 16", "MB", "read", "cluster", "judge", "write", "(read + write) / cluster")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        for name, write in writers.items():
            write(frame, path)
            read, fit, judge, written = map(min, *(_steps(path) for _ in range(3)))
            row(
                name,
                path.stat().st_size // 10**6,
                read,
                fit,
                judge,
                written,
                (read + written) / fit,
            )


PARTS = {"start": start, "files": files}

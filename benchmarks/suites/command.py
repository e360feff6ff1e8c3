"""The command: how soon it starts, and what files cost beside the clustering."""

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


def _seconds(*arguments: str) -> float:
    command = [sys.executable, *arguments]
    subprocess.run(command, check=True, capture_output=True)  # Fills the caches.
    return timed(lambda: subprocess.run(command, check=True, capture_output=True), 2)[0]


def start(_: Path | None) -> None:
    yardstick = _seconds("-c", "import sklearn.cluster, matplotlib.pyplot")
    header("job", "seconds", "share of the import")
    row("import sklearn.cluster, matplotlib.pyplot", yardstick, 1.0)
    with tempfile.TemporaryDirectory() as folder:
        iris = "cluster", "--example", "iris", "--overwrite", "--out", folder
        for job, arguments in [
            ("import partita", ("-c", "import partita")),
            ("partita --help", ("-m", "partita", "--help")),
            ("partita cluster --example iris", ("-m", "partita", *iris)),
        ]:
            seconds = _seconds(*arguments)
            row(job, seconds, seconds / yardstick)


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

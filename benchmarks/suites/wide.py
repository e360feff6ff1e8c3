"""Every public call and command beside its fastest peer, on many shapes and containers."""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import partita as pt
from benchmarks import jobs, mixed_tables, scripts
from benchmarks.harness import Skipped, geometric_mean, header, peer, row, run_r, timed
from benchmarks.jobs import FAMILIES, Job, Table

#: Rows, columns, classes and container.
Shape = tuple[int, int, int, str]
SHAPES = {
    "small": [(200, 6, 4, "pandas"), (200, 300, 20, "float32")],
    "medium": [(20_000, 24, 7, "Polars"), (20_000, 200, 100, "float32")],
    "large": [(1_000_000, 10, 6, "pandas"), (1_000_000, 20, 50, "Fortran")],
}
_CLUSTERBOOT = """
library(fpc)
rows <- as.matrix(read.csv(commandArgs(TRUE)[1])[, 1:10])
seconds <- system.time(
  found <- clusterboot(rows, 20, clustermethod = kmeansCBI, krange = 6, runs = 10, count = FALSE)
)[["elapsed"]]
cat(seconds, mean(found$bootmean))
"""


class Line(NamedTuple):
    job: str
    table: str
    ours: float
    peer: str
    theirs: float
    #: Whether the peer's seconds are scaled up from fewer rows.
    scaled: bool = False
    answers: str = ""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def make_table(n: int, d: int, k: int, container: str) -> Table:
    """Overlapping classes of unequal size and spread. Frames come with classes as text."""
    rng = np.random.default_rng(n + d)
    truth = rng.choice(k, n, p=rng.dirichlet(np.full(k, 8)))
    truth[: 2 * k] = np.arange(2 * k) % k
    X = rng.standard_normal((n, d)) * rng.uniform(0.6, 1.4, k)[truth, None]
    X += rng.normal(10, 4 / d**0.3, (k, d))[truth]
    labels = np.where(rng.random(n) < 0.7, truth, rng.integers(k, size=n))
    if container == "float32":
        return Table(X.astype(np.float32), truth, labels, k)
    if container == "Fortran":
        return Table(np.asfortranarray(X), truth, labels, k)
    library = pl if container == "Polars" else peer("pandas")
    names = np.array([f"class {code}" for code in range(k)])
    frame = library.DataFrame({f"x{at}": X[:, at].copy() for at in range(d)})
    return Table(frame, library.Series(names[truth]), library.Series(names[labels]), k)


def best_time(call: Callable[[], Any]) -> tuple[float, Any]:
    """A first call pays for fresh memory, so all but long ones are repeated, and reuse it."""
    latest = []

    def again() -> None:
        latest.clear()
        latest.append(call())

    seconds = timed(again, 0)[0]
    return min(seconds, timed(again, 0.05)[0]) if seconds < 1 else seconds, latest[0]


def time_ours(job: Job, table: Table) -> float:
    job.ours(table.head(2000))  # Loads the compiled code.
    return best_time(partial(job.ours, table))[0]


def time_peers(job: Job, table: Table) -> tuple[float, str, str]:
    """The fastest peer's seconds and name, and how the answers compare on the rows that it got."""
    n = len(table.X)
    some = table if n <= job.peer_rows else table.head(int(job.peer_rows))
    runs = {name: best_time(partial(call, some)) for name, call in job.peers.items()}
    name = min(runs, key=lambda name: runs[name][0])
    seconds, answer = runs[name]
    return seconds * (n / len(some.X)) ** job.power, name, job.judge(some, job.ours(some), answer)


def title(shape: Shape) -> str:
    return "{:,} × {}, k = {}, {}".format(*shape)


def _rings(n: int) -> Table:
    rng = np.random.default_rng(n)
    truth, angles = rng.integers(3, size=n), rng.uniform(0, 2 * np.pi, n)
    X = ((1 + truth) * np.stack([np.cos(angles), np.sin(angles)])).T
    return Table(X + rng.normal(0, 0.08, X.shape), truth, truth, 3)


def _survey(n: int) -> Table:
    rng = np.random.default_rng(n)
    truth = mixed_tables.classes_of(rng, n, 4)
    answers = mixed_tables.profiles(rng, truth, 15, 4, 1.0)
    return Table(peer("pandas").DataFrame(answers), truth, truth, 4)


def _embeddings(n: int) -> Table:
    rng = np.random.default_rng(n)
    truth = rng.integers(40, size=n)
    X = rng.normal(size=(40, 384))[truth] + rng.normal(size=384) + rng.normal(0, 2, (n, 384))
    return Table((X / np.linalg.norm(X, axis=1)[:, None]).astype(np.float32), truth, truth, 40)


def _towns(n: int) -> Table:
    rng = np.random.default_rng(n)
    truth = rng.integers(8, size=n)
    X = rng.uniform([-60, -170], [60, 170], (8, 2))[truth] + rng.normal(0, 1.5, (n, 2))
    return Table(X, truth, truth, 8)


def cases(part: str) -> Iterator[tuple[str, Table, list[Job]]]:
    """Each table of a part, with its title and its jobs."""
    if part in SHAPES:
        tables = ((title(shape), make_table(*shape), FAMILIES) for shape in SHAPES[part])
    else:
        blobs = [(500, 4, 3, "Fortran"), (5000, 10, 6, "Fortran")]
        tables = [
            *((title(s), make_table(*s), [jobs.ellipses, jobs.any_shape]) for s in blobs),
            ("10,000 × 2, three rings", _rings(10_000), [jobs.any_shape]),
            ("3,000 × 15 categories, k = 4, pandas", _survey(3000), [jobs.categories]),
            ("10,000 × 384 directions, k = 40", _embeddings(10_000), [jobs.directions]),
            ("4,000 places, k = 8", _towns(4000), [jobs.places]),
        ]
    for name, table, families in tables:
        yield name, table, [job for family in families for job in family(table)]


def lines_for(name: str, table: Table, work: list[Job]) -> Iterator[Line]:
    # Ours all run first, because the peers' threads spin for a while after their work.
    for job, ours in zip(work, [time_ours(job, table) for job in work], strict=True):
        theirs, fastest, answers = time_peers(job, table)
        yield Line(job.name, name, ours, fastest, theirs, len(table.X) > job.peer_rows, answers)


def show(lines: list[Line]) -> None:
    header("ratio", "job", "table", "partita, ms", "fastest peer", "peer, ms", "answers")
    for line in sorted(lines, key=lambda line: line.ratio):
        ours, theirs = _short(1000 * line.ours), "≈ " * line.scaled + _short(1000 * line.theirs)
        row(_short(line.ratio), line.job, line.table, ours, line.peer, theirs, line.answers)
    measured = [line for line in lines if not line.scaled]
    for name, some in [("all", lines), ("those with no ≈", measured)]:
        mean = geometric_mean([line.ratio for line in some])
        print(f"\nGeometric mean of {name} ({len(some)}): {mean:.2f}")


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def calls(part: str, _: object) -> None:
    with warnings.catch_warnings(action="ignore"):
        show([line for case in cases(part) for line in lines_for(*case)])


def _written(folder: str, n: int) -> tuple[Path, Shape]:
    shape, path = (n, 10, 6, "CSV"), Path(folder, f"{n}.csv")
    table = make_table(*shape[:3], "Polars")
    table.X.with_columns(table.truth.alias("class")).write_csv(path, float_precision=5)
    return path, shape


def _process(*arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    return timed(partial(subprocess.run, command, check=True, capture_output=True), 0)[0]


def commands(_: object) -> None:
    """Whole processes, beside scripts made of Polars, scikit-learn and Matplotlib."""
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        out, index = ["--out", folder, "--overwrite"], ["--indices", "calinski_harabasz"]
        for n in (200, 20_000, 1_000_000):
            path, shape = _written(folder, n)
            verbs = {
                "cluster": [path, "-k", 6, "--criterion", "j_w", *out],
                "predict": [f"{folder}/model.npz", path, "--out", f"{folder}/new", "--overwrite"],
                "score": [path, "--labels", "class", *index],
            }
            if n <= 20_000:
                verbs["sweep"] = [path, "--criterion", "j_w", *index]
            for job, arguments in verbs.items():
                runs = 2 if n == 200 else 1  # The first may compile.
                ours = min(_process("-m", "partita", job, *arguments) for _ in range(runs))
                theirs = _process(scripts.__file__, job, path, folder, 6)
                lines.append(Line(f"partita {job}", title(shape), ours, "a script", theirs))
    show(lines)


def others(_: object) -> None:
    """Calls whose peers lie outside scikit-learn and SciPy."""
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for n in (200, 20_000, 1_000_000):
            path, shape = _written(folder, n)
            ours, theirs = (
                best_time(partial(read, path))[0] for read in (pt.read_table, pl.read_csv)
            )
            lines.append(Line("read_table", title(shape), ours, "Polars", theirs))
            if n <= 20_000:
                X = pl.read_csv(path).drop("class")
                call = partial(pt.stability, X, "j_w", 6, resamples=20, size=None)
                ours, found = best_time(call)
                try:
                    theirs, mean = map(float, run_r(_CLUSTERBOOT, path).split())
                except Skipped as reason:
                    print(f"stability is skipped: {reason}\n")
                    continue
                answers = f"Jaccard {found.overall:.2f}, peer {mean:.2f}"
                lines.append(Line("stability", title(shape), ours, "fpc", theirs, False, answers))
    show(lines)


def alone(_: object) -> None:
    """Jobs for which no peer is known."""
    header("job, ms", *(title(shapes[0]) for shapes in SHAPES.values()))
    tables = [make_table(*shapes[0]) for shapes in SHAPES.values()]
    for kind in (pt.ScatterClustering, pt.KPlanes, pt.KShells):
        fits = [partial(kind(table.k).fit, np.asarray(table.X)[:, :3]) for table in tables]
        fits[0]()
        cells = [_short(1000 * best_time(fit)[0]) for fit in fits]
        row(f"{kind.__name__}.fit, 3 columns", *cells)
    results = [pt.cluster(table.X, table.k, "j_w", effort="quick") for table in tables]
    with tempfile.TemporaryDirectory() as folder:
        for job, call in {
            "Clustering.report": lambda result: result.report(f"{folder}/report.html"),
            "Clustering.save, load": lambda result: (
                result.save(f"{folder}/m"),
                pt.load(f"{folder}/m"),
            ),
        }.items():
            call(results[0])
            row(job, *(_short(1000 * best_time(partial(call, result))[0]) for result in results))


PARTS = {part: partial(calls, part) for part in [*SHAPES, "kinds"]}
PARTS |= {"commands": commands, "others": others, "alone": alone}

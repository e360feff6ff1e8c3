"""Remakes the manual's pictures and the tutorials' output: `python -m benchmarks.pictures`."""

import io
import re
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

import numpy as np
from matplotlib import colormaps, pyplot
from PIL import Image
from sklearn.datasets import make_blobs, make_circles, make_moons

import partita as pt
from benchmarks.suites.auto import hdbscan, kmeans_by_silhouette, mixtures_by_bic

DOCS = Path(__file__).resolve().parents[1] / "docs"
_BLOCK = re.compile(r"^```(python|text)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def with_output(page: str) -> str:
    """Runs a page's Python blocks, and fills each text block with what the last one printed."""
    names, printed = {"__name__": "example"}, ""

    def run(block: re.Match) -> str:
        nonlocal printed
        if block[1] == "text":
            return f"```text\n{printed}```"
        with redirect_stdout(io.StringIO()) as output:
            exec(block[2], names)
        printed = output.getvalue()
        return block[0]

    try:
        return _BLOCK.sub(run, page)
    finally:
        pyplot.close("all")


def shapes(n: int = 600) -> list[np.ndarray]:
    """The kinds in scikit-learn's own comparison of clusterers."""
    return [
        make_circles(n, factor=0.5, noise=0.05, random_state=30)[0],
        make_moons(n, noise=0.05, random_state=30)[0],
        make_blobs(n, cluster_std=[1.0, 2.5, 0.5], random_state=170)[0],
        make_blobs(n, random_state=170)[0] @ [[0.6, -0.6], [-0.4, 0.8]],
        make_blobs(n, random_state=30)[0],
        np.random.default_rng(30).random((n, 2)),
    ]


def draw_comparison(path: Path) -> None:
    methods = {
        "partita": lambda X: pt.cluster(X).labels,
        "k-means,\nk by silhouette": kmeans_by_silhouette,
        "mixture,\nk by BIC": mixtures_by_bic,
        "HDBSCAN": hdbscan,
    }
    figure, grid = pyplot.subplots(len(methods), 6, figsize=(9, 5.6), layout="constrained")
    colours = np.array([*colormaps["tab10"].colors, *colormaps["Set3"].colors, (0, 0, 0)])
    for axes, (name, method) in zip(grid, methods.items(), strict=True):
        axes[0].set_ylabel(name)
        for ax, X in zip(axes, shapes(), strict=True):
            ax.scatter(*X.T, c=colours[method(X)], s=5, linewidths=0)
            ax.set(xticks=[], yticks=[])
    figure.savefig(path)


def _shrink(picture: Path, folder: Path) -> None:
    with Image.open(picture) as image:
        few_colours = image.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE)
    few_colours.save(folder / picture.name, optimize=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for page in sorted((DOCS / "tutorials").glob("*.md")):
            page.write_text(with_output(page.read_text("utf-8")), "utf-8")
        for picture in Path().glob("*.png"):
            _shrink(picture, DOCS / "tutorials")
        draw_comparison(picture := Path("comparison.png"))
        _shrink(picture, DOCS)


if __name__ == "__main__":
    main()

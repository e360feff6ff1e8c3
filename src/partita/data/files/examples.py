"""Example tables, from the files that scikit-learn ships. Importing it would take a second."""

from importlib.util import find_spec
from pathlib import Path

import polars as pl

from partita.data.arguments import one_of
from partita.data.files.table import Table

_IRIS = "sepal_length sepal_width petal_length petal_width species"
_WINE = (
    "alcohol malic_acid ash ash_alkalinity magnesium phenols flavanoids nonflavanoid_phenols "
    "proanthocyanins colour_intensity hue od280_od315 proline cultivar"
)
_EXAMPLES = {"iris": ("iris.csv", _IRIS), "wine": ("wine_data.csv", _WINE)}


def example_table(name: str) -> Table:
    file, headings = _EXAMPLES[one_of("example", name, _EXAMPLES)]
    package = find_spec("sklearn")
    if package is None or package.origin is None:
        raise ValueError("the examples come with scikit-learn, which is not installed")
    data = (Path(package.origin).parent / "datasets" / "data" / file).read_bytes()
    # The first line has the table's shape, then the names of the classes in the last column.
    first, _, rest = data.partition(b"\n")
    classes = dict(enumerate(first.decode().strip().split(",")[2:]))
    names = headings.split()
    frame = pl.read_csv(rest, has_header=False, new_columns=names, infer_schema_length=None)
    frame = frame.with_columns(pl.col(names[-1]).replace_strict(classes))
    return Table(frame, frame)

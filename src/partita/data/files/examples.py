"""Example tables, from the files that scikit-learn ships. Importing it would take a second."""

from importlib.util import find_spec
from pathlib import Path

from partita.data.arguments import one_of
from partita.data.files.content import Content
from partita.data.files.parts import File

_IRIS = "sepal_length sepal_width petal_length petal_width species"
_WINE = (
    "alcohol malic_acid ash ash_alkalinity magnesium phenols flavanoids nonflavanoid_phenols "
    "proanthocyanins colour_intensity hue od280_od315 proline cultivar"
)
_EXAMPLES = {"iris": ("iris.csv", _IRIS), "wine": ("wine_data.csv", _WINE)}


def example_file(name: str) -> File:
    file, headings = _EXAMPLES[one_of("example", name, _EXAMPLES)]
    package = find_spec("sklearn")
    if package is None or package.origin is None:
        raise ValueError("the examples come with scikit-learn, which is not installed")
    # The first line has the table's shape, then the names of the classes in the last column.
    first, *rows = (Path(package.origin).parent / "datasets" / "data" / file).read_text().split()
    classes = first.split(",")[2:]
    lines = [headings.replace(" ", ","), *(row[:-1] + classes[int(row[-1])] for row in rows)]
    return File(name, Content("\n".join(lines).encode()))

"""The options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from partita.api.source import Choosing, Source, listed

MOST_CLUSTERS = 10_000
_READER_KEYWORDS = "sheet", "encoding", "separator", "decimal", "header", "transpose"
_METHOD_KEYWORDS = ["criterion", "outliers", "min_size", "max_size", "effort", "noise", "sample"]
_METHOD_KEYWORDS += ["standardise", "seed", "p"]

READING = "Reading the file"
COLUMNS = "Choosing columns"
METHOD = "Method"
OUTPUT = "Output"


def option(names: str, value: str | None, panel: str, text: str) -> Any:
    return typer.Option(
        *names.split(), metavar=value or " ", help=text, rich_help_panel=panel, show_default=False
    )


FILE_HELP = (
    "CSV, TSV, Parquet, Feather, Excel or .npy, compressed or not; a folder or quoted glob of "
    "such files; - for standard input."
)
File = Annotated[str, typer.Argument(metavar="FILE", help=FILE_HELP, show_default=False)]

Sheet = Annotated[
    str | None, option("--sheet", "NAME", READING, "A workbook's sheet, by name or number from 1.")
]
Encoding = Annotated[
    str | None,
    option("--encoding", "NAME", READING, "If the letters look wrong: cp1250, gb18030..."),
]
Separator = Annotated[
    str | None, option("--separator", "MARK", READING, "Between cells: , ; | tab or space.")
]
Decimal = Annotated[str | None, option("--decimal", "MARK", READING, "The decimal mark: . or ,")]
Header = Annotated[
    bool | None, option("--header/--no-header", None, READING, "Whether the columns are named.")
]
Missing = Annotated[
    list[str] | None, option("--missing", "A,B", READING, "Further codes for a missing cell.")
]
Transpose = Annotated[bool, option("--transpose", None, READING, "The samples are in columns.")]
Scheduler = Annotated[
    str | None,
    option("--scheduler", "ADDRESS", READING, "Run on a Dask cluster that shares these files."),
]

Columns = Annotated[list[str] | None, option("--columns", "A,B", COLUMNS, "Use just these.")]
Exclude = Annotated[list[str] | None, option("--exclude", "A,B", COLUMNS, "Leave these out.")]
As = Annotated[
    list[str] | None,
    option(
        "--as",
        "COLUMN=ROLE",
        COLUMNS,
        "Use a column as a number, category or ordinal (with its order, if unusual: "
        "size=ordinal:S,M,L), or leave it out as a code or date. Can be repeated.",
    ),
]
Weights = Annotated[
    str | None,
    option("--weights", "COLUMN", COLUMNS, "The column that says how much a row counts."),
]

Metric = Annotated[
    str,
    option(
        "--metric",
        "NAME",
        METHOD,
        "euclidean (default), manhattan, cosine, correlation, jaccard, gower (mixed columns), "
        "haversine (places), precomputed (the file holds distances), and others.",
    ),
]
Order = Annotated[float | None, option("-p", "ORDER", METHOD, "The order of --metric minkowski.")]
Seed = Annotated[int, option("--seed", "N", METHOD, "The same seed gives the same answer (0).")]
Indices = Annotated[
    list[str] | None, option("--indices", "A,B|all", METHOD, "Names from `partita indices`.")
]
Noise = Annotated[
    str, option("--noise", "RULE", METHOD, "What becomes of rows labelled -1 (default: drop).")
]

Standardise = Annotated[
    bool, option("--standardise", None, METHOD, "Give each column mean 0 and variance 1 first.")
]
Probabilities = Annotated[
    bool, option("--probabilities", None, OUTPUT, "Add each row's chance of being in each cluster.")
]

Out = Annotated[
    Path | None,
    option("--out -o", "DIR", OUTPUT, "The folder to write (default: named after FILE)."),
]
Overwrite = Annotated[bool, option("--overwrite", None, OUTPUT, "Replace earlier results.")]
Json = Annotated[bool, option("--json", None, OUTPUT, "Print one JSON object and nothing else.")]


def cluster_counts(text: str | None) -> int | range | None:
    """Reads `-k`: a number, or a range such as 2-8 that includes both ends."""
    if text is None:
        return None
    found = re.fullmatch(r"\s*([0-9]+)\s*(?:(?:-|–|\.\.|:)\s*([0-9]+)\s*)?", text)
    if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
        raise ValueError(f"-k must be a number from 1, or a rising range such as 2-8, not {text!r}")
    if int(found[2] or found[1]) > MOST_CLUSTERS:
        raise ValueError(f"-k {text} is past the limit of {MOST_CLUSTERS:,} clusters")
    return range(int(found[1]), int(found[2]) + 1) if found[2] else int(found[1])


def counts_to_keep(typed: list[str] | None) -> list[int]:
    if faulty := [text for text in listed(typed) if not re.fullmatch("0*[1-9][0-9]{0,3}", text)]:
        raise ValueError(f"--keep takes numbers of clusters, such as 3,5, not {faulty[0]!r}")
    return sorted({*map(int, listed(typed))})


def new_names(typed: list[str]) -> dict[int, str]:
    if faulty := [text for text in typed if not re.match(r"\s*\d+\s*=", text)]:
        raise ValueError(f"a new name is given as NUMBER=NAME, such as 0=Savers, not {faulty[0]!r}")
    return {int(number): name for number, name in (text.split("=", 1) for text in typed)}


def method_in(context: typer.Context) -> dict[str, Any]:
    """Keywords for the call behind the command. What was not given keeps that call's default."""
    given = {name: context.params.get(name) for name in _METHOD_KEYWORDS}
    given["k"] = cluster_counts(context.params.get("k"))
    return {name: value for name, value in given.items() if value is not None}


def source_in(context: typer.Context) -> Source:
    """From the options for reading, which all commands share."""
    given = context.params
    options = {name: given[name] for name in _READER_KEYWORDS}
    missing = listed(given["missing"])
    return Source(given["file"], options, missing, given.get("example"), given.get("scheduler"))


def choosing_in(context: typer.Context) -> Choosing:
    given = context.params
    pairs = [text.rpartition("=") for text in given["roles"] or ()]
    if faulty := [role for name, _, role in pairs if not name]:
        raise ValueError(f"--as takes COLUMN=ROLE, such as year=number, not {faulty[0]!r}")
    roles = {name.strip(): role.strip() for name, _, role in pairs}
    columns, exclude = (list(given[name] or ()) or None for name in ("columns", "exclude"))
    describing = list(given.get("describe") or ()) or None, given.get("name_by")
    return Choosing(columns, exclude, roles, given["weights"], given["metric"], *describing)

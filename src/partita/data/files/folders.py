"""The files of a folder or a glob, and the columns that their paths hold."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

_TABLE_NAME = re.compile(r"\.(parquet|parq|pq|feather|arrow|csv|tsv)(\.(gz|bz2|xz))?$", re.I)
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def files_of(source: str | os.PathLike[str], ignored: Path | None = None) -> list[Path] | None:
    """The tables in a folder and below it, or those that match a glob. None for one plain file."""
    path = Path(source)
    if path.is_dir():
        # Spark and others keep their own notes under names that start with _ or a dot.
        found = (file for file in path.rglob("*") if _TABLE_NAME.search(file.name))
        files = [f for f in found if not any(p[0] in "._" for p in f.relative_to(path).parts)]
    elif path.exists() or not _is_glob(path):
        return None
    else:
        files = [*map(Path, glob.glob(str(path), recursive=True))]
    skipped = ignored.resolve() if ignored and ignored.resolve() != path.resolve() else None
    files = [file for file in files if file.is_file() and skipped not in file.resolve().parents]
    if not files:
        raise FileNotFoundError(f"there are no Parquet or CSV files in {source}")
    return sorted(files, key=_in_counting_order)


def _is_glob(path: Path) -> bool:
    return bool(re.search(r"[*?[]", str(path)))


def root_of(source: str | os.PathLike[str]) -> Path:
    """The path itself, or the folder that a glob starts from."""
    path = Path(source)
    while _is_glob(path) and not path.exists():
        path = path.parent
    return path


def partition_values(files: Sequence[Path], root: Path) -> list[dict[str, str | None]]:
    """For each file, what folders such as region=north say of its rows."""
    below = (file.parent.relative_to(root).parts for file in files)
    pairs = ([folder.split("=", 1) for folder in path if "=" in folder[1:]] for path in below)
    return [{unquote(k): None if v in ("", _NO_VALUE) else unquote(v) for k, v in p} for p in pairs]


def _in_counting_order(file: Path) -> list[Any]:
    """So that part.2 comes before part.10."""
    words = re.split(r"([0-9]+)", file.as_posix())
    return [int(word) if at % 2 else word for at, word in enumerate(words)]

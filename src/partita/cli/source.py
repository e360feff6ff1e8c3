"""From the command's options to a table, and from a table to rows."""

import os
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from partita.cli.terminal import tell

if TYPE_CHECKING:
    from partita.data.files.table import Table


class Source(NamedTuple):
    """A file, "-" for standard input, or an example; and how to read it."""

    file: str | None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    transpose: bool = False
    example: str | None = None

    @property
    def name(self) -> str:
        """For people to read. Bytes of a file's name that spell no character are replaced."""
        name = "standard input" if self.file == "-" else Path(self.file or self.example or "").name
        return os.fsencode(name).decode(errors="replace")

    def folder(self, ending: str) -> Path:
        """Where results go by default."""
        name = "stdin" if self.file == "-" else Path(self.file or self.example or "").name
        return Path(f"{Path(name.removesuffix('.gz')).stem}-{ending}")

    def identities(self) -> list[os.stat_result]:
        """What tells the input from any other file, under whatever name."""
        if self.file != "-":
            return [] if self.file is None else [os.stat(self.file)]
        with suppress(OSError):
            return [os.fstat(sys.stdin.fileno())]
        return []

    def read(self, roles: Mapping[str, str]) -> "Table":
        from partita.data.files.examples import example_table
        from partita.data.files.table import read_table

        options = self._asdict()
        file, example = options.pop("file"), options.pop("example")
        if example is not None:
            if self != Source(None, example=example):
                raise ValueError("options for reading a file do not apply to --example")
            return example_table(example)
        table = read_table(sys.stdin.buffer if file == "-" else file, roles=roles, **options)
        for notice in table.notices:
            tell(f"note: {notice}")
        return table


class Choosing(NamedTuple):
    """The options that decide which columns are used, as they were typed."""

    columns: list[str] | None
    exclude: list[str] | None
    roles: list[str] | None
    weights: str | None
    metric: str

    def overrides(self) -> dict[str, str]:
        pairs = [text.rpartition("=") for text in self.roles or ()]
        if faulty := [role for name, _, role in pairs if not name]:
            raise ValueError(f"--as takes COLUMN=ROLE, such as year=number, not {faulty[0]!r}")
        return {name.strip(): role.strip() for name, _, role in pairs}

    def reading_roles(self, labels: Collection[str] = ()) -> dict[str, str]:
        weights = {self.weights: "number"} if self.weights else {}
        return dict.fromkeys(labels, "category") | weights | self.overrides()


def listed(values: list[str] | None, known: Collection[str] = ()) -> list[str]:
    """Splits "A,B" at its commas, unless it is a known name as it stands."""
    parts = ([value] if value in known else value.split(",") for value in values or ())
    return [name.strip() for names in parts for name in names if name.strip()]

"""From the command's options to a table, and from a table to rows."""

import os
import re
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from partita.cli.terminal import tell

if TYPE_CHECKING:
    from partita.data.files.parts import StreamedTable
    from partita.data.files.table import Table


class Source(NamedTuple):
    """A file, folder or glob, "-" for standard input, or an example; and how to read it."""

    file: str | None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    transpose: bool = False
    example: str | None = None
    scheduler: str | None = None
    #: Once `located`: the files of a folder or glob, and whether the table is to be streamed.
    parts: list[Path] | None = None
    streamed: bool = False

    @property
    def name(self) -> str:
        """For people to read. Bytes of a file's name that spell no character are replaced."""
        name = "standard input" if self.file == "-" else self._own_name
        return os.fsencode(name).decode(errors="replace")

    @property
    def labels_name(self) -> str:
        return "labels.parquet" if self.parts or self.streamed else "labels.csv"

    def folder(self, ending: str) -> Path:
        """Where results go by default."""
        name = "stdin" if self.file == "-" else self._own_name
        return Path(f"{Path(name.removesuffix('.gz')).stem}-{ending}")

    def located(self, results: Path | None = None, can_stream: bool = True) -> "Source":
        """Finds the files, none of them in `results`, and decides whether to stream them."""
        from partita.data.files.parts import are_large, files_of

        on_disk = self.file not in (None, "-")
        parts = files_of(str(self.file), results) if on_disk else None
        if not parts and not (on_disk and Path(str(self.file)).is_file()):
            if self.scheduler:
                raise ValueError("--scheduler needs files that its workers can read")
            return self
        found = self._replace(parts=parts)
        large = can_stream and not self.transpose and are_large(found._files, alone=not parts)
        return found._replace(streamed=large or self.scheduler is not None)

    def identities(self) -> list[os.stat_result]:
        """What tells the input from any other file, under whatever name."""
        if self.file != "-":
            return [] if self.file is None else [*map(os.stat, self._files)]
        with suppress(OSError):
            return [os.fstat(sys.stdin.fileno())]
        return []

    def read(self, roles: Mapping[str, str]) -> "Table":
        from partita.data.files.examples import example_table
        from partita.data.files.parts import read_together
        from partita.data.files.table import read_table

        if self.example is not None:
            if self != Source(None, example=self.example):
                raise ValueError("options for reading a file do not apply to --example")
            return example_table(self.example)
        if self.parts:
            table = read_together(self.parts, roles=roles, **self._options)
        else:
            file = sys.stdin.buffer if self.file == "-" else str(self.file)
            table = read_table(file, roles=roles, **self._options)
        tell(*(f"note: {notice}" for notice in table.notices))
        return table

    def stream(self, roles: Mapping[str, str], scratch: Path) -> "StreamedTable":
        from partita.data.files.parts import stream_table

        table = stream_table(self._files, scratch, bool(self.scheduler), roles, **self._options)
        tell(*(f"note: {notice}" for notice in table.notices))
        return table

    @property
    def _files(self) -> list[Path]:
        return self.parts or [Path(str(self.file))]

    @property
    def _options(self) -> dict[str, Any]:
        names = "sheet", "encoding", "separator", "decimal", "header", "transpose"
        return {name: getattr(self, name) for name in names}

    @property
    def _own_name(self) -> str:
        """A glob goes by the name of the folder that it starts from."""
        path = Path(self.file or self.example or "")
        while re.search(r"[*?[]", str(path)) and not path.exists():
            path = path.parent
        return path.resolve().name if path.name in ("", "..") else path.name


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

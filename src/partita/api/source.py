"""Where a table comes from, and which of its columns to use. Importing this loads nothing heavy."""

import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from partita.blocks.progress import listening
from partita.data.advice import Advice, Option, worded

if TYPE_CHECKING:
    from partita.data.files.parts import File
    from partita.data.files.table import Table

__all__ = ["Choosing", "Notify", "Option", "Source", "listed", "listening", "worded"]

#: Hears each notice as it arises.
Notify = Callable[[str], object]

_SECONDS_TO_CONNECT = 10


class Source(NamedTuple):
    """A file, folder or glob, "-" for standard input, or an example; and how to read it."""

    file: str | None
    #: Keywords of `read_table`.
    options: Mapping[str, Any] = {}
    missing_values: Sequence[str] = ()
    example: str | None = None
    scheduler: str | None = None

    @property
    def name(self) -> str:
        """For people to read. Bytes of a file's name that spell no character are replaced."""
        name = "standard input" if self.file == "-" else self._own_name
        return os.fsencode(name).decode(errors="replace")

    def folder(self, ending: str) -> Path:
        """Where results go by default."""
        name = Path("stdin" if self.file == "-" else self._own_name)
        name = Path(name.stem) if name.suffix in (".gz", ".bz2", ".xz") else name
        return Path(f"{name.stem}-{ending}")

    def located(self, results: Path | None = None, can_stream: bool = True) -> "Located":
        """Finds the files, none of them in `results`, and decides whether to stream them."""
        from partita.data.files.examples import example_file
        from partita.data.files.parts import are_large
        from partita.data.files.table import files_in

        if self.example is not None:
            if self.scheduler or any(value not in (None, False) for value in self.options.values()):
                raise ValueError(Advice("options for reading do not apply to ", Option("example")))
            return Located(self, [example_file(self.example)], alone=True, streamed=False)
        files = files_in(sys.stdin.buffer if self.file == "-" else str(self.file), results)
        on_disk = isinstance(files[0].content.held, Path)
        if self.scheduler and not on_disk:
            raise ValueError(Advice(Option("scheduler"), " needs files that its workers can read"))
        alone = not on_disk or files[0].name == self.file
        may_stream = on_disk and can_stream and not self.options.get("transpose")
        return Located(
            self, files, alone, bool(self.scheduler) or (may_stream and are_large(files, alone))
        )

    @property
    def _own_name(self) -> str:
        """A glob goes by the name of the folder that it starts from."""
        from partita.data.files.folders import root_of

        path = root_of(self.file or self.example or "")
        return path.resolve().name if path.name in ("", "..") else path.name


class Located(NamedTuple):
    source: Source
    files: list["File"]
    alone: bool
    streamed: bool

    @property
    def labels_name(self) -> str:
        return "labels.csv" if self.alone and not self.streamed else "labels.parquet"

    def identities(self) -> list[os.stat_result]:
        """What tells the input from any other file, under whatever name."""
        with suppress(OSError):
            if self.source.file == "-":
                return [os.fstat(sys.stdin.fileno())]
        return [
            file.content.held.stat() for file in self.files if isinstance(file.content.held, Path)
        ]

    @contextmanager
    def opened(
        self, roles: Mapping[str, str], notify: Notify, scratch: Path | None = None
    ) -> Iterator["Table"]:
        from partita.data.files.grid import Options
        from partita.data.files.parts import Scratch
        from partita.data.files.table import table_of

        source = self.source
        given = self.files, Options(**source.options), roles, source.missing_values
        with _connected(source.scheduler):
            table = table_of(
                *given, Scratch(scratch) if self.streamed else None, bool(source.scheduler)
            )
            for notice in table.notices:
                notify(notice.text)
            yield table


class Choosing(NamedTuple):
    """What decides which columns are used. A list's entries may each hold several names, "A,B"."""

    columns: list[str] | None = None
    exclude: list[str] | None = None
    roles: Mapping[str, str] = {}
    weights: str | None = None
    metric: str = "euclidean"
    #: Columns that only describe the clusters, and one that names the rows.
    describe: list[str] | None = None
    name_by: str | None = None

    def reading_roles(self, labels: Collection[str] = ()) -> dict[str, str]:
        weights = {self.weights: "number"} if self.weights else {}
        labels = [*labels, *filter(None, [self.name_by])]
        return {**dict.fromkeys(labels, "category"), **weights, **self.roles}


def listed(values: list[str] | None, known: Collection[str] = ()) -> list[str]:
    """Splits "A,B" at its commas, unless it is a known name as it stands."""
    parts = ([value] if value in known else value.split(",") for value in values or ())
    return [name.strip() for names in parts for name in names if name.strip()]


@contextmanager
def _connected(address: str | None) -> Iterator[None]:
    """Makes the cluster at this address, if any, the one that Dask runs on."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        fault = " needs Dask: pip install 'partita[dask]'"
        raise ValueError(Advice(Option("scheduler"), fault)) from None
    with Client(address, timeout=_SECONDS_TO_CONNECT) as client:
        if not client.nthreads():
            raise ValueError(f"the scheduler at {address} has no workers")
        yield

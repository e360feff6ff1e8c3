"""A source's bytes, which can be read as often as needed."""

import gzip
import io
import os
import zlib
from pathlib import Path
from typing import BinaryIO, NamedTuple

from partita.data.files.grid import check_size


class Content(NamedTuple):
    """A plain file stays on disk, where Polars maps it without a copy."""

    held: Path | bytes

    def open(self) -> BinaryIO:
        return self.held.open("rb") if isinstance(self.held, Path) else io.BytesIO(self.held)

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)


def content_of(source: str | os.PathLike[str] | BinaryIO) -> Content:
    """Decompressed, and within the limit on size."""
    if not isinstance(source, str | os.PathLike):
        content = _gathered(source)
    elif Path(source).is_file():
        check_size(size=Path(source).stat().st_size)
        content = Content(Path(source))
    else:
        with open(source, "rb") as pipe:
            content = _gathered(pipe)
    if content.read(2) != b"\x1f\x8b":
        return content
    try:
        with content.open() as stream:
            return _gathered(gzip.GzipFile(fileobj=stream))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"its compression is damaged ({error})") from None


def _gathered(stream: BinaryIO | gzip.GzipFile) -> Content:
    gathered = io.BytesIO()
    while piece := stream.read(2**24):
        gathered.write(piece)
        check_size(size=gathered.tell())
    return Content(gathered.getvalue())

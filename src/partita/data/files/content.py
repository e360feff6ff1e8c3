"""A source's bytes, which can be read as often as needed, and the format that they are in."""

import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, NamedTuple

from partita.data.files.grid import check_size

_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh[1-9](1AY&SY|\x17rE)": "bz2", rb"\xfd7zXZ": "lzma"}
_KINDS = {
    rb"PAR1": "parquet",
    rb"ARROW1\0": "feather",
    rb"\x93NUMPY": "npy",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "workbook",
}
_UNREAD = {
    rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation\s": "an ARFF file",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[': "JSON",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "HTML or XML",
    rb"\x28\xb5\x2f\xfd": "compressed by Zstandard",
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]": "an archive",
    rb"\x89HDF": "an HDF5 file",
    rb"SQLite format 3": "an SQLite database",
    rb"\$FL[23]@": "an SPSS file",
    rb"<stata_dta>": "a Stata file",
    rb"\0{12}\xc2\xea\x81\x60": "a SAS file",
    rb"RD[XA][23]\n|X\n\0\0\0": "an R data file",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"FEA1": "Feather of version 1",
    rb"%PDF-": "a PDF",
    rb"%%MatrixMarket": "a Matrix Market file",
}


class Content(NamedTuple):
    """A file on disk, or what came from a stream."""

    held: Path | bytes

    def stored(self) -> BinaryIO:
        return self.held.open("rb") if isinstance(self.held, Path) else io.BytesIO(self.held)

    def size(self) -> int:
        return self.held.stat().st_size if isinstance(self.held, Path) else len(self.held)

    def read(self) -> bytes:
        return self.held.read_bytes() if isinstance(self.held, Path) else self.held

    def compression(self) -> str | None:
        with self.stored() as stream:
            return _matching(_COMPRESSIONS, stream.read(10))

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Decompressed."""
        with self.stored() as stream:
            if not (compression := self.compression()):
                yield stream
                return
            try:
                yield import_module(compression).open(stream)
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise ValueError(f"its compression is damaged ({error})") from None

    def unpacked(self) -> "Content":
        """For formats that are read out of order."""
        if not self.compression():
            return self
        with self.open() as stream:
            return _gathered(stream)

    def kind(self) -> str:
        with self.open() as stream:
            start = stream.read(1 << 16)
        if unread := _matching(_UNREAD, start) or (start.startswith(b"PK") and self._archive()):
            raise ValueError(f"it is {unread}. Give the table as CSV, Parquet, a workbook or .npy")
        return _matching(_KINDS, start) or "text"

    def _archive(self) -> str | None:
        with suppress(zipfile.BadZipFile), self.unpacked().stored() as stream:
            names = zipfile.ZipFile(stream).namelist()
            if not {"[Content_Types].xml", "content.xml"} & set(names):
                arrays = all(name.endswith(".npy") for name in names)
                return "an .npz archive of arrays" if arrays else "a .zip archive"
        return None


def content_of(source: str | os.PathLike[str] | BinaryIO) -> Content:
    if not isinstance(source, str | os.PathLike):
        return _gathered(source)
    if Path(source).is_file():
        return Content(Path(source))
    with open(source, "rb") as pipe:
        return _gathered(pipe)


def _matching(patterns: dict[bytes, str], start: bytes) -> str | None:
    return next((name for pattern, name in patterns.items() if re.match(pattern, start)), None)


def _gathered(stream: BinaryIO) -> Content:
    gathered = io.BytesIO()
    while piece := stream.read(2**24):
        gathered.write(piece)
        check_size(size=gathered.tell())
    return Content(gathered.getvalue())

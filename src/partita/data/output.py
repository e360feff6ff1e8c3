"""Files are written whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from partita.data.advice import Advice, Option

_OUT = Option("out")


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a draft beside `path` that takes its place once the block has succeeded."""
    target = Path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {target.parent}")
    draft = target.with_name(f".partita-{secrets.token_hex(6)}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def written_together(
    folder: Path,
    names: Collection[str],
    overwrite: bool,
    inputs: Collection[os.stat_result] = (),
    kin: Collection[str] = (),
) -> Iterator[Path]:
    """Yields a folder for drafts, which all move to `folder` once the block has succeeded.

    Earlier files under these `names`, or those of their `kin`, leave together. Whatever would stop
    that is raised on entry, before the work. No file in `inputs` is replaced.
    """
    _earlier_set(folder, names, kin, overwrite, inputs)
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    drafts = folder / f".partita-{secrets.token_hex(6)}"
    try:
        drafts.mkdir(parents=True)
        yield drafts
        for name in names:
            with (drafts / name).open("rb+") as file:
                os.fsync(file.fileno())  # Some file systems report a full disk only now.
        with _locked(folder):
            _move_all(drafts, folder, names, _earlier_set(folder, names, kin, overwrite, inputs))
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
        with suppress(OSError):
            for path in created:
                path.rmdir()


def _earlier_set(
    folder: Path,
    names: Collection[str],
    kin: Collection[str],
    overwrite: bool,
    inputs: Collection[os.stat_result],
) -> list[Path]:
    """The files that must make way, if they may."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(Advice(f"{folder} is a file, but ", _OUT, " names a folder"))
    paths = (folder / name for name in dict.fromkeys([*names, *kin]))
    present = [path for path in paths if os.path.lexists(path)]
    read = [p for p in present if p.exists() and any(os.path.samestat(p.stat(), i) for i in inputs)]
    earlier = [path for path in present if path not in read or path.name in names]
    for path in earlier:
        if path.is_dir():
            raise IsADirectoryError(Advice(f"{path} is a folder. Choose another ", _OUT))
    # An input may stay where it is, unless that would leave it as the rest of a broken set.
    if read and any(path in read or path.name not in names for path in earlier):
        fault = f"{read[0]} is the input, which is never replaced or parted from its set. Change "
        raise FileExistsError(Advice(fault, _OUT))
    if earlier and not overwrite:
        fault = f"{earlier[0]} exists. Replace earlier results with "
        raise FileExistsError(Advice(fault, Option("overwrite", True), ", or change ", _OUT))
    return earlier


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Makes runs that finish together take turns. Windows has no locks on folders."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Nor have some network file systems.
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def _move_all(drafts: Path, folder: Path, names: Collection[str], earlier: list[Path]) -> None:
    """The earlier set leaves before the new one arrives, so the two are never mixed."""
    moves = [(path, drafts / f"{path.name}.earlier") for path in earlier]
    moves += [(drafts / name, folder / name) for name in names]
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.replace(source)
        raise

"""Files are written whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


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
    folder: Path, names: Collection[str], overwrite: bool, inputs: Collection[os.stat_result] = ()
) -> Iterator[Path]:
    """Yields a folder for drafts, which all move to `folder` once the block has succeeded.

    Whatever would stop them is raised on entry, before the work. No file in `inputs` is replaced.
    """
    _require_room(folder, names, overwrite, inputs)
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    drafts = folder / f".partita-{secrets.token_hex(6)}"
    try:
        drafts.mkdir(parents=True)
        yield drafts
        for name in names:
            with (drafts / name).open("rb+") as file:
                os.fsync(file.fileno())  # Some file systems report a full disk only now.
        with _locked(folder):
            _require_room(folder, names, overwrite, inputs)
            _move_all(drafts, folder, names)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
        with suppress(OSError):
            for path in created:
                path.rmdir()


def _require_room(
    folder: Path, names: Collection[str], overwrite: bool, inputs: Collection[os.stat_result]
) -> None:
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, but --out names a folder")
    present = [folder / name for name in names if os.path.lexists(folder / name)]
    for path in present:
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder. Choose another --out")
        if path.exists() and any(os.path.samestat(path.stat(), read) for read in inputs):
            raise FileExistsError(f"{path} is the input, which is never replaced. Change --out")
    if present and not overwrite:
        raise FileExistsError(
            f"{present[0]} exists. Replace earlier results with --overwrite, or change --out"
        )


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


def _move_all(drafts: Path, folder: Path, names: Collection[str]) -> None:
    """The earlier set leaves before the new one arrives, so the two are never mixed."""
    leaving = [(folder / name, drafts / f"{name}.earlier") for name in names]
    moves = [move for move in leaving if os.path.lexists(move[0])]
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

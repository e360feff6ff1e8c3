"""The `partita` command. It does nothing that a Python call cannot."""

import io
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from partita.api.source import worded
from partita.cli.commands import app
from partita.cli.startup import start_lean
from partita.cli.terminal import as_flag, note, tell

_BAD_INPUT = 2
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command and gives its exit status."""
    if arguments is None:
        start_lean()
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _warnings_as_notices(), _termination_as_interrupt():
            status = app(arguments or ["--help"], prog_name="partita", standalone_mode=False)
            sys.stdout.flush()
        return status or 0
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (typer.TyperException, ValueError, TypeError, OSError, MemoryError) as error:
        if os.environ.get("PARTITA_TRACEBACK"):
            raise
        tell(f"error: {_explained(error)}")
        return _BAD_INPUT


def _explained(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        return error.format_message()
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    # The reader counts a file's rows as a spreadsheet does, and everything else as Python does.
    message = worded(error, as_flag)
    counts_from_zero = re.search(r"\brow \d", message) and not message.startswith("cannot read")
    return f"{message} (rows of data count from 0)" if counts_from_zero else message


@contextmanager
def _warnings_as_notices() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(message)
        yield


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """So that a run that is told to end clears its drafts away."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)

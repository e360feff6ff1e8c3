"""What `partita rename` prints."""

from pathlib import Path

from partita.api.renaming import rename_folder
from partita.cli.terminal import aligned, say, say_json
from partita.report.figures import joined


def run_rename(folder: Path, names: dict[int, str], json: bool) -> None:
    result, files = rename_folder(folder, names)
    if json:
        say_json({"names": result.names, "files": {file.stem: str(file) for file in files}})
        return
    rows = ((str(label), result.names[label]) for label in sorted(names))
    say(*aligned([("cluster", "name"), *rows], "><"), "")
    say(f"Rewrote {joined(file.name for file in files)} in {folder}.")

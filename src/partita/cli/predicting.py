"""What `partita predict` prints."""

from pathlib import Path

from partita.api.labelling import Delivery, predict_file
from partita.api.source import Source
from partita.cli.terminal import aligned, note, say, say_json, working
from partita.report import words
from partita.report.words import counted


def run_predict(model: Path, source: Source, out: Path | None, overwrite: bool, json: bool) -> None:
    with working():
        result, rows, written, path = predict_file(model, source, Delivery(out, overwrite), note)
    counts = written._asdict()
    sizes = counts.pop("sizes")
    if json:
        answer = {"k": result.k, "rows": rows, "sizes": sizes, "columns": result.columns}
        say_json(answer | counts | {"files": {"labels": str(path)}})
        return
    say(f"Placed {counted(int(sizes.sum()), 'row')} of {source.name}.", "")
    filled = ((str(label), f"{size:,}") for label, size in enumerate(sizes) if size)
    say(*aligned([("cluster", "rows"), *filled], ">>"), "")
    sentences = {"far": words.far, "outliers": words.outlying, "unplaced": words.unplaced}
    say(*(sentences[name](int(n)) for name, n in counts.items() if n))
    say(f"Wrote {path}.")

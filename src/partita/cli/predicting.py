"""What `partita predict` prints."""

from pathlib import Path

from partita.api.labelling import Delivery, predict_file
from partita.api.source import Source
from partita.cli.terminal import aligned, note, say, say_json, working
from partita.report import words
from partita.report.figures import counted, percent


def run_predict(model: Path, source: Source, delivery: Delivery, json: bool) -> None:
    with working():
        result, rows, written, drift, path = predict_file(model, source, delivery, note)
    counts = written._asdict()
    sizes = counts.pop("sizes")
    if json:
        answer = {"k": result.k, "rows": rows, "sizes": sizes, "columns": result.columns}
        answer |= {"names": result.names, "shares": drift.now, "fitted_shares": drift.before}
        answer |= {"changed_columns": drift.columns, "notices": drift.notices}
        say_json(answer | counts | {"files": {"labels": str(path)}})
        return
    say(f"Placed {counted(int(sizes.sum()), 'row')} of {source.name}.", "")
    lines = (
        (str(label), f"{size:,}", percent(drift.now[label]), percent(drift.before[label]), name)
        for label, (size, name) in enumerate(zip(sizes, result.names, strict=True))
        if size or result.k <= words.MOST_CLUSTERS_SHOWN
    )
    say(*aligned([("cluster", "rows", "share", "when fitted", "name"), *lines], ">>>><"), "")
    sentences = {"far": words.far, "outliers": words.outlying, "unplaced": words.unplaced}
    say(*(sentences[name](int(n)) for name, n in counts.items() if n))
    say(f"Wrote {path}.")

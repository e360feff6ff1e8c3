"""`partita predict`."""

from pathlib import Path

import numpy as np

from partita.api.clustering import Clustering, load
from partita.cli.features import rows_with_values
from partita.cli.source import Source
from partita.cli.terminal import aligned, say, say_json, some, tell, working
from partita.data.files.labelled import result_columns, write_labelled
from partita.data.files.table import Table
from partita.data.labels import NOISE
from partita.data.output import written_together
from partita.data.rows import Rows, as_rows
from partita.report import words
from partita.report.words import counted

_LABELS = "labels.csv"


def run_predict(model: Path, source: Source, out: Path | None, overwrite: bool, json: bool) -> None:
    folder = out or source.folder("predicted")
    inputs = [model.stat(), *source.identities()]
    with written_together(folder, [_LABELS], overwrite, inputs) as drafts, working():
        result = load(model)
        known = result.model.schema.columns or ()
        table = source.read({c.name: "category" if c.levels else "number" for c in known})
        rows = _rows_for(result, table, source.name)
        labels, placed = result.predict(rows), rows_with_values(rows)
        far = result.is_far(rows) & placed
        columns = result_columns(labels, result.certainty(rows, labels), placed, far)
        write_labelled(drafts / _LABELS, table, columns)
    sizes = np.bincount(labels[labels != NOISE], minlength=result.k)
    counts = {"far": far.sum(), "outliers": (placed & (labels == NOISE)).sum()}
    counts["unplaced"] = (~placed).sum()
    if json:
        answer = {"k": result.k, "rows": rows.n, "sizes": sizes, "columns": result.columns}
        say_json(answer | counts | {"files": {"labels": str(folder / _LABELS)}})
        return
    say(f"Placed {counted(int(sizes.sum()), 'row')} of {source.name}.", "")
    filled = ((str(label), f"{size:,}") for label, size in enumerate(sizes) if size)
    say(*aligned([("cluster", "rows"), *filled], ">>"), "")
    sentences = {"far": words.far, "outliers": words.outlying, "unplaced": words.unplaced}
    say(*(sentences[name](int(n)) for name, n in counts.items() if n))
    say(f"Wrote {folder / _LABELS}.")


def _rows_for(result: Clustering, table: Table, name: str) -> Rows:
    frame, schema = table.frame, result.model.schema
    present = set(frame.columns)
    if absent := [column for column in result.columns or () if column not in present]:
        raise ValueError(f"{name} lacks columns that the model needs: {some(absent)}")
    if not frame.height:
        raise ValueError(f"too few rows: {name} has none")
    if schema.columns is None:
        # A model fitted to an array knows its columns by position alone.
        frame = frame[[column.name for column in frame if column.dtype.is_numeric()]]
    rows = as_rows(frame, like=schema, allow_missing=True, name=name)
    for at, column in enumerate(schema.columns or ()):
        given = frame[column.name].is_not_null().to_numpy() if column.levels else False
        if column.levels and (unseen := int((given & ~(rows.values[:, at] >= 0)).sum())):
            tell(f"note: Column {column.name!r} has {counted(unseen, 'answer')} new to the model.")
    return rows

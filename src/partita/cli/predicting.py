"""`partita predict`."""

from pathlib import Path

from partita.api.clustering import Clustering, load
from partita.blocks.blas import single_threaded_blas
from partita.cli.results import write_results
from partita.cli.source import Source
from partita.cli.streaming import connected, rows_of
from partita.cli.terminal import aligned, say, say_json, some, tell, working
from partita.data.files.parts import StreamedTable
from partita.data.files.table import Table
from partita.data.output import written_together
from partita.data.rows import Rows, as_rows
from partita.report import words
from partita.report.words import counted


def run_predict(model: Path, source: Source, out: Path | None, overwrite: bool, json: bool) -> None:
    folder = out or source.folder("predicted")
    source = source.located(folder)
    inputs, path = [model.stat(), *source.identities()], folder / source.labels_name
    outputs = written_together(folder, [path.name], overwrite, inputs)
    with outputs as drafts, working(), connected(source.scheduler):
        result = load(model)
        known = result.model.schema.columns or ()
        roles = {c.name: "category" if c.levels else "number" for c in known}
        table = source.stream(roles, drafts) if source.streamed else source.read(roles)
        rows = result.rows_like(_rows_for(result, table, source.name))
        with single_threaded_blas():
            labels = result.model.assign(rows)
            certainty = result.model.certainty(rows, labels)
            far = result.model.beyond(rows, result.reaches)
        written = write_results(drafts / path.name, table, result.k, rows, labels, certainty, far)
    counts = written._asdict()
    sizes = counts.pop("sizes")
    if json:
        answer = {"k": result.k, "rows": rows.n, "sizes": sizes, "columns": result.columns}
        say_json(answer | counts | {"files": {"labels": str(path)}})
        return
    say(f"Placed {counted(int(sizes.sum()), 'row')} of {source.name}.", "")
    filled = ((str(label), f"{size:,}") for label, size in enumerate(sizes) if size)
    say(*aligned([("cluster", "rows"), *filled], ">>"), "")
    sentences = {"far": words.far, "outliers": words.outlying, "unplaced": words.unplaced}
    say(*(sentences[name](int(n)) for name, n in counts.items() if n))
    say(f"Wrote {path}.")


def _rows_for(result: Clustering, table: Table | StreamedTable, name: str) -> Rows:
    schema = result.model.schema
    present = set(table.frame.columns if isinstance(table, Table) else table.schema)
    if absent := [column for column in result.columns or () if column not in present]:
        raise ValueError(f"{name} lacks columns that the model needs: {some(absent)}")
    if isinstance(table, StreamedTable):
        return rows_of(table, schema)
    frame = table.frame
    if not frame.height:
        raise ValueError(f"too few rows: {name} has none")
    if schema.columns is None:
        # A model fitted to an array knows its columns by position alone.
        frame = frame[[column.name for column in frame if column.dtype.is_numeric()]]
    rows = as_rows(frame, like=schema, allow_missing=True, name=name)
    for at, column in enumerate(schema.columns or ()):
        given = frame[column.name].is_not_null().to_numpy() if column.levels else False
        if column.levels and column.missing:
            given = (
                given
                & ~frame[column.name].cast(str).is_in(column.missing).eq_missing(True).to_numpy()
            )
        if column.levels and (unseen := int((given & ~(rows.values[:, at] >= 0)).sum())):
            tell(f"note: Column {column.name!r} has {counted(unseen, 'answer')} new to the model.")
    return rows

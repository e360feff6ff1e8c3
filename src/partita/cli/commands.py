"""The commands and their help. Each imports its work only when it runs, so `--help` is quick."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from partita import __version__
from partita.cli import options as o
from partita.cli.options import COLUMNS, METHOD, OUTPUT, option
from partita.cli.startup import owns_the_process
from partita.cli.terminal import as_flag, note, say, working

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"partita {__version__}")
        raise typer.Exit


@app.callback(epilog="Try it: partita cluster --example iris")
def overview(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar=" ", callback=_show_version, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Find the groups in a table, judge whether they are real, and see what sets them apart."""


@app.command(epilog="Example: partita cluster customers.xlsx --exclude age --out segments")
def cluster(
    context: typer.Context,
    file: Annotated[str | None, typer.Argument(metavar="FILE", help=o.FILE_HELP)] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="In place of FILE: iris or wine.")
    ] = None,
    k: Annotated[
        str | None,
        option("-k", "N|A-B", METHOD, "How many clusters, or a range (default: from the data)."),
    ] = None,
    criterion: Annotated[
        str,
        option(
            "--criterion",
            "NAME",
            METHOD,
            "auto (default) ignores the columns' units. The others take the columns as given: "
            "kmeans, j1 to j6, scott_symons, medoid, hyperplane, hypersphere, ward, average...",
        ),
    ] = "auto",
    metric: o.Metric = "euclidean",
    p: o.Order = None,
    standardise: o.Standardise = False,
    outliers: Annotated[
        bool, option("--outliers", None, METHOD, "Give -1 to rows that fit no cluster.")
    ] = False,
    min_size: Annotated[
        int | None, option("--min-size", "N", METHOD, "The fewest rows that a cluster may have.")
    ] = None,
    max_size: Annotated[
        int | None, option("--max-size", "N", METHOD, "The most rows that a cluster may have.")
    ] = None,
    effort: Annotated[
        str, option("--effort", "LEVEL", METHOD, "quick, normal (default) or thorough.")
    ] = "normal",
    seed: o.Seed = 0,
    columns: o.Columns = None,
    exclude: o.Exclude = None,
    roles: o.As = None,
    weights: o.Weights = None,
    describe: Annotated[
        list[str] | None,
        option(
            "--describe",
            "A,B",
            COLUMNS,
            "Profile by these, but do not cluster on them. Free text gives telling words.",
        ),
    ] = None,
    name_by: Annotated[
        str | None, option("--name-by", "COLUMN", COLUMNS, "List the clusters' members by this.")
    ] = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    keep: Annotated[
        list[str] | None,
        option("--keep", "K,K", OUTPUT, "Add the labels for these other numbers of clusters."),
    ] = None,
    probabilities: o.Probabilities = False,
    details: Annotated[
        bool,
        option(
            "--details", None, OUTPUT, "Let the report show scales, tiny groups and rare words."
        ),
    ] = False,
    json: o.Json = False,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    missing: o.Missing = None,
    transpose: o.Transpose = False,
    scheduler: o.Scheduler = None,
) -> None:
    """Find the clusters in a table.

    Prints a short answer, and writes labels.csv (each row with its cluster), report.html (to read and pass on), profiles.xlsx (the clusters by every column) and model.npz (for predict).
    """  # noqa: E501
    if (file is None) == (example is None):
        raise ValueError("give either a FILE or --example iris")
    method, source, choosing = o.method_in(context), o.source_in(context), o.choosing_in(context)
    command, kept = _repeatable(context, file), o.counts_to_keep(keep)
    from partita.api.warming import compiling_for_the_command

    with working(), compiling_for_the_command():
        # On a first run, the other cores are compiling by now.
        from partita.api.labelling import Delivery, cluster_file
        from partita.cli.answers import say_clusters

        delivery = Delivery(
            out, overwrite, details, command, as_flag, probabilities, kept, owns_the_process()
        )
        clustered = cluster_file(source, choosing, delivery, note, **method)
    say_clusters(clustered, json)


@app.command(epilog="Example: partita score results.csv --labels segment --indices all")
def score(
    context: typer.Context,
    file: o.File,
    labels: Annotated[str, option("--labels", "COLUMN", COLUMNS, "The clusters to judge.")],
    truth: Annotated[
        str | None, option("--truth", "COLUMN", COLUMNS, "Known classes to compare them with.")
    ] = None,
    indices: o.Indices = None,
    model: Annotated[
        Path | None,
        option("--model", "MODEL", METHOD, "Judge in the columns as this model.npz clusters them."),
    ] = None,
    metric: o.Metric = "euclidean",
    p: o.Order = None,
    standardise: o.Standardise = False,
    noise: o.Noise = "drop",
    sample: Annotated[
        int | None, option("--sample", "N", METHOD, "Estimate the silhouette from N rows.")
    ] = None,
    seed: o.Seed = 0,
    columns: o.Columns = None,
    exclude: o.Exclude = None,
    roles: o.As = None,
    weights: o.Weights = None,
    json: o.Json = False,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    missing: o.Missing = None,
    transpose: o.Transpose = False,
    scheduler: o.Scheduler = None,
) -> None:
    """Judge a column of labels, from any clusterer, on the other columns as given."""
    from partita.api.judging import score_file
    from partita.cli.answers import say_scores

    method, source, choosing = o.method_in(context), o.source_in(context), o.choosing_in(context)
    with working():
        judged = score_file(source, choosing, labels, truth, indices, model, note, **method)
    say_scores(judged, json)


@app.command(epilog="Example: partita predict segments/model.npz newcomers.csv")
def predict(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.npz that cluster wrote.")],
    file: o.File,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    probabilities: o.Probabilities = False,
    json: o.Json = False,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    missing: o.Missing = None,
    transpose: o.Transpose = False,
    scheduler: o.Scheduler = None,
) -> None:
    """Place new rows in the clusters of a saved model.

    Matches columns by name, and writes labels.csv with a flag on rows far from every cluster. Says which shares and columns have changed since the fit.
    """  # noqa: E501
    from partita.api.labelling import Delivery, predict_file
    from partita.cli.answers import say_predictions

    source, delivery = o.source_in(context), Delivery(out, overwrite, probabilities=probabilities)
    with working():
        predicted = predict_file(model, source, delivery, note)
    say_predictions(predicted, source.name, json)


@app.command(epilog='Example: partita rename segments 0=Savers "2=Young families"')
def rename(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that cluster wrote.")],
    names: Annotated[list[str], typer.Argument(metavar="NUMBER=NAME...", help="The new names.")],
    json: o.Json = False,
) -> None:
    """Name the clusters in the labels, report, profiles and model, without clustering again."""
    from partita.api.renaming import rename_folder
    from partita.cli.answers import say_names

    result, files = rename_folder(folder, new := o.new_names(names))
    say_names(result, new, files, json)


@app.command(epilog="Example: partita sweep measurements.csv -k 2-8 --indices all")
def sweep(
    context: typer.Context,
    file: o.File,
    k: Annotated[str | None, option("-k", "A-B", METHOD, "The range to try (2-10).")] = None,
    criterion: Annotated[
        str | None, option("--criterion", "NAME", METHOD, "What to cluster by at each k.")
    ] = None,
    labels: Annotated[
        list[str] | None,
        option("--labels", "A,B", COLUMNS, "Compare these columns of ready-made labels instead."),
    ] = None,
    indices: o.Indices = None,
    metric: o.Metric = "euclidean",
    p: o.Order = None,
    standardise: o.Standardise = False,
    noise: o.Noise = "drop",
    seed: o.Seed = 0,
    columns: o.Columns = None,
    exclude: o.Exclude = None,
    roles: o.As = None,
    weights: o.Weights = None,
    json: o.Json = False,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    missing: o.Missing = None,
    transpose: o.Transpose = False,
) -> None:
    """Tabulate indices over several numbers of clusters, and let them vote."""
    if labels and (k or criterion):
        raise ValueError("--labels gives ready-made clusters, so -k and --criterion do not apply")
    method, source, choosing = o.method_in(context), o.source_in(context), o.choosing_in(context)
    method["clusterer"] = method.pop("criterion", None)
    from partita.api.judging import sweep_file
    from partita.cli.answers import say_sweep

    with working():
        swept, features = sweep_file(source, choosing, labels, indices, note, **method)
    say_sweep(swept, features, bool(labels), json)


@app.command()
def indices(json: o.Json = False) -> None:
    """List every index, with its direction, cost and meaning."""
    from partita.cli.answers import say_indices

    say_indices(json)


@app.command()
def warm() -> None:
    """Compile every kernel now, so that no later run waits. For images and CI."""
    from partita.api.warming import warm

    with working():
        warm()
    say("Every kernel is compiled.")


def _repeatable(context: typer.Context, file: str | None) -> str:
    """The command that gives the same answer, with no folder's name in it."""
    words = ["partita", "cluster"]
    if file is not None:
        name = Path(file).name
        words.append(f"./{name}" if name.startswith("-") and name != "-" else name)
    for parameter in context.command.params:
        name, value = parameter.name or "", context.params.get(parameter.name or "")
        usual = value == parameter.default and name != "seed"
        if name in ("file", "out", "overwrite", "json", "scheduler") or usual:
            continue
        if isinstance(value, bool):
            words.append((parameter.opts if value else parameter.secondary_opts)[0])
        elif value is not None:
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [parameter.opts[0], str(item)]
    return shlex.join(words)

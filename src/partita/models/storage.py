"""The saved-model file: plain arrays and one JSON text in an `.npz`, with no pickle."""

import io
import json
import os
import zlib
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from numbers import Real
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.output import written_whole
from partita.data.rows import Sparse, as_rows, is_sparse
from partita.data.schema import Column, Schema
from partita.models.model import Model
from partita.models.parts import Part

FORMAT = 2

# A file can name only these, and each is imported when a file does.
_PARTS = {
    "centres": "centres:NearestCentre",
    "mahalanobis": "mahalanobis:NearestMahalanobis",
    "members": "members:NearestMembers",
    "planes": "shapes:NearestPlane",
    "spheres": "shapes:NearestSphere",
    "trimmed": "trimmed:Trimmed",
    "mixture": "mixture:Mixture",
    "magnify": "transforms:Magnify",
    "mixed_mixture": "mixed:MixedMixture",
    "mixed_embedding": "mixed:MixedEmbedding",
    "join_dummies": "dummies:JoinDummies",
    "levels": "coding:Levels",
    "numbers": "coding:Numbers",
    "prototypes": "prototypes:NearestPrototype",
    "normalise": "transforms:Normalise",
    "directions": "directions:Directions",
    "select": "transforms:Select",
    "rescale": "transforms:Rescale",
    "standardise": "transforms:Standardise",
    "baseline": "baseline:Baseline",
    "project": "transforms:Project",
}

Restored = TypeVar("Restored")
_hints: Any = cache(get_type_hints)


def write_model(path: str | os.PathLike[str], model: Model, facts: dict[str, Any]) -> None:
    """`facts` holds JSON values and arrays that describe the fit."""
    arrays: dict[str, Any] = {}
    contents = {"k": model.k, "steps": model.steps, "rule": model.rule, "facts": facts}
    columns = model.schema.columns and [*map(_stated, model.schema.columns)]
    schema = {"width": model.schema.width, "columns": columns}
    description = {"schema": schema, **_packed(contents, arrays)}
    zipped = io.BytesIO()
    np.savez_compressed(zipped, format=FORMAT, description=json.dumps(description), **arrays)
    # A zip file ends in the length of its comment, and then the comment.
    body = zipped.getvalue()[:-2] + len(_seal(b"")).to_bytes(2, "little")
    with written_whole(path) as draft:
        draft.write_bytes(body + _seal(body))


def read_model(
    path: str | os.PathLike[str], restore: Callable[[Model, dict[str, Any]], Restored]
) -> Restored:
    """`restore` checks the facts, and joins them to the model."""
    content, end = Path(path).read_bytes(), -len(_seal(b""))
    try:
        archive: Any = np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False)
        if archive.zip.comment and content[end:] != _seal(content[:end]):
            raise ValueError("its checksum is wrong")
        if 1 <= (version := int(archive["format"])) <= FORMAT:
            return restore(*_model_in(archive))
    except Exception as error:  # The parsers of zip and npy raise nearly anything.
        raise ValueError(f"{path} is damaged, or is not a partita model: {error}") from error
    raise ValueError(
        f"{path} has model format {version}, but this version of partita reads up to format "
        f"{FORMAT}. Upgrade partita"
    )


def built(kind: type[Restored], fields: Mapping[str, Any]) -> Restored:
    """A dataclass from a file's values, which must be of the types that it declares."""
    require_types(fields, _hints(kind))
    return kind(**fields)


def require_types(values: Mapping[str, Any], hints: Mapping[str, Any]) -> None:
    for name in values.keys() & hints.keys():
        if not _conforms(values[name], hints[name]):
            raise ValueError(f"its {name} is of the wrong type")


def _conforms(value: Any, hint: Any) -> bool:
    kind, arguments = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_conforms(value, each) for each in arguments)
    if kind is Literal:
        return value in arguments
    if kind is tuple and arguments:
        return isinstance(value, tuple) and all(_conforms(each, arguments[0]) for each in value)
    if kind is Sparse:
        return is_sparse(value)
    return isinstance(value, np.ndarray if hint == Array else Real if kind is float else kind)


def _stated(column: Column) -> dict[str, Any]:
    """Defaults are left out, since a table may have 100,000 columns."""
    more = {key: value for key in ("levels", "missing", "unit") if (value := getattr(column, key))}
    return {"name": column.name, "role": column.role, **more}


def _seal(body: bytes) -> bytes:
    """Zip's own checksums leave out its headers."""
    return b"partita crc32 %08x" % zlib.crc32(body)


def _model_in(archive: Any) -> tuple[Model, dict[str, Any]]:
    stored = _unpacked(json.loads(str(archive["description"])), archive)
    columns = stored["schema"]["columns"]
    columns = columns and tuple(map(_column, columns))
    schema = built(Schema, {"width": stored["schema"]["width"], "columns": columns})
    model = built(Model, {"schema": schema, **{key: stored[key] for key in ("k", "steps", "rule")}})
    model.check()
    return model, stored["facts"]


def _column(fields: Mapping[str, Any]) -> Column:
    """If its fields disagreed, the blame would fall on the first rows that it is given."""
    column = built(Column, fields)
    roles = ("ordinal", "category") if column.levels else ("ordinal", "number")
    if column.role not in roles:
        raise ValueError(f"its column {column.name!r} has levels that do not suit a {column.role}")
    for code in () if column.levels else column.missing:
        float(code)
    return column


def _packed(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, Part):
        return {"$part": value.kind, **_packed(value.contents(), arrays)}
    if is_sparse(value):
        return {"$sparse": _packed([value.data, value.indices, value.indptr, value.shape], arrays)}
    if isinstance(value, np.ndarray):
        name = f"array{len(arrays)}"
        arrays[name] = value.astype(np.float64) if value.dtype == object else value
        return {"$array": name}
    if isinstance(value, dict) and any(name.startswith("$") for name in value):
        return {"$items": _packed([*value.items()], arrays)}  # A column may have any name.
    if isinstance(value, dict):
        return {name: _packed(item, arrays) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_packed(item, arrays) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if hasattr(value, "__array__"):  # A metric's option may be a frame.
        return _packed(np.asarray(value, np.float64), arrays)
    return float(value) if isinstance(value, Real) and not isinstance(value, int) else value


def _unpacked(value: Any, archive: Any) -> Any:
    if isinstance(value, list):
        return tuple(_unpacked(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$array"}:
        array = archive[value["$array"]]
        if array.dtype.kind not in "biuf" or array.dtype.char in "eg":
            raise ValueError(f"it has an array of {array.dtype}")
        return frozen(array, array.dtype.newbyteorder("="))
    items = {name: _unpacked(item, archive) for name, item in value.items()}
    if "$items" in items:
        return dict(items["$items"])
    if "$sparse" in items:
        from scipy.sparse import csr_array

        *arrays, shape = items["$sparse"]
        matrix = csr_array(tuple(arrays), shape=shape, copy=True)
        matrix.check_format(full_check=True)
        return as_rows(matrix).values
    if "$part" in items:
        module, name = _PARTS[items.pop("$part")].split(":")
        return built(getattr(import_module(f"partita.models.{module}"), name), items)
    return items

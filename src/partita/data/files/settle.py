"""Settles what each column is, from all parts of a table, and reads their numbers."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from partita.blocks.progress import announce
from partita.data.advice import BY_ROLES, Advice, listed
from partita.data.files.grid import Columns, Notice, check_size
from partita.data.files.numbers import read_numbers
from partita.data.files.parts import Part, Parts, loaded
from partita.data.files.plan import Origin, Plan, as_number, spelled_as
from partita.data.files.readings import NUMERIC, PLAIN, decide
from partita.data.files.spelling import looks_numeric
from partita.data.files.tally import Cast, Tally, count_cells
from partita.data.files.totals import Rows, find_totals
from partita.data.frames import folded

# What pandas and Dask call an index that had no name.
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_LABEL_COLUMNS, _SCREENED_COLUMNS, _SUMMED_COLUMNS, _MOST_NOTES = 4, 4, 40, 12
_WHOLE, _REAL = pl.Int64(), pl.Float64()


#: The parts with their numbers, how each becomes a frame, and what was decided.
Settled = tuple[list[Part], Plan, list[Notice]]


def settle(files: Parts, roles: Mapping[str, str], missing: Sequence[str]) -> Settled:
    reader = _Reader(files, roles, missing)
    parts, plan, notices = reader.read(files.all)
    if files.may_have_totals:
        # With no words to point to a total, a few columns mostly show that there is none.
        screened = len(plan.bare) == len(plan.types) > _SCREENED_COLUMNS
        for most in (_SCREENED_COLUMNS, _SUMMED_COLUMNS) if screened else (_SUMMED_COLUMNS,):
            totals, doubtful = find_totals(_for_totals(parts, plan, most))
            if not totals:
                break
        if totals:
            # The words and the fractions in those rows said nothing about the columns.
            parts, plan, notices = reader.read(_set_aside(parts, totals, plan))
            fact = f"R{files.place(totals[0])[1:]} holds totals, so it is not clustered."
            more = f" Nor are {len(totals) - 1:,} more of totals or other summaries."
            notices.insert(0, Notice(fact + more * (len(totals) > 1)))
        if doubtful:
            fact = "is named like a summary, but is no sum or mean, so it is clustered."
            notices.append(Notice(f"The last row {fact}", f"See {files.place(doubtful[0])}."))
    return parts, plan, [*files.notices.values(), *notices]


class _Reader:
    def __init__(self, files: Parts, roles: Mapping[str, str], missing: Sequence[str]) -> None:
        self.files, self.missing = files, missing
        # Codes that are numbers are compared as numbers, by the plan.
        self.worded_codes = [code for code in missing if as_number(code) is None]
        self.text = {name: kind for name, kind in files.types.items() if kind == pl.String}
        # A wanted name that is absent stands in for another spelling of it.
        absent = {folded(name): name for name in roles if name not in files.types}
        self.names = {n: absent.pop(folded(n), n) if absent else n for n in files.types}
        self.roles = {name: roles[new] for name, new in self.names.items() if new in roles}

    def read(self, parts: list[Part]) -> Settled:
        """One pass counts what the cells spell, and a second converts them."""
        files, starts = self.files, self.files.starts
        tallies = {name: Tally() for name in self.text}
        casts: list[dict[str, Cast]] = []
        for part, start in zip(parts, starts, strict=False):
            announce("reading", start / starts[-1])
            found = count_cells(self._text(part, self.text), tallies, start)
            casts.append({} if part.scratch else found)
        empty = {name for name in files.unnamed if name in tallies and not tallies[name].filled}
        types = {name: kind for name, kind in files.types.items() if name not in empty}
        rows = starts[-1] - sum(len(part.aside) for part in parts)
        readings, mark, notices = decide(tallies, rows, self.roles, files)
        numeric = {n: self.text[n] for n, how in readings.items() if how.kind in NUMERIC}
        fractional: set[str] = set()
        strays: Counter[str] = Counter()
        examples: dict[str, str] = {}
        done = []
        for part, start, known in zip(parts, starts, casts, strict=False):
            columns, numbers = self._text(part, numeric), {}
            for name, (values, odd) in read_numbers(columns, readings, known).items():
                if name not in fractional and not _are_whole(values):
                    fractional.add(name)
                if len(odd):
                    strays[name] += len(odd)
                    cell = columns[name][int(odd[0])][:40]
                    examples.setdefault(name, f"{cell!r} in {files.place(start + int(odd[0]))}")
                gaps = bool(len(odd)) or tallies[name].numbers < starts[-1]
                numbers[name] = pl.Series(values, nan_to_null=gaps)
            done.append(replace(part, numbers=files.kept(numbers)))
        for name, count in strays.items():
            if count > 1 and count == tallies[name].filled - tallies[name].gaps:
                raise ValueError(f"column {name!r} should hold numbers, but has {examples[name]}")
        if strays:
            notices.append(_of_strays(strays, examples))
        read = {name: _REAL if name in fractional else _WHOLE for name in numeric}
        bare = {
            name: kind
            for name, kind in read.items()
            if name in types and readings[name] == PLAIN and name not in strays
            if not (tallies[name].decorated or tallies[name].codes or self.worded_codes)
            if not any(part.aside for part in parts)
        }
        vectors = _vector_lengths(parts, types)
        origins = self._origins(types | {n: read[n] for n in read if n in types}, vectors, notices)
        plan = Plan(types, origins, readings, bare, vectors, self.missing, mark, files.has_typed)
        return done, plan, notices

    def _text(self, part: Part, types: Mapping[str, pl.DataType]) -> Columns:
        columns = part.blanked(part.load(types))
        for name, cells in columns.items() if self.worded_codes else ():
            columns[name] = cells.set(spelled_as(self.worded_codes, cells), "NA")
        return columns

    def _origins(
        self, types: Mapping[str, pl.DataType], vectors: Mapping[str, int], notices: list[Notice]
    ) -> dict[str, Origin]:
        index = [n for n in types if n in self.files.index or _INDEX.fullmatch(n)]
        unused = {name for name in index if name not in self.roles}
        if named := [name for name in index if name in unused and not _INDEX.fullmatch(name)]:
            remark = Advice("To use it, give it a role", BY_ROLES, ".")
            notices.append(Notice(f"Left out the index, {listed(named)}.", remark))
        origins: dict[str, Origin] = {}
        for name, kind in types.items():
            if isinstance(kind, pl.List | pl.Array) and name in vectors:
                stem, inner = name + "_", pl.Float32() if kind.inner == pl.Float32 else _REAL
                while any(f"{stem}{at}" in types for at in range(vectors[name])):
                    stem += "_"
                origins |= {f"{stem}{at}": Origin(name, inner, at) for at in range(vectors[name])}
            elif name not in unused:
                origins[self.names[name]] = Origin(name, kind)
        check_size(columns=len(origins))
        return origins


def _are_whole(values: np.ndarray) -> bool:
    first = values[0] if len(values) else 0
    if first == first and first != np.floor(first):
        return False
    return not ((values > np.floor(values)) | (np.abs(values) >= 2.0**63)).any()


def _of_strays(strays: Counter[str], examples: Mapping[str, str]) -> Notice:
    count = "1 cell is not a number, and counts"
    if strays.total() > 1:
        count = f"{strays.total():,} cells are not numbers, and count"
    fact = f"In column{'s' * (len(strays) > 1)} {listed(strays)}, {count} as missing."
    return Notice(fact, f"See {examples[next(iter(strays))]}.")


def _vector_lengths(parts: Sequence[Part], types: Mapping[str, pl.DataType]) -> dict[str, int]:
    """Of the columns whose lists of numbers are all equally long."""
    found = {}
    for name, kind in types.items():
        if isinstance(kind, pl.Array) and kind.inner.is_numeric():
            found[name] = kind.size
        elif isinstance(kind, pl.List) and kind.inner.is_numeric():
            lists = (part.load({name: kind})[name] for part in parts)
            lengths = {n for cells in lists for n in cells.list.len().drop_nulls().unique()}
            found[name] = lengths.pop() if len(lengths) == 1 else 0
    return {name: length for name, length in found.items() if length}


def _for_totals(parts: Sequence[Part], plan: Plan, most: int) -> Iterator[Rows]:
    text = [name for name in plan.types if name in plan.readings]
    numeric = [name for name in text if plan.readings[name].kind == "numbers"][:most]
    # The word may stand in a first column of years or of numbers.
    worded = [name for name in text if plan.readings[name].kind == "words"][:_LABEL_COLUMNS]
    labelling = {n: plan.types[n] for n in [*text[:2], *worded] if n not in plan.bare}
    for part, following in zip(parts, [*parts[1:], None], strict=False) if numeric else ():
        numbers = loaded(part.numbers, numeric)
        values = [numbers[name].to_numpy() for name in numeric]
        ends_file = following is None or following.file != part.file
        yield Rows([*part.load(labelling).values()], values, ends_file)


def _set_aside(parts: Sequence[Part], totals: Sequence[int], plan: Plan) -> list[Part]:
    """Notes that end a file, under its totals, go with them."""
    changed, start = [], 0
    for part in parts:
        own = totals[bisect_left(totals, start) : bisect_left(totals, start + len(part))]
        aside = [at - start for at in own]
        below = range(aside[-1] + 1, len(part)) if aside else range(0)
        if 0 < len(below) <= _MOST_NOTES:
            rows = pl.DataFrame(part.load(plan.types))[below.start :].rows()
            filled = ([str(cell) for cell in row if cell] for row in rows)
            if all(len(cells) <= 1 and not any(map(looks_numeric, cells)) for cells in filled):
                aside += below
        changed.append(replace(part, aside=aside))
        start += len(part)
    return changed

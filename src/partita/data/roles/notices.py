"""What the user is told about how the features' cells are taken."""

from collections import defaultdict
from functools import partial

from partita.data.advice import BY_ROLES, Advice, listed
from partita.data.roles.personal import may_be_personal
from partita.data.schema import Schema

_MOST_NAMES, _MOST_SCALES = 5, 5


def notices_of(schema: Schema) -> tuple[str, ...]:
    """Which cells count as missing, and the order of each scale. Like columns share a line."""
    codes, answers, scales = (defaultdict[tuple[str, ...], list[str]](list) for _ in range(3))
    for column in schema.columns or ():
        if column.missing:
            (answers if column.levels else codes)[column.missing].append(column.name)
        if column.role == "ordinal" and len(column.levels) > 2:
            shown = not may_be_personal(column.name, column.levels)
            scales[column.levels] += [column.name] * shown
    some = partial(listed, most=_MOST_NAMES)
    notices: list[str] = [
        Advice(
            f"In {some(names)}, {' or '.join(cells)} lies far outside the scale and counts as "
            "missing. To keep it, give the column the role of number",
            BY_ROLES,
            ".",
        )
        for cells, names in codes.items()
    ]
    notices += [
        f"In {some(names)}, {' or '.join(map(repr, cells))} counts as missing."
        for cells, names in answers.items()
    ]
    orders = [f"Order in {some(names)}: {' < '.join(o)}." for o, names in scales.items() if names]
    if len(orders) > _MOST_SCALES:
        orders[_MOST_SCALES:] = [f"{len(orders) - _MOST_SCALES} more scales are in order too."]
    return (*notices, *orders)

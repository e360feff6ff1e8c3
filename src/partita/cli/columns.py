"""Says which columns were used, beside a command's answer."""

from collections.abc import Sequence
from typing import Any

from partita.api.tables import Features
from partita.cli.terminal import say, say_json, some, tell
from partita.report.words import grouped_by_reason, grouped_by_role


def say_with_columns(lines: Sequence[str], features: Features | None) -> None:
    used = grouped_by_role(features.roles.columns) if features else {}
    say(*lines, "", *(f"Used as {role}: {some(names)}" for role, names in used.items()))
    say(*_left_out(features))


def say_json_with_columns(answer: dict[str, Any], features: Features | None) -> None:
    tell(*_left_out(features))
    columns: dict[str, Any] = {"columns": []}
    if features:
        columns = {
            "columns": features.rows.schema.names,
            "roles": {column.name: column.role for column in features.roles.columns},
            "left_out": features.roles.left_out,
        }
    say_json(answer | columns)


def _left_out(features: Features | None) -> list[str]:
    reasons = grouped_by_reason(features.roles.columns) if features else {}
    return [f"Left out ({reason}): {some(names)}" for reason, names in reasons.items()]

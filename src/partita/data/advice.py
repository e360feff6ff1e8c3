"""Messages that name options, which Python spells as keywords and the command as flags."""

from collections.abc import Callable, Collection
from itertools import islice
from typing import NamedTuple


class Option(NamedTuple):
    """A keyword, and perhaps a value to give it."""

    name: str
    value: object = None
    #: Whether Python, too, shows the name alone.
    bare: bool = False


def as_keyword(option: Option) -> str:
    value = "" if option.value is None else repr(option.value)
    return option.name if option.bare else f"{option.name}={value}"


class Advice(str):
    """Text with keywords in it, which remembers where they are. Any exception can carry it."""

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> "Advice":
        advice = super().__new__(cls, _joined(parts, as_keyword))
        advice.parts = parts
        return advice


def listed(names: Collection[str], most: int = 8, spell: Callable[[str], str] = repr) -> str:
    shown = ", ".join(map(spell, islice(names, most)))
    return shown + f" and {len(names) - most:,} more" * (len(names) > most)


def worded(message: object, spell: Callable[[Option], str]) -> str:
    """A text's or an exception's message, with its options spelled in another way."""
    return _joined([message_of(message)], spell)


def message_of(error: object) -> str:
    """As `str`, but advice stays advice."""
    message = error.args[0] if isinstance(error, Exception) and len(error.args) == 1 else error
    return message if isinstance(message, Advice) else str(error)


def _joined(parts: "tuple[str | Option, ...] | list[str]", spell: Callable[[Option], str]) -> str:
    def text(part: str | Option) -> str:
        if isinstance(part, Option):
            return spell(part)
        return _joined(part.parts, spell) if isinstance(part, Advice) else part

    return "".join(map(text, parts))


#: What Python calls X, and the command the table.
THE_ROWS = Advice(Option("X", bare=True))
#: Follows a sentence that tells the user to give a column a role.
BY_ROLES = Advice(", with ", Option("roles"))

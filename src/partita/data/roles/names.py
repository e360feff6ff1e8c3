"""What a column's name suggests. Its cells have the last word."""

import re
from functools import lru_cache
from typing import Literal

from partita.data.frames import folded

Hint = Literal[
    "index",
    "unnamed",
    "code",
    "serial",
    "personal",
    "date",
    "period",
    "label",
    "weight",
    "mass",
    "amount",
    None,
]

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_DIGITS = re.compile(r"\d+")
_THINGS = "customer|cust|client|user|account|order|row|record|sample|patient|subject|respondent"
_THINGS += "|employee|student|member|product|item|store|case|person|participant|invoice"
_THINGS += "|resp|hh|household|acct"
_AMOUNTS = "price|salary|wage|pay|income|spend|spending|amount|cost|revenue|sales|profit|budget"
_AMOUNTS += "|balance|cap|gdp|population|total|count|calories|mileage|reaction|response|duration"

# Each pattern must match the whole name, as lower-case words with every number written as 0.
# The first to match counts.
_PATTERNS: dict[Hint, str] = {
    "index": r"index level 0|null dask index|rownames",
    "unnamed": r"(column |field |v |x )?0",
    "label": r"(true |predicted |ground |class )?(label|class|target|cluster|truth)s?"
    r"( input)?( 0)?|species|segment|group",
    "weight": r"(sample|sampling|survey|svy|case|row|design|post ?strat) ?(weights?|wg?t)|fnlwgt",
    "mass": r"weights?|wg?t",
    "code": rf"id .*|(?!.* of )(.* )?(id|identifier|uuid|guid|code|(zip|post|postal|area|pin)code"
    rf"|zip( 0| cd)?|plz|phone|telephone|ssn|isbn|sku|ean|fips|({_THINGS})(id|no)|[pu]id)"
    rf"|(.* )?({_THINGS}|phone|serial|card|id) (no|nr|num|number|key)|.*(编号|邮编|序号)",
    "serial": rf"#?|unnamed 0|index|idx|(.* )?(no|nr|number|key|ref|serial)|{_THINGS}",
    "personal": r"(.* )?((first|last|full|sur|user|nick|vor|nach)?name|(pré|pre)?nom|nombre|nome"
    r"|naam|apellidos?|e ?mail|login|address|comments?|notes?|owner|manager|author|contact|donor"
    r"|buyer|seller|agent|rep|salesperson|doctor|teacher|interviewer|assignee|by)"
    r"|who|.*(姓名|氏名|名前|이름|имя|фамилия)",
    "amount": rf".* per .*|(?!.* (date|year|at|on)$)(.* )?({_AMOUNTS})( .*)?",
    "period": r"month|quarter|weekday|week|day",
    "date": r"(.* )?(date|datetime|timestamp|dob|birthday|datum|fecha|year|yr|yob|jahr|jaar|año|ano"
    r"|anno|année|rok|год)( .*)?|(.* )?(time|ts|day|month|period|season|created|updated)"
    r"|joined|modified|.* (at|on)|.*(日期|年份)",
}
_ANY = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()))


def hint(name: str) -> Hint:
    return _hint(_DIGITS.sub("0", name))


def words_of(name: str) -> str:
    """A name as lower-case words with single spaces, however it joins them."""
    return folded(" ".join(_WORDS.findall(name))) or name


@lru_cache(maxsize=256)
def _hint(name: str) -> Hint:
    found = _ANY.fullmatch(words_of(name))
    return found and found.lastgroup  # type: ignore[return-value]

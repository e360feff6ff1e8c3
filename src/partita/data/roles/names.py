"""What a column's name says about it."""

import re
from typing import Literal

from partita.data.frames import folded

Hint = Literal[
    "index", "code", "serial", "personal", "date", "period", "label", "weight", "amount", None
]

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_THINGS = "customer|cust|client|user|account|order|row|record|sample|patient|subject|respondent"
_THINGS += "|employee|student|member|product|item|store|case|person|participant|invoice"
_THINGS += "|resp|hh|household|acct"
_AMOUNTS = "price|salary|wage|pay|income|spend|spending|amount|cost|revenue|sales|profit|budget"
_AMOUNTS += "|balance|cap|gdp|population|total|count|calories|mileage|reaction|response|duration"

# Each pattern must match the whole name, as lower-case words. The first to match counts.
_PATTERNS: dict[Hint, str] = {
    "index": r"#?|unnamed 0|index|idx|rownames|row|index level 0",
    "label": r"(true |predicted |ground |class )?(label|class|target|cluster|truth)s?"
    r"( input)?( \d+)?|species|segment|group",
    # A plain "weight" or "wt" is as often a body's.
    "weight": r"(sample|sampling|survey|svy|case|row|design|post ?strat) (weights?|wt)"
    r"|weights|[a-z ]*wgt",
    "code": rf"id .*|(?!.* of )(.* )?(id|identifier|uuid|guid|code|(zip|post|postal|area|pin)code"
    rf"|zip( \d| cd)?|plz|phone|telephone|ssn|isbn|sku|ean|fips|({_THINGS})(id|no)|[pu]id)"
    rf"|(.* )?({_THINGS}|phone|serial|card|id) (no|nr|num|number|key)|.*(编号|邮编|序号)",
    "serial": rf"(.* )?(no|nr|number|key|ref|serial)|{_THINGS}",
    "personal": r"(.* )?((first|last|full|sur|user)?name|e ?mail|address|comments?|notes?)|姓名"
    r"|who|owner|manager|author|contact",
    "amount": rf".* per .*|(?!.* (date|year|at|on)$)(.* )?({_AMOUNTS})( .*)?",
    "period": r"month|quarter|weekday|week|day",
    "date": r"(.* )?(date|datetime|timestamp|dob|birthday|datum|fecha|year|yr|jahr|año|année)( .*)?"
    r"|(.* )?(time|ts|day|month|period|created|updated)|.* (at|on)|.*(日期|年份)",
}


def hint(name: str) -> Hint:
    words = " ".join(map(folded, _WORDS.findall(name))) or name
    return next((kind for kind, pattern in _PATTERNS.items() if re.fullmatch(pattern, words)), None)

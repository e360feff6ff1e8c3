"""Whether a column's levels may be people's names or contact details.

No list of names covers every language, so this goes by their shape, and errs towards yes.
"""

import re
import unicodedata
from collections.abc import Sequence

from partita.data.roles.names import hint, words_of
from partita.data.roles.scales import scale_of

_CONTACT = re.compile(
    r"\S@\S|^@\w|https?://|www\.|^\+?(\d[ ()./-]{0,2}){7,15}$|^\(\d+\)|^\d+(\.\d+){3}$"
    # A house number before or after a street's name.
    r"|^\d+\w?,? [^\W\d]{2,}\.? [^\W\d]{2,}|[^\W\d]{4,}\.? \d+\w?(,|$)"
)
_BAND = re.compile(r"\D?[\d ,.]+ ?[-–] ?\D?[\d ,.]*0[\d ,.]*|\d{4}[-/]\d+")
_PARTICLES = {"al", "bin", "da", "de", "del", "den", "der", "di", "dos", "du", "el", "la", "le"}
_PARTICLES |= {"ten", "ter", "van", "von", "y"}
_PLACES = re.compile(
    r"(.* )?(city|town|county|state|province|country|region|district|continent|island|area|zone"
    r"|location|borough|neighbou?rhood|origin|ville|pays|stadt|land|ciudad|país)( name)?"
)
_KINDS = re.compile(
    r"(.* )?(type|kind|category|class|species|variety|colou?r|status|brand|make|model|product"
    r"|department|sector|industry|occupation|job|education|race|ethnicity|religion|language"
    r"|channel|method|plan|genre|sport|shape|day|weekday|month|season|purpose|reason)"
)
# With fewer levels than this, single words are far more often kinds than people.
_MANY = 5


def may_be_personal(name: str, levels: Sequence[str]) -> bool:
    """Whether a report must keep these levels to itself unless it is asked for them."""
    if not levels or scale_of(levels):
        return False
    if holds_contacts(levels):
        return True
    heading = words_of(name)
    if _PLACES.fullmatch(heading):
        return False
    names = [words for words in map(_as_name, levels) if words]
    if 2 * len(names) < len(levels):
        return False
    if hint(name) in ("personal", "serial"):
        return True
    capitalised = [words for words in names if not words[0].islower()]
    if 2 * sum(len(words) > 1 for words in capitalised) >= len(levels):
        return True
    if _KINDS.fullmatch(heading) or len(levels) < _MANY:
        return False
    return 2 * sum(len(words) > 1 or not words[0].islower() for words in names) >= len(levels)


def holds_contacts(levels: Sequence[str]) -> bool:
    """Whether any level is an e-mail or web address, a telephone number or a street address."""
    found = [text for text in levels if _CONTACT.search(text) and not _BAND.fullmatch(text)]
    # "Store 1" and "Store 2" are not two streets.
    stems = {re.sub(r"\d+", "", text) for text in found}
    return len(stems) > 1 or any("@" in stem or not re.search(r"\w", stem) for stem in stems)


def _as_name(text: str) -> list[str]:
    """The words of a text that could be a name: a few, of letters, and all in one style."""
    plain = "".join(char for char in text if not unicodedata.category(char).startswith("M"))
    words = re.split(r"[\s,._·・]+", re.sub(r"\(.*\)|['’-]", "", plain).strip(" ."))
    words = [word for word in words if word not in _PARTICLES] or words
    letters = "".join(words)
    is_abbreviation = len(letters) < 2 or (letters.isupper() and len(letters) < 4)
    one_style = len({word[:1].islower() for word in words}) == 1
    fits = letters.isalpha() and len(words) <= 5 and one_style and not is_abbreviation
    return words if fits else []

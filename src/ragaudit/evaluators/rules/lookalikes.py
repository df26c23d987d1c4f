"""Texts with the same terms that mean different things. Terms leave out letters, signs and small words."""

import re
from collections.abc import Iterator
from operator import itemgetter

from ragaudit.evaluators.rules.vocabulary import SIDES

# Each finds a detail and what it is a detail `of`, in lower-case text.
_DETAILS = [
    re.compile(pattern)
    for pattern in (
        r"\b(?P<of>\w+)(?=[ -](?P<detail>[a-z]|[ivx]{2,5})(?![\w'’-]))",  # Henry VII, plan A
        r"(?<![\w-])(?P<of>[a-z]|ab)(?P<detail>[+#]{1,2}|-|)(?![\w+#'’-])",  # C++, AB-
        r"\b(?:(?P<detail>new|north|south|east|west|vice|deputy|non|anti)(?:,? |-))?(?P<of>\w{3,})",
        r"\b(?P<of>\w{3,})(?P<detail>-free)?",
        r"\b(?P<of>\w{3,}?)(?:(?P<detail>ee)|er|or)s?\b",  # lessee
        r"\b(?P<detail>from|to) (?P<of>[a-z]{4,})",
        r"(?P<detail>[\w.+-]{1,64})(?P<of>@[\w-]+)",
        r"\b(?P<of>\w+),? (?=(?P<detail>and|or) )",
        r"(?P<detail>business|working|) (?P<of>days)\b",
        r"(?P<of>\bper )(?P<detail>second|minute|hour|day|week|month|year)",
    )
]
_VERSION = re.compile(r"(?<![\d.])(?P<of>\d+\.)(?P<detail>\d+)")  # 3.1 is not 3.10, nor 3.11 rounded
_ABOUT_VERSIONS = re.compile(r"\b(?:versions?|releases?|v\d)", re.IGNORECASE)
_TWO_NUMBERS = re.compile(r"(?<![\d/-])(\d+)(?: ?[ap]m)?(?:[-–/:]| to )(\d+)(?![\d/-])")
_SIDE = re.compile(rf"\b(?:{'|'.join(sorted(SIDES, key=len, reverse=True))})\b")


def _details(text: str, has_versions: bool) -> Iterator[set[tuple[object, object]]]:
    """For each kind of detail, those that the text has, each after what it is a detail of."""
    for pattern in (*_DETAILS, _VERSION) if has_versions else _DETAILS:
        found = pattern.findall(text)
        yield set(found if pattern.groupindex["of"] == 1 else map(itemgetter(1, 0), found))
    yield {(frozenset(pair), pair) for pair in _TWO_NUMBERS.findall(text)}  # 3-1
    yield {SIDES[word] for word in _SIDE.findall(text)}  # over 18, up 5%


def are_lookalikes(one: str, other: str, question: str = "") -> bool:
    """Whether something that both mention always has another detail in one than in the other."""
    has_versions = bool(_ABOUT_VERSIONS.search(f"{question} {one} {other}"))
    kinds = zip(_details(one.lower(), has_versions), _details(other.lower(), has_versions), strict=True)
    return any((dict(ours).keys() & dict(theirs)).difference(dict(ours & theirs)) for ours, theirs in kinds)

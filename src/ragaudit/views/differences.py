"""A setting that differs between runs, with the change marked."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from ragaudit.experiments.differences import SETTING, as_typed
from ragaudit.views.markup import Content, block

_HASH = re.compile(r"\b([0-9a-f]{8})[0-9a-f]{8,}\b")
_WORD = re.compile(r"\s+|\S+")
_UNCHANGED_WORDS_SHOWN = 12
_WORDS_COMPARED = 4000


def value_in_words(key: str, value: object) -> str:
    """A hash is cut to the start that tells it from another."""
    if value is None:
        return "–"
    return as_typed(value) if key.startswith(SETTING) else _HASH.sub(r"\1", as_typed(value))


def _marked(text: str, other: str) -> Content:
    """The words that `other` lacks are marked, and long stretches that it has are left out."""
    own, others = _WORD.findall(text), _WORD.findall(other)
    if len(own) + len(others) > _WORDS_COMPARED:
        return block(f"{text[:300]}…", tag="mark")
    parts: list[Content] = []
    for change, start, end, *_ in SequenceMatcher(None, own, others, autojunk=False).get_opcodes():
        words, around = own[start:end], _UNCHANGED_WORDS_SHOWN
        if change != "equal":
            parts.append(block(words, tag="mark") if words else "")
        else:
            parts.append([*words[:around], " … ", *words[-around:]] if len(words) > 3 * around else words)
    return parts


def difference_row(key: str, values: Sequence[object]) -> list[Content]:
    first, *others = (value_in_words(key, value) for value in values)
    # In a prompt, the first run's cell marks what was taken out.
    is_prose = len(others) == 1 and " " in first and key.startswith(SETTING)
    cells = [
        _marked(first, others[0]) if is_prose else first[:300],
        *(_marked(each, first) for each in others),
    ]
    return [key.removeprefix(SETTING), *(block(each, "text") for each in cells)]

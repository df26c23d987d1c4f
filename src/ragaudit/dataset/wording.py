"""The words of a question as they were written. Unlike search terms, none is stemmed or passed over."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ragaudit.core.folding import UNSPACED

# Review checks the whole dataset again after each key press, so what was read of a text is kept.
REMEMBERED = 1 << 17
COPIED_RUN = 3
MIN_COPIED_WORDS = 5

# A word, a number with its sign, or any one mark that is not mere punctuation: C, C# and C++ all differ.
# In scripts written without spaces, each character counts as a word.
_WORD = re.compile(
    rf"[^\W\d_{UNSPACED}]+|(?:(?<!\w)-)?\d+(?:[.,:/]\d+)*|[^\s_.,;:!?¿¡'\"‘’“”„«»`()\[\]\-‐–—。、《》「」·|]"
)


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text))


def _phrases(text: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(text[start:] for start in range(COPIED_RUN)), strict=False)


@lru_cache(maxsize=REMEMBERED)
def copied_share(question: str, *quotes: str) -> float:
    """The share of the question's words that stand in phrases taken from the quotes."""
    asked = words(question.casefold())
    quoted = {phrase for quote in quotes for phrase in _phrases(words(quote.casefold()))}
    starts = [start for start, phrase in enumerate(_phrases(asked)) if phrase in quoted]
    copied = {start + step for start in starts for step in range(COPIED_RUN)}
    return len(copied) / len(asked) if len(copied) >= MIN_COPIED_WORDS else 0

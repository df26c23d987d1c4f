"""The words of a question as they were written. Unlike search terms, none is stemmed or passed over."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

COPIED_RUN = 3
MIN_COPIED_WORDS = 5

# In scripts written without spaces, each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"
# A word, a number with its sign, or any one mark that is not mere punctuation: C, C# and C++ all differ.
_WORD = re.compile(
    rf"[^\W\d_{_UNSPACED}]+|(?:(?<!\w)-)?\d+(?:[.,:/]\d+)*|[^\s_.,;:!?¿¡'\"‘’“”„«»`()\[\]\-‐–—。、《》「」·|]"
)


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text))


@lru_cache(maxsize=1 << 16)
def _spaced(quote: str) -> str:
    return f" {' '.join(words(quote.casefold()))} "


def copied_share(question: str, quotes: Sequence[str]) -> float:
    """The share of the question's words that stand in phrases taken from the quotes."""
    asked, quoted = words(question.casefold()), "".join(map(_spaced, quotes))
    copied: set[int] = set()
    for start in range(len(asked) - COPIED_RUN + 1):
        if f" {' '.join(asked[start : start + COPIED_RUN])} " in quoted:
            copied.update(range(start, start + COPIED_RUN))
    return len(copied) / len(asked) if len(copied) >= MIN_COPIED_WORDS else 0

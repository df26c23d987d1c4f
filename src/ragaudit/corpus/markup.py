"""The markup that an extractor leaves in a text, which is no part of what the document says."""

import re
from html import unescape

_CELLS = {"td", "th"}
_LINES = {"br", "tr", "p", "div", "li", "ul", "ol", "table", "caption", *(f"h{level}" for level in "123456")}
_OTHERS = {"thead", "tbody", "tfoot", "colgroup", "col", "span", "font", "a", "img", "sup", "sub"}
_EMPHASIS = {"b", "i", "u", "em", "strong", "mark", "code"}
_TAG = "|".join(sorted(_CELLS | _LINES | _OTHERS | _EMPHASIS))
_MARKUP = re.compile(
    rf"""</?(?P<tag>{_TAG})(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s<>"']+))*\s*/?>"""
    r"|(?P<entity>&(?:[a-z]{2,8}|#\d{2,6}|#x[\da-f]{2,5});)",
    re.IGNORECASE,
)


def _blank(markup: re.Match[str]) -> str:
    if markup["entity"]:
        return unescape(markup[0]).rjust(len(markup[0]))
    tag = markup["tag"].lower()
    return ("|" if tag in _CELLS else "\n" if tag in _LINES else "").ljust(len(markup[0]))


def without_markup(text: str) -> str:
    """With HTML's tags blanked and its entities read. All else stays at its offset."""
    return _MARKUP.sub(_blank, text) if "<" in text or "&" in text else text
